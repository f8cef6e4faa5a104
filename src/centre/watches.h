/* Jobs that an operator wants sampled closely for a while. Agents hear of them when they deliver.
 */
#pragma once

#include "centre/centre.h"

enum {
    WATCH_USUAL_INTERVAL_S = 1,
    WATCH_USUAL_LENGTH_S = 600,
};

struct watch {
    const char *id, *cluster; /* the cluster may be NULL */
    double interval_s, length_s;
};

/* Fails if the interval or the length is past its limit. */
int watches_check(const struct watch *watch, struct error *error);
/* Stores it, in place of any other of that job. Gives 1, 0 if no such job runs, or -1. */
int watches_put(struct centre *centre, const struct watch *watch, struct error *error);

/* Reads those that are in force, in a form for the function below. */
int watches_read(struct centre *centre, struct buffer *watches, struct error *error);
/* Appends the lines that an agent of that cluster is to get. */
void watches_write_lines(struct bytes watches, const char *cluster, struct buffer *lines);
