/* Makes a series with fewer samples, of the same mean, out of spans. */
#pragma once

#include "model/series.h"

struct thinner {
    struct series *series;
    double duration_s, shortest_s;
    double start_s, end_s, integral; /* of the spans that wait to become a sample */
};

/* `series` has no samples yet. It gets those of the first `duration_s`, about `most_samples` if
 * there are few gaps, and a summary of all spans. */
void thinner_start(struct thinner *thinner, struct series *series, double duration_s,
                   size_t most_samples);
/* Spans come in order of time. These two give -1 when out of memory. */
int thinner_add(struct thinner *thinner, struct span span);
int thinner_finish(struct thinner *thinner);
