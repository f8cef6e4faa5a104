/* The descriptions of the store's clusters. Where they differ, what was written by hand counts
 * most, then scontrol's, then a cluster.json's, and last what the nodes said of themselves. One
 * with no name suits every cluster. */
#pragma once

#include "centre/centre.h"
#include "model/cluster.h"

struct machine {
    struct cluster cluster; /* which may be empty */
    struct buffer yaml;
    char *name;
    int64_t stale_ns;
    UT_hash_handle hh;
};

/* `name` is NULL or "" for jobs of no known cluster. The result lasts until the next call. */
const struct machine *machines_find(struct centre *centre, const char *name, struct error *error);
void machines_forget(struct centre *centre);

/* Fills in the figures that the description has of a node, and `node` lacks. */
void machine_describe_node(const struct machine *machine, const char *name, struct node *node);

/* A description that was written by hand replaces the last such one, and the others add to theirs.
 * Gives 1 if stored jobs or loads may now be judged otherwise, 0 if not, or -1. */
int machines_put(struct centre *centre, const struct cluster *description, const char *name,
                 struct error *error);
/* Appends each name that has a description or nodes, with its NUL. */
int machines_list(struct centre *centre, struct buffer *names, struct error *error);
