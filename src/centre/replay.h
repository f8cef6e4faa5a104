/* Turns stored blocks back into spans, one node after another. A sample that was stored twice is
 * used once, and the time between two starts of an agent stays missing. */
#pragma once

#include "centre/centre.h"
#include "model/job.h"

/* One series of the node that is being replayed. */
struct track {
    struct series series; /* its description, with no samples */
    bool is_wanted;       /* for `start_track` to set */
    void *own;            /* the caller's */

    struct series_cursor cursor;
    int64_t origin_unix_us;
    double last_s, usual_length_s;
    UT_hash_handle hh;
};

/* Each function that gives an int gives -1 only when out of memory. */
struct replay {
    const char *job; /* "" for the nodes' own series */
    const char *const *nodes;
    size_t node_count;
    double from_unix_s, to_unix_s; /* of the blocks to read */
    void *context;

    bool (*takes)(void *context, const struct block_row *block);
    /* Sets what is known of the node, and the Unix time from which its spans count. */
    int (*start_node)(void *context, struct node *node, double *zero_unix_s);
    int (*start_track)(void *context, struct track *track, bool is_foreign);
    int (*add_span)(void *context, struct track *track, struct span span);
    /* Comes for each node that was started, also after a failure. */
    int (*end_node)(void *context, struct node *node, struct track *tracks);
};

int replay_blocks(struct centre *centre, const struct replay *replay, struct error *error);
