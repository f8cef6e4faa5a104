#include "analysis/slivers.h"

#include <math.h>

enum {
    LEAST_SLOW_BINS = 3
};

/* Nodes are sampled on one beat, so the first that has its CPU time stands for all. */
static const struct series *find_cpu(const struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++) {
        const struct series *series = node_series(job->nodes[i], "cpu_user", NULL);
        if (series)
            return series;
    }
    return NULL;
}

/* A mean tells how long each side lasted. The metric that changes the most tells it best. */
static double earlier_share(const struct diagnosis *diagnosis, const struct segment *sliver)
{
    double share = 0.5, best_weight = 0;

    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        double before = curve->mean[sliver->begin - 1], after = curve->mean[sliver->end];
        double found = (curve->mean[(sliver->begin + sliver->end) / 2] - after) / (before - after);
        double weight = fabs(before - after) / (fmax(before, after) + curve->negligible);

        if (!curve->bystander && found > 0 && found < 1 && weight > best_weight) {
            best_weight = weight;
            share = found;
        }
    }
    return share;
}

int slivers_dissolve(const struct diagnosis *diagnosis, struct segment *segments, size_t *count,
                     struct error *error)
{
    const struct series *series = find_cpu(diagnosis->job);
    double step_s = diagnosis->grid.step_s;
    struct series_cursor cursor;
    struct span span = {0};
    size_t kept = 1;
    int status = 1;

    if (!diagnosis->grid.is_finer_in_places || !series || *count < 3)
        return 0;
    series_cursor_start(&cursor, series);
    for (size_t i = 1; i < *count; i++) {
        const struct segment *segment = &segments[i];
        double bins = (double)(segment->end - segment->begin);
        double middle_s = ((double)segment->begin + bins / 2) * step_s;

        while (status > 0 && span.end_s < middle_s)
            status = series_cursor_next(&cursor, &span, error);
        if (status < 0)
            return -1;
        double span_bins = (span.end_s - span.start_s) / step_s;
        if (i + 1 < *count && span.start_s <= middle_s && span_bins >= LEAST_SLOW_BINS &&
            bins <= span_bins + 2)
            segments[kept - 1].end = segments[i + 1].begin =
                segment->begin + (size_t)round(bins * earlier_share(diagnosis, segment));
        else
            segments[kept++] = *segment;
    }
    *count = kept;
    return 0;
}
