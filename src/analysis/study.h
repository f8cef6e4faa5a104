/* What the steps of the analysis hand to each other. Only the diagnosis outlives it.
 *
 * A job is read twice, one node at a time (of a very large one, only some nodes): first for the
 * curves that the stages are found in, and then for each node's figures in each stage. */
#pragma once

#include "analysis/io/survey.h"
#include "analysis/mpi/hang.h"
#include "analysis/mpi/survey.h"
#include "analysis/signal/signal.h"
#include "analysis/totals.h"
#include "model/diagnosis.h"
#include "model/numbers.h"

/* The working cores' time, cut so that no second is in two pieces. */
enum piece {
    PIECE_USER,    /* computing, on a core or a GPU */
    PIECE_KERNEL,  /* system time that is not I/O */
    PIECE_IO,      /* inside or waiting for file operations */
    PIECE_MPI,     /* inside MPI, spinning or not */
    PIECE_NETWORK, /* idle while the network is busy */
    PIECE_QUEUED,  /* ready to run, with no core to run on */
    PIECE_STOPPED, /* nothing at all runs on the node */
    PIECE_SLACK,   /* idle while some other core works */
    PIECE_UNKNOWN, /* not I/O or MPI, in a job whose CPU use was not measured */
    PIECE_COUNT
};

/* One node, or the mean of the used nodes, in one stage. */
struct usage {
    double pieces[PIECE_COUNT]; /* shares that total 1, or all NaN */
    double covered;             /* share of the time for which those are known */
    double busy;                /* share of all the node's cores */
    double crowding;   /* runnable threads for each hardware thread; of several nodes, the most */
    double saturated;  /* share of the time in which a link is full */
    double file_share; /* of the time in which the job waits for files, on any of its ranks */
    double queued_in_files; /* the part of PIECE_QUEUED that the timers of file calls include */
};

/* A stretch in which memory rises steadily. All zero if there is none. */
struct growth {
    double start_s, end_s, first_bytes, last_bytes;
};

struct node_study {
    const struct node *node;
    double weight;    /* how many nodes its samples stand for; 0 if they are not read */
    double busy, gpu; /* mean shares over the whole job */
    double load;
    bool unused;
    double memory_peak_bytes;
    struct growth growth;
    double link_bytes_per_s; /* of the link that was full the longest */
    bool link_is_guess;
    struct usage *stages;
};

struct gpu_study {
    const struct series *series;
    double busy;
};

struct study {
    const struct job *job;
    struct diagnosis *diagnosis;
    struct node_study *nodes;
    size_t used_nodes, read_nodes;
    size_t expected_nodes; /* all but those that ran nothing, and so have no samples to miss */
    struct gpu_study *gpus;
    size_t gpu_count;
    double width; /* the share of each node's cores that the job works with */
    struct usage *stages;
    struct usage unstaged; /* all of a job that has no stages */
    double measured_share; /* of the job, for which the pieces are known; 1 if for none */
    struct io_survey io;
    struct mpi_survey mpi;
    struct mpi_hang hang;
    struct account_cache *account_cache; /* see mpi_account() */
    const struct totals *totals; /* for a job that is only accounted, in place of all the above */
    bool is_brief;               /* findings get no words, and nothing is listed as unchecked */
    struct arena scratch;
};

/* The node whose size and peaks stand for those of all, or NULL. */
static inline const struct node *study_first_node(const struct study *study)
{
    return study->totals            ? &study->totals->node
           : study->job->node_count ? study->job->nodes[0]
                                    : NULL;
}

/* One node's metrics on the diagnosis's grid. */
struct rows {
    const struct node *node;
    double **of_curve;                     /* all NaN where the node lacks the metric */
    struct series_totals *totals;          /* for each curve */
    const double *of_metric[METRIC_COUNT]; /* NULL where the node has no such values */
    bool has_own_load;                     /* see study_has_own_load() */
};

/* Whether `load` is the job's own time on a core or in its queue. A load average is not: it also
 * counts waits for files. */
bool study_has_own_load(const struct study *study);

int rows_create(struct study *study, struct rows *rows);
int rows_load(const struct study *study, struct rows *rows, const struct node *node,
              struct error *error);

static inline double rows_value(const struct rows *rows, enum metric_id metric, size_t bin)
{
    return rows->of_metric[metric] ? rows->of_metric[metric][bin] : __builtin_nan("");
}

/* A stage's stretch of a row of the given curve. */
struct signal stage_signal(const struct stage *stage, const struct curve *curve, const double *row);

/* A weighted mean that passes over NaN. */
struct mean {
    double sum, weight;
};

static inline void mean_add(struct mean *mean, double value, double weight)
{
    if (!__builtin_isnan(value)) {
        mean->sum += value * weight;
        mean->weight += weight;
    }
}

static inline double mean_of(struct mean mean)
{
    return mean.weight > 0 ? mean.sum / mean.weight : __builtin_nan("");
}

static inline double or_zero(double value)
{
    return __builtin_isnan(value) ? 0 : value;
}

/* Scattered missing samples are filled in by their neighbours. A long gap is charged to nobody. */
static inline double usage_trusted(const struct usage *usage)
{
    return usage->covered >= 0.8 ? 1 : usage->covered;
}
