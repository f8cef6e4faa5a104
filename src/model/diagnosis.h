/* What the analysis concludes about a job. Unknown numbers are NaN. */
#pragma once

#include "base/arena.h"
#include "model/finding.h"
#include "model/grid.h"
#include "model/io_summary.h"
#include "model/job.h"
#include "model/mpi_summary.h"
#include "model/shape.h"

/* One metric of the job, with its mean over the nodes in each bin of the diagnosis's grid. */
struct curve {
    const char *name, *unit;
    enum metric_id metric;
    enum series_scope scope;
    double *mean;
    double negligible; /* a smaller change has no practical weight in this job */
    double full_scale; /* on the first node; see metric_full_scale() */
    bool bystander;    /* it shows other work as much as the job, and so makes no stages */
    size_t dropped;    /* impossible values */
};

/* One metric over the job or a stage. */
struct figures {
    double min, max; /* of any sample on any node */
    double avg;      /* each node's mean over time, then the mean over nodes */
    double coverage; /* the share of expected samples that is present */
    const char *band;
    unsigned shapes; /* bit n stands for enum shape n */
};

enum activity {
    ACTIVITY_COMPUTE,
    ACTIVITY_IO,
    ACTIVITY_MPI,
    ACTIVITY_IDLE,
    ACTIVITY_COUNT
};

struct period {
    double length_s;
    double duty;  /* the share of each cycle in which the leading metric is high */
    size_t nodes; /* that show it, of `nodes_tried` */
    size_t nodes_tried;
    struct text_list metrics; /* that take part, the leading one first */
};

/* Two metrics that move together or, with a negative correlation, against each other. */
struct link {
    size_t first_curve, second_curve;
    double correlation;
};

enum stage_label {
    STAGE_COMPUTE,
    STAGE_IO,
    STAGE_COMMUNICATION,
    STAGE_IDLE,
    STAGE_MIXED,
    STAGE_LABEL_COUNT
};

enum stage_pattern {
    STAGE_STEADY,
    STAGE_PERIODIC,
    STAGE_BURSTY,
    STAGE_PATTERN_COUNT
};

/* A stretch of the job with its own profile of resource use, or else the whole job. */
struct stage {
    double start_s, end_s;
    size_t first_bin, end_bin;
    enum stage_label label;
    enum stage_pattern pattern;
    struct period period;
    double
        shares[ACTIVITY_COUNT]; /* of the working cores' time: they total 1 unless some are NaN */
    double queued_share;        /* the part of the idle share spent waiting for a core */
    double busy_cores;
    struct figures *figures; /* one for each curve */
    struct link *links;
    size_t link_count;
};

/* What to ask the scheduler for next time. */
struct request {
    double time_s, memory_bytes; /* the memory for each node */
    double cores, nodes, gpus;   /* NaN unless fewer would do; the cores for each node */
};

struct diagnosis {
    const struct job *job;
    struct grid grid;
    struct curve *curves;
    size_t curve_count;

    struct stage whole;
    struct stage *stages;
    size_t stage_count;

    double working_cores;     /* the most that the job kept in use, over all nodes */
    double cpu_s;             /* user and system time */
    double memory_peak_bytes; /* on the fullest node */
    double gpus;              /* that were measured */

    struct io_summary io;
    struct mpi_summary mpi;

    const char *verdict;      /* one sentence */
    struct finding *findings; /* costliest first */
    size_t finding_count;
    struct case_match *cases; /* that the job resembles, the likest first */
    size_t case_count;
    struct unchecked *unchecked;
    size_t unchecked_count;
    struct text_list warnings;  /* about the data: the job's own, then the analysis's */
    double expected_duration_s; /* once the findings are fixed */
    struct request next;
    const char *better_partition; /* a plainer one that could take the job, or NULL */

    struct arena arena;
};

/* The job, which must outlive the diagnosis, is left alone. */
void diagnosis_destroy(struct diagnosis *diagnosis);

/* The index of a metric's curve, or -1. */
ptrdiff_t diagnosis_curve(const struct diagnosis *diagnosis, enum metric_id metric);
ptrdiff_t diagnosis_curve_named(const struct diagnosis *diagnosis, const char *name);
/* A metric's mean over a stage, or NaN. */
double stage_average(const struct diagnosis *diagnosis, const struct stage *stage,
                     enum metric_id metric);

/* Whether two or more stages each last a twentieth of the job: more than a start-up and the rest.
 */
bool diagnosis_is_staged(const struct diagnosis *diagnosis);
/* The period of the whole job or else of its longest periodic stage, or NaN. */
double diagnosis_period_s(const struct diagnosis *diagnosis);

const char *activity_name(enum activity activity);
const char *stage_label_name(enum stage_label label);
const char *stage_pattern_name(enum stage_pattern pattern);
