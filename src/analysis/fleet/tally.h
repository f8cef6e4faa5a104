/* What the questions about many jobs count with. None grows with the number of jobs, and all is the
 * arena's: a caller checks `failed` once, when it is done. */
#pragma once

#include <stdint.h>

#include "analysis/fleet/footprint.h"

/* The first member of an item that is found by its name. A table is a pointer to one, or NULL. */
struct named {
    const char *name;
    const char *cluster; /* only from named_find_in_cluster() */
    struct named *members;
    UT_hash_handle hh;
};

/* Finds the item, or adds a zeroed one. NULL when out of memory. */
void *named_find(struct named **table, const char *name, size_t length, size_t item_bytes,
                 struct arena *arena);
void *named_find_in_cluster(struct named **table, const char *cluster, const char *name,
                            size_t item_bytes, struct arena *arena);

struct named_list {
    void **items;
    size_t count;
};

/* The items with a score of 0 or more: the highest first, and then by name. */
struct named_list named_sort(const struct named *table, double (*score)(const void *item),
                             struct arena *arena);

struct ranked_job {
    double score, value;
    const char *cluster, *user, *name;
    char *id; /* whose room holds the other texts too */
    size_t room_bytes;
    double start_unix_s;
};

/* The jobs with the highest scores, highest first. Set `most`, and leave the rest zero. */
struct ranking {
    size_t most, count;
    struct ranked_job *jobs;
};

void ranking_offer(struct ranking *ranking, const struct footprint *job, double score, double value,
                   struct arena *arena);

enum {
    SPREAD_STEPS_PER_OCTAVE = 16,
    SPREAD_OCTAVES = 72, /* from 2^-16 */
};

/* How values from 0 up are spread. A quantile is right to within 3%. */
struct spread {
    size_t count;
    uint32_t counts[SPREAD_STEPS_PER_OCTAVE * SPREAD_OCTAVES];
};

void spread_add(struct spread *spread, double value);
/* The least value that this share of them does not exceed, or NaN. */
double spread_quantile(const struct spread *spread, double share);
