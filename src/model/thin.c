#include "model/thin.h"

#include <math.h>

/* Stored times are rounded, so a shorter distance between two spans is no gap. */
static const double SEAM_S = 1e-4;

void thinner_start(struct thinner *thinner, struct series *series, double duration_s,
                   size_t most_samples)
{
    *thinner = (struct thinner){.series = series,
                                .duration_s = duration_s,
                                .shortest_s = duration_s / (double)most_samples};
    series->kind = SERIES_TRAILING;
    series->factor = 1;
    series->offset_s = series->step_s = 0;
    series->has_summary = series->is_thinned = true;
    series->summary = (struct series_totals){.lowest = NAN, .highest = NAN};
}

int thinner_finish(struct thinner *thinner)
{
    double length_s = thinner->end_s - thinner->start_s, integral = thinner->integral;

    thinner->start_s = thinner->end_s;
    thinner->integral = 0;
    return length_s > 0 ? series_append(thinner->series, thinner->end_s, integral / length_s) : 0;
}

int thinner_add(struct thinner *thinner, struct span span)
{
    struct series_totals *summary = &thinner->series->summary;
    double start_s = fmax(span.start_s, thinner->end_s);
    double end_s = fmin(span.end_s, thinner->duration_s);

    if (!(end_s - start_s > SEAM_S))
        return 0;
    if (!summary->samples || start_s - thinner->end_s > SEAM_S) {
        if (thinner_finish(thinner) < 0 || series_append(thinner->series, start_s, NAN) < 0)
            return -1;
        thinner->start_s = thinner->end_s = start_s;
    }
    double length_s = end_s - thinner->end_s;
    thinner->integral += span.value * length_s;
    thinner->end_s = end_s;
    summary->integral += span.value * length_s;
    summary->covered_s += length_s;
    summary->lowest = fmin(summary->lowest, span.value);
    summary->highest = fmax(summary->highest, span.value);
    summary->samples++;
    return end_s - thinner->start_s >= thinner->shortest_s ? thinner_finish(thinner) : 0;
}
