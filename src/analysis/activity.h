/* What a node's cores were doing, worked out from whichever metrics there are.
 *
 * Time is shared out over the job's working cores, not over all that it was given. A serial program
 * on a large node computes all the time; that it leaves cores unused is a separate finding. */
#pragma once

#include "analysis/study.h"

struct demand {
    double busy;  /* mean share of the node's cores */
    double width; /* the share that the job worked with: whole cores, where they are known */
};

/* Both are NaN where CPU use was not measured. */
struct demand activity_demand(const struct study *study, const struct rows *rows);

/* The share of a node's cores below which nothing is running. */
double activity_idle_level(const struct node *node);

/* The mean of `cpu_user` in one bin, had no other work been in the way. */
double activity_wanted_cpu(const struct study *study, size_t bin);

/* Fills in all but `saturated`. */
void activity_measure(const struct study *study, const struct rows *rows, const struct stage *stage,
                      struct usage *usage);

/* Whether this much traffic on one node can be what its cores wait for. */
bool activity_files_are_busy(double bytes_per_s, double metadata_per_s);
bool activity_network_is_busy(double bytes_per_s);
