/* A run's launches, each put together from the parts of its nodes, and their tables in a record. */
#pragma once

#include "model/job.h"
#include "store/database.h"
#include "store/launch_codec.h"

struct launch {
    const char *key;
    int32_t number; /* in order of start */
    enum launcher launcher;
    int64_t size, seen_count; /* of ranks; the first is 0 if unknown */
    uint8_t *seen;            /* a bit for each rank */
    bool lasted;              /* for long enough that a sample should have found each rank */
    struct bytes fields;      /* of its first FRAME_LAUNCH */
    double first_unix_s;
    double start_s; /* since the job's, on a node whose clock is not in doubt; or NaN */
    double cpu_s;
    UT_hash_handle hh;
};

/* Zeroed, it is empty. `arena.failed` tells whether memory ran out. */
struct launches {
    struct launch *items;
    struct bytes own_fields; /* the variables of Sonde's own command */
    int64_t rank_total;
    struct arena arena;

    /* Of the part that is being copied, by serial. */
    struct placed_rank {
        struct launch *launch; /* NULL in a free place */
        struct placement placement;
    } * ranks;
    size_t rank_count;
    struct arena texts;
};

/* For the first pass. They take a FRAME_LAUNCH and a FRAME_PLACEMENT. */
struct launch *launches_add(struct launches *launches, struct bytes fields);
void launches_count_rank(struct launches *launches, struct bytes fields);
/* Ends that pass: numbers the launches, and warns of ranks that no part has. */
void launches_settle(struct launches *launches, struct job *job);
/* The number of launches of which every rank was seen, or -1 if there is any other. */
int64_t launches_count_whole(const struct launches *launches);

/* For the second pass. They take a FRAME_PLACEMENT and a FRAME_PLACEMENT_TIMES. */
void launches_add_placement(struct launches *launches, struct bytes fields);
void launches_add_times(struct launches *launches, struct bytes pairs);
int launches_end_part(struct launches *launches, const struct node *node, struct database *database,
                      struct error *error);
/* Stores the variables of the launch that took most CPU time, and adds its launcher to `job_row`.
 */
int launches_finish(struct launches *launches, struct database *database, struct buffer *job_row,
                    struct error *error);
void launches_release(struct launches *launches);
