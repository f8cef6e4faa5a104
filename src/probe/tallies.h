/* Figures that file I/O and MPI-IO keep alike. */
#pragma once

#include "probe/machine.h"
#include "wire/probe_file.h"

/* Of two threads that do this at one moment, either may have the last word. */
static inline void tally_span(struct probe_span *span, int64_t start, int64_t end)
{
    int64_t earliest = LOAD(span->start);

    if (earliest == 0 || start < earliest)
        STORE(span->start, start);
    if (end > LOAD(span->end))
        STORE(span->end, end);
}

INLINE int tally_size_class(int64_t bytes)
{
    static const int32_t bounds[PROBE_SIZE_CLASSES - 1] = {
        100, 1 << 10, 10 << 10, 100 << 10, 1 << 20, 4 << 20, 10 << 20, 100 << 20, 1 << 30};
    int size_class = 0;

    while (size_class < PROBE_SIZE_CLASSES - 1 && bytes > bounds[size_class])
        size_class++;
    return size_class;
}

/* For one writer at a time. False if the places are all taken by other values. */
static inline bool tally_value(struct probe_value *values, int count, int64_t value)
{
    for (int i = 0; i < count; i++) {
        if (values[i].value == value || values[i].value == 0) {
            STORE(values[i].value, value);
            own_add(&values[i].count, 1);
            return true;
        }
    }
    return false;
}
