/* The channels that blocks hold. Most nodes share a few layouts, so each is stored once. */
#pragma once

#include "centre/centre.h"
#include "model/job.h"

struct layout_channel {
    struct series series; /* without a name, if it is of a kind that this version cannot read */
    double quantum;
    const char *key; /* its name and device together */
};

struct layout {
    int64_t hash;
    bool is_stored;
    struct layout_channel *channels;
    size_t channel_count;
    struct arena arena;
    UT_hash_handle hh;
};

/* Both results last until the next call of either. */
struct layout *layouts_parse(struct centre *centre, struct bytes data, struct error *error);
struct layout *layouts_find(struct centre *centre, int64_t hash, struct error *error);

void layouts_forget(struct centre *centre);
