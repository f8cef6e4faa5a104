#include "analysis/signal/trend.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/signal/contour.h"
#include "analysis/signal/reduction.h"
#include "analysis/signal/samples.h"

enum {
    LINE_PARTS = 32,
    TENTHS = 10
};

/* A part moves on with the line if it gains this share of what the line does. */
static const double LEAST_PACE = 0.2;

struct point {
    double time, value;
};

/* One point for each part of the contour that has values; returns their number. */
static size_t summarise(const struct contour *contour, size_t parts,
                        double (*level)(const float *, size_t), struct point *points)
{
    size_t count = 0;
    parts = size_min(parts, contour->length);
    for (size_t part = 0; part < parts; part++) {
        size_t begin = part * contour->length / parts, end = (part + 1) * contour->length / parts;
        double value = level(contour->values + begin, end - begin);
        if (!isnan(value))
            points[count++] = (struct point){(double)(begin + end - 1) / 2, value};
    }
    return count;
}

/* Theil and Sen's line, the median of the slopes between all pairs, through the parts' medians. */
static struct line robust_line(const struct contour *contour)
{
    struct point points[LINE_PARTS];
    float slopes[LINE_PARTS * LINE_PARTS / 2], starts[LINE_PARTS];
    size_t count = summarise(contour, LINE_PARTS, samples_median, points);
    size_t pairs = 0;
    for (size_t a = 0; a < count; a++) {
        for (size_t b = a + 1; b < count; b++)
            slopes[pairs++] =
                (float)((points[b].value - points[a].value) / (points[b].time - points[a].time));
    }
    double slope = pairs ? samples_median(slopes, pairs) : 0;
    for (size_t k = 0; k < count; k++)
        starts[k] = (float)(points[k].value - slope * points[k].time);
    return (struct line){samples_median(starts, count), slope};
}

static double explained_share(const struct contour *contour, struct line line)
{
    double squares = 0, count = 0;
    for (size_t i = 0; i < contour->length; i++) {
        double residual = contour->values[i] - line_at(line, (double)i);
        if (!isnan(residual)) {
            squares += residual * residual;
            count++;
        }
    }
    double variance = samples_variance(contour->values, contour->length);
    return variance > 0 ? clamp(1 - squares / count / variance, 0, 1) : 0;
}

/* Each tenth is judged by its two neighbours, so that a tread or a tooth as long as two tenths does
 * not count against a leak. */
static double steadiness(const struct contour *contour, double slope)
{
    struct point points[TENTHS];
    size_t count = summarise(contour, TENTHS, samples_mean, points);
    if (slope == 0 || count < 3)
        return 0;
    size_t moving = 0;
    for (size_t k = 0; k < count; k++) {
        const struct point *before = &points[size_min(size_less(k, 1), count - 3)];
        const struct point *after = before + 2;
        moving +=
            (after->value - before->value) / (after->time - before->time) / slope >= LEAST_PACE;
    }
    return (double)moving / (double)count;
}

int trend_find(const struct signal *signal, struct trend *trend)
{
    struct reduction reduction;
    struct signal exact =
        reduction_thin(&(struct signal){signal->values, signal->length, 0}, &reduction);
    struct contour contour;
    int moves = contour_from_signal(&exact, CONTOUR_CLIP_EXTREMES, &contour);
    double origin = isnan(contour.origin) ? 0 : contour.origin;
    *trend = (struct trend){.first = origin, .last = origin};
    if (moves != 1)
        return moves;
    struct line line = robust_line(&contour);
    trend->first += contour.range * clamp(line.start, -2, 3);
    trend->last += contour.range * clamp(line_at(line, (double)(contour.length - 1)), -2, 3);
    trend->fit = explained_share(&contour, line);
    /* The line of a plateau after one allocation may be all but level, and still be followed. */
    double pace = fmax(fabs(line.slope), fabs(samples_line(contour.values, contour.length).slope));
    trend->steadiness = line.slope == 0 ? 0 : steadiness(&contour, copysign(pace, line.slope));
    free(contour.values);
    return 0;
}
