#include "record/file_sum.h"

#include <string.h>

#include "model/io_combine.h"

void file_sum_add(struct io_file *sum, const struct io_file *other)
{
    struct io_counts counts = io_counts_of(sum->counters, sum->timers);
    struct io_counts added = io_counts_of(other->counters, other->timers);

    io_combine(sum->module, &counts, &added);
    memcpy(sum->counters, counts.counters, sizeof(sum->counters));
    memcpy(sum->timers, counts.timers, sizeof(sum->timers));
    for (size_t i = 0; other->has_own && i < SONDE_COUNTER_COUNT; i++)
        sum->own_counters[i] += other->own_counters[i];
    for (size_t i = 0; other->has_own && i < SONDE_TIMER_COUNT; i++)
        sum->own_timers[i] += other->own_timers[i];
    sum->has_own |= other->has_own;
}
