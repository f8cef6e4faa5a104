/* A job, from whichever source. Unknown numbers are NaN and unknown texts NULL. Texts live in the
 * job's arena; a reader checks `arena.failed` once, when it is done. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/hash.h"
#include "model/case.h"
#include "model/io.h"
#include "model/launch.h"
#include "model/mpi.h"
#include "model/series.h"

enum job_state {
    JOB_UNKNOWN,
    JOB_RUNNING,
    JOB_COMPLETED,
    JOB_FAILED, /* a non-zero exit code */
    JOB_KILLED, /* by a signal */
    JOB_CANCELLED,
    JOB_TIMEOUT,
    JOB_OUT_OF_MEMORY,
    JOB_NODE_FAIL,
    JOB_INTERRUPTED, /* the recording stops with no end mark */
    JOB_STATE_COUNT
};

enum node_status {
    NODE_MEASURED,
    NODE_RAN_NOTHING, /* it was allocated, and no process of the job was started on it */
    NODE_UNMEASURED,  /* it may have worked, but has no measurements */
    NODE_CUT_SHORT,   /* its measurements stop before the job does */
    NODE_STATUS_COUNT
};

struct node {
    const char *name;
    size_t index;
    enum node_status status;

    /* What the job was given here. */
    double cores;            /* physical; a CPU quota can make it fractional */
    double threads_per_core; /* of those that the job may use */
    double sockets, gpus;
    double memory_limit_bytes;

    /* What the node has. The two peaks are the share that goes with the job's cores. */
    double memory_total_bytes;
    double peak_flops, peak_memory_bytes_per_s;
    double net_link_bytes_per_s, fabric_link_bytes_per_s;

    /* The highest use known, where a source has more than the samples of memory_used show. */
    double memory_peak_bytes;

    double clock_shift_s; /* that io_visit() adds to the times of its file operations */

    struct series **series;
    size_t series_count;
    UT_hash_handle hh;
};

/* All processes that ran under one name. */
struct program {
    const char *name;
    double user_s, system_s;
    double processes;
};

struct job_source {
    struct job_source *next;
    void *source;
    void (*destroy)(void *source);
};

/* One of the runs that go under one id. */
struct job_run {
    const char *id;
    enum job_state state;
    bool never_ran;
    double start_unix_s, duration_s, cores, busy_share, memory_peak_bytes;
    const char *finding; /* the id of its first, unless that is only a note; or NULL */
};

enum runs_kind {
    RUNS_REQUEUED,
    RUNS_ARRAY,
    RUNS_COMPONENTS, /* of a heterogeneous job */
};

struct job_runs {
    struct job_run *items;
    size_t count;
    enum runs_kind kind;
};

struct job {
    const char *id, *name, *command, *cluster, *partition, *user, *account;
    const char *scheduler; /* who granted the cores and memory; NULL when nobody did */
    double start_unix_s, duration_s;
    enum job_state state;
    double exit_code; /* 128 plus the signal's number, after a signal */
    double signal;
    bool complete;      /* the measurements reach the job's end */
    bool awaits_ending; /* they do not, and the scheduler can be asked what became of the job */

    double time_limit_s;
    bool memory_is_default; /* the limit came with the cores, and was not asked for */
    bool shares_nodes;      /* series of node scope may hold other people's work */

    struct node **nodes;
    size_t node_count;
    struct program *programs;
    size_t program_count;
    struct job_io io;
    struct job_mpi mpi;
    struct job_launch launch;
    struct account *accounts;      /* the scheduler's figures, or NULL; see account_describe() */
    struct job_runs runs;          /* where the job stands for several, itself among them */
    const struct cluster *machine; /* these two are NULL, or see cluster_describe_job() */
    const struct partition *home;
    struct saved_case *cases; /* all of the store that it came from */
    size_t case_count;

    const char *unavailable[METRIC_COUNT]; /* why a metric was not measured, where that is known */
    const char **warnings;                 /* what was lost, skipped or assumed in reading */
    size_t warning_count;

    struct arena arena;
    struct node *nodes_by_name;
    struct job_source *sources;
};

/* A complete job of which nothing else is known, or NULL. */
struct job *job_create(void);
void job_destroy(struct job *job);

/* The functions that add to a job give NULL or -1 only when out of memory. */

/* Finds the node of that name, or adds it. */
struct node *job_node(struct job *job, const char *name);
/* Finds the series of that metric name and device (NULL for the node as a whole), or adds it: of
 * job scope, leading, and with the catalogue's unit or none. */
struct series *job_series(struct job *job, struct node *node, const char *name, const char *device);
/* Finds the program of that name, or adds it with zero use. Earlier results may move. */
struct program *job_program(struct job *job, const char *name);
/* Adds a sentence that the digest shows, unless it is there already. */
void job_warn(struct job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Has `destroy(source)` called when the job ends, or at once on failure. */
int job_adopt(struct job *job, void *source, void (*destroy)(void *source));

/* Joins another part of the same job, and destroys it. Where both know a thing, `job` wins, unless
 * it is only an I/O log. Fails if the two cannot be one job, because their times do not overlap. */
int job_merge(struct job *job, struct job *other, struct error *error);

/* Whether the job ran to its end, as far as anybody knows. */
bool job_finished(const struct job *job);

/* The sum over the nodes: NaN unless each is known. Without nodes, what its accounts say. */
double job_cores(const struct job *job);
/* How many nodes it had, also where they have no names; or NaN. */
double job_node_total(const struct job *job);
/* Whether its accounts are all that is known of it: it has no series, file records or calls. */
bool job_is_only_accounted(const struct job *job);

/* "completed", "out_of_memory" and so on: the names in JSON and in stored files. */
const char *job_state_name(enum job_state state);
/* JOB_UNKNOWN for any other name. */
enum job_state job_state_find(const char *name);

/* "measured", "ran_nothing", "unmeasured" or "cut_short". */
const char *node_status_name(enum node_status status);

/* The series of that metric name and device, or NULL. */
struct series *node_series(const struct node *node, const char *name, const char *device);

/* A node's figures by name, for code that stores or copies all of them alike. */
struct node_figure {
    const char *name;
    size_t offset;
};
extern const struct node_figure node_figures[];
extern const size_t node_figure_count;
double *node_figure(struct node *node, const struct node_figure *figure);
void node_forget_figures(struct node *node);
