#include "analysis/growth.h"

#include <math.h>

#include "analysis/signal/trend.h"

/* Filling a large array takes a while too, so a rise must last this share of the job. */
static const double MIN_EXTENT = 0.2;

static int try_stretch(const struct curve *curve, const double *row, const struct stage *first,
                       const struct stage *last, double duration_s, struct growth *best)
{
    struct stage stretch = {.first_bin = first->first_bin, .end_bin = last->end_bin};
    struct signal signal = stage_signal(&stretch, curve, row);
    struct trend trend;

    if (last->end_s - first->start_s < MIN_EXTENT * duration_s || signal.length < 8)
        return 0;
    if (trend_find(&signal, &trend) < 0)
        return -1;
    double rise_bytes = trend.last - fmax(trend.first, 0);
    if (trend.steadiness >= 0.8 && trend.fit >= 0.6 && rise_bytes > curve->negligible &&
        rise_bytes > best->last_bytes - best->first_bytes)
        *best = (struct growth){first->start_s, last->end_s, fmax(trend.first, 0), trend.last};
    return 0;
}

int growth_find(const struct study *study, const struct rows *rows, struct growth *growth)
{
    enum {
        MAX_LEADING_STAGES = 4
    };
    const struct diagnosis *diagnosis = study->diagnosis;
    const double *row = rows->of_metric[METRIC_MEMORY_USED];

    if (!row)
        return 0;
    const struct curve *curve = &diagnosis->curves[diagnosis_curve(diagnosis, METRIC_MEMORY_USED)];
    const struct stage *last = &diagnosis->stages[diagnosis->stage_count - 1];
    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        const struct stage *stage = &diagnosis->stages[i];
        if (try_stretch(curve, row, stage, stage, last->end_s, growth) < 0)
            return -1;
        if (stage != last && i < MAX_LEADING_STAGES &&
            try_stretch(curve, row, stage, last, last->end_s, growth) < 0)
            return -1;
    }
    return 0;
}
