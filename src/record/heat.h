/* The bytes that a process moves, by time since the job's start. As in Darshan, bins start 0.1 s
 * wide and double whenever the job outgrows them. */
#pragma once

#include "store/io_codec.h"

/* A zeroed heat is empty. */
struct heat {
    double bin_s;
    size_t bin_count;
    int64_t read_bytes[IO_MAX_HEAT_BINS], written_bytes[IO_MAX_HEAT_BINS];
};

/* Spreads the bytes evenly over the time, and loses none. */
void heat_add(struct heat *heat, double start_s, double end_s, int64_t read_bytes,
              int64_t written_bytes);
struct io_heat heat_view(const struct heat *heat, struct io_process process);
