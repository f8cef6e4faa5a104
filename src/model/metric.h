/* The metric catalogue: what each metric means, and which values it can take. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct node;

/* Files hold names, never these numbers, so the order is free. It is the order of display. */
enum metric_id {
    METRIC_CPU_USER,
    METRIC_CPU_SYSTEM,
    METRIC_CPU_IOWAIT,
    METRIC_CPU_OTHER,
    METRIC_CPU_THROTTLED,
    METRIC_CPU_PRESSURE,
    METRIC_LOAD,
    METRIC_THREADS,
    METRIC_CONTEXT_SWITCHES,
    METRIC_FLOPS,
    METRIC_IPC,
    METRIC_INSTRUCTIONS,
    METRIC_CYCLES,
    METRIC_MEMORY_USED,
    METRIC_MEMORY_FREE,
    METRIC_MEMORY_BANDWIDTH,
    METRIC_CACHE_MISSES,
    METRIC_PAGE_FAULTS,
    METRIC_MAJOR_FAULTS,
    METRIC_SWAP,
    METRIC_SWAP_TRAFFIC,
    METRIC_MEMORY_PRESSURE,
    METRIC_IO_READ,
    METRIC_IO_WRITE,
    METRIC_IO_META,
    METRIC_IO_TIME,
    METRIC_DISK_READ,
    METRIC_DISK_WRITE,
    METRIC_DISK_BUSY,
    METRIC_IO_PRESSURE,
    METRIC_LUSTRE_READ,
    METRIC_LUSTRE_WRITE,
    METRIC_LUSTRE_META,
    METRIC_NFS_READ,
    METRIC_NFS_WRITE,
    METRIC_NFS_META,
    METRIC_NET_RECEIVE,
    METRIC_NET_SEND,
    METRIC_FABRIC_RECEIVE,
    METRIC_FABRIC_SEND,
    METRIC_MPI_TIME,
    METRIC_GPU_UTIL,
    METRIC_GPU_MEMORY,
    METRIC_GPU_POWER,
    METRIC_POWER,
    METRIC_COUNT,
    METRIC_FOREIGN = METRIC_COUNT, /* any other name: kept and analysed, but no rule knows it */
};

/* What a metric's full scale is on a given node. Bands and the "maximum" shape follow it. */
enum metric_scale {
    SCALE_NONE,
    SCALE_PERCENT,
    SCALE_CORE_PERCENT, /* 100, but a core's hardware threads can each add as much again */
    SCALE_CORES,
    SCALE_MEMORY_LIMIT,
    SCALE_MEMORY_TOTAL,
    SCALE_PEAK_FLOPS,
    SCALE_PEAK_BANDWIDTH,
    SCALE_NET_LINK,
    SCALE_FABRIC_LINK,
};

/* Holds the values above the band before it, up to `upper`: a share of the full scale or, with
 * SCALE_NONE, a value. */
struct metric_band {
    const char *name;
    double upper;
    bool less_sockets; /* the bound lies one lower for each socket */
};

enum {
    METRIC_MAX_BANDS = 6
};

struct metric {
    const char *name, *title, *group;
    const char *unit; /* "%", "B", "B/s", "1/s", "flop/s", "W" or "" */
    const char *meaning, *source, *availability;
    double highest;    /* the possible values on one node run from 0 to this */
    double precision;  /* stored values are rounded to multiples of this */
    double negligible; /* a smaller change has no practical weight */
    bool averaged;     /* a node's value is the mean of its devices', not their sum */
    enum metric_scale scale;
    struct metric_band bands[METRIC_MAX_BANDS + 1]; /* ends at a NULL name */
};

extern const struct metric metric_catalogue[METRIC_COUNT];

/* METRIC_FOREIGN for a name that the catalogue lacks. */
enum metric_id metric_find(const char *name);

/* The metric's full scale on a node, or NaN where that is not known. */
double metric_full_scale(enum metric_id id, const struct node *node);
/* The highest value that is physically possible on a node. */
double metric_highest(enum metric_id id, const struct node *node);
/* The upper bound of a band on a node, in the metric's unit. NaN without a full scale. */
double metric_band_upper(enum metric_id id, const struct metric_band *band,
                         const struct node *node);
/* The name of the band that holds the value, or NULL. */
const char *metric_band(enum metric_id id, double value, const struct node *node);
