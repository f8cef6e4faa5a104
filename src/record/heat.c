#include "record/heat.h"

#include <math.h>
#include <string.h>

static const double FIRST_BIN_S = 0.1;

static void halve(int64_t *bins)
{
    for (size_t i = 0; i < IO_MAX_HEAT_BINS / 2; i++)
        bins[i] = bins[2 * i] + bins[2 * i + 1];
    memset(bins + IO_MAX_HEAT_BINS / 2, 0, IO_MAX_HEAT_BINS / 2 * sizeof(*bins));
}

static void spread(int64_t *bins, double start, double end, int64_t bytes)
{
    int64_t given = 0;

    for (size_t bin = (size_t)start; bin < (size_t)end; bin++) {
        int64_t due = (int64_t)((double)bytes * ((double)(bin + 1) - start) / (end - start));
        bins[bin] += due - given;
        given = due;
    }
    bins[(size_t)end] += bytes - given;
}

void heat_add(struct heat *heat, double start_s, double end_s, int64_t read_bytes,
              int64_t written_bytes)
{
    if (heat->bin_s == 0)
        heat->bin_s = FIRST_BIN_S;
    while (end_s / heat->bin_s >= IO_MAX_HEAT_BINS) {
        halve(heat->read_bytes);
        halve(heat->written_bytes);
        heat->bin_s *= 2;
    }
    double end = fmax(end_s, 0) / heat->bin_s, start = fmin(fmax(start_s, 0) / heat->bin_s, end);
    spread(heat->read_bytes, start, end, read_bytes);
    spread(heat->written_bytes, start, end, written_bytes);
    heat->bin_count = (size_t)end + 1;
}

struct io_heat heat_view(const struct heat *heat, struct io_process process)
{
    return (struct io_heat){.module = IO_POSIX,
                            .process = process,
                            .bin_s = heat->bin_s,
                            .bin_count = heat->bin_count,
                            .read_bytes = heat->read_bytes,
                            .written_bytes = heat->written_bytes};
}
