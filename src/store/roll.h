/* The nodes that the scheduler granted, held against those that wrote parts. */
#pragma once

#include "model/job.h"
#include "store/launch_codec.h"

/* Zeroed, it is empty. */
struct roll {
    struct allocation_note note;
    struct buffer names;
    struct roll_entry *entries, *by_name;
    size_t count;
    double cores_per_cpu;
    const struct node *example; /* the first that was found on the roll */
    bool has_stranger;          /* a node with a part is not on it */
};

/* The note's texts must outlast the roll. A list that cannot be read gives a warning. */
int roll_open(struct roll *roll, struct allocation_note note, struct job *job, struct error *error);
void roll_release(struct roll *roll);

/* Ticks off a node that has a part. A launch may have seen only some of the cores and memory that
 * the job has there, and this raises them. The leading part's node comes first. */
void roll_attend(struct roll *roll, struct node *node, bool leads);
/* Adds the other nodes to the job, with that status. -1 when out of memory. */
int roll_add_absent(const struct roll *roll, struct job *job, enum node_status status);
