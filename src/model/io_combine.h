/* Several records of POSIX, MPI-IO or STDIO made into one, by the meaning of each counter. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "model/io_counters.h"

struct io_counts {
    int64_t counters[POSIX_COUNTER_COUNT];
    double timers[POSIX_TIMER_COUNT];
};

/* What is asked of a record whatever its module. */
struct io_gist {
    int64_t read_bytes, written_bytes, bytes;
    int64_t last_byte; /* -1 for MPI-IO, which has none */
    double meta_s, read_s, write_s;
    double slowest_rank_s; /* of a record of all ranks */
};

/* The fastest and slowest of the ranks that share a file, and how much they vary. Starts zeroed. */
struct io_spread {
    struct io_extreme {
        int64_t rank, bytes;
        double time_s;
    } fastest, slowest;
    double count, means[2], squares[2]; /* of time, then of bytes */
};

/* Both arrays must be as long as those of POSIX. */
struct io_counts io_counts_of(const int64_t *counters, const double *timers);

/* A sum that stops at the largest number, and in which "not measured" gives way. */
int64_t io_sum(int64_t left, int64_t right);

struct io_gist io_gist(enum io_module module, const struct io_counts *counts);

/* Leaves alone the counters of the fastest and slowest rank, and the variances. */
void io_combine(enum io_module module, struct io_counts *into, const struct io_counts *from);
/* The same as `darshan-parser --total` does it: the last mode and alignments win, the commonest
 * sizes are not sorted again, and each record that did not measure STDIO_FDOPENS adds its -1. */
void io_add_to_total(enum io_module module, struct io_counts *total, const struct io_counts *from,
                     bool is_first);

void io_spread_add(struct io_spread *spread, enum io_module module, int64_t rank,
                   const struct io_counts *counts);
void io_spread_store(const struct io_spread *spread, enum io_module module,
                     struct io_counts *counts);
