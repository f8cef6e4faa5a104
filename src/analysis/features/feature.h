/* Features: the named facts about a job, or some of its stages, that rules are written in. */
#pragma once

#include "analysis/study.h"
#include "base/buffer.h"

/* The stages that a feature is asked about. */
struct scope {
    struct study *study;
    const size_t *stages; /* ascending */
    size_t stage_count;
    double duration_s;
};

struct scope scope_of(struct study *study, const size_t *stages, size_t stage_count);

enum feature_kind {
    FEATURE_NUMBER,
    FEATURE_TEXT, /* for a rule's words only */
    /* Likewise, and these also say where the finding is. */
    FEATURE_NODES,
    FEATURE_FILES,
    FEATURE_RANK, /* "3", or "ranks 0-2 and 5" */
    FEATURE_SITE,
};

struct feature {
    const char *name;
    const char *unit; /* as in the metric catalogue, or "s"; shares are in "%" */
    const char *meaning;
    enum feature_kind kind;
    /* NaN where it cannot be known. */
    double (*number)(const struct scope *scope, int argument);
    /* Adds nothing where it cannot be known. */
    void (*text)(const struct scope *scope, int argument, struct buffer *out);
    /* Sets the flags of the nodes meant, one for each node of the job. */
    void (*pick_nodes)(const struct scope *scope, int argument, bool *picked);
    int argument;
    /* Why it can be unknown: for lack of this metric (CPU use unless given), or else for the other
     * reason. */
    enum metric_id needs;
    const char *or_lacks;
};

/* Each table ends with a NULL name, and the list of them with NULL. */
extern const struct feature job_features[], processor_features[], memory_features[],
    binding_features[], traffic_features[], file_features[], area_features[], gpu_features[];
extern const struct feature accounts_features[], partition_features[];
/* The name of a plainer partition that could take the job, or NULL. */
const char *partition_suggest(const struct study *study);
extern const struct feature mpi_features[], mpi_wait_features[], mpi_hang_features[];
/* Each is an `or_lacks` that gives way to the job's own reason. */
extern const char NO_FILE_RECORDS[], NO_MPI_PROFILE[];
extern const struct feature *const feature_tables[];

/* A name in a rule: a row of those tables, or a statistic of a metric such as `load.max`. */
struct feature_ref {
    const char *name, *unit;
    const struct feature *feature;             /* NULL for a statistic */
    const struct account_feature *of_accounts; /* NULL unless a job's accounts can give it */
    const char *metric_name;
    int statistic;
};

/* False if there is no such feature. The arena keeps the names. */
bool feature_find(const char *name, struct arena *arena, struct feature_ref *ref);
enum feature_kind feature_kind(const struct feature_ref *ref);
double feature_number(const struct feature_ref *ref, const struct scope *scope);
/* Adds the value as a person would write it. False, and nothing added, if it is unknown. */
bool feature_format(const struct feature_ref *ref, const struct scope *scope, struct buffer *out);
/* The names of the nodes that a FEATURE_NODES picks, in the diagnosis's arena. */
struct text_list feature_nodes(const struct feature_ref *ref, const struct scope *scope);
/* NULL for something that accounts never hold, of a job that has nothing else. */
const char *feature_why_unknown(const struct feature_ref *ref, const struct study *study);

/* For the tables. Each is a mean over the scope's time, or NaN. */
double scope_average(const struct scope *scope, int metric);
double scope_minimum(const struct scope *scope, int metric);
double scope_maximum(const struct scope *scope, int metric);
/* The share of the working cores' time in the pieces whose bits are set. */
double scope_share(const struct scope *scope, int piece_bits);
/* Those two, as features: in percent, and in seconds of the run. */
double scope_percent(const struct scope *scope, int piece_bits);
double scope_seconds(const struct scope *scope, int piece_bits);
/* One field of a node's usage, or with NULL of the used nodes' together. */
double scope_usage(const struct scope *scope, const struct node_study *node, size_t field_offset);
/* How long the job waits for files. */
double scope_file_time_s(const struct scope *scope);
const struct stage *scope_stage(const struct scope *scope, size_t index);

#define PIECE_BIT(name) (1 << PIECE_##name)
#define NO_METRIC .needs = METRIC_FOREIGN
#define NO_PROFILE NO_METRIC, .or_lacks = NO_MPI_PROFILE
#define NO_TRACE NO_METRIC, .or_lacks = "most calls were not traced; use sonde run --trace"
