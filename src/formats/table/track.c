#include "formats/table/track.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* An interval is judged against this many on each side of it. */
enum {
    NEIGHBOURS = 7
};

/* Where a row of a rebuilt track comes from. */
struct origin {
    double time_s;
    size_t row; /* SIZE_MAX for a new row with no values */
};

static int resize(double **array, size_t length)
{
    double *resized = reallocarray(*array, length, sizeof(**array));

    if (resized)
        *array = resized;
    return resized ? 0 : -1;
}

int track_add_row(struct track *track, double time_s)
{
    if (track->length == track->capacity) {
        size_t capacity = track->capacity ? 2 * track->capacity : 16;
        for (size_t i = 0; i < track->column_count; i++)
            if (track->columns[i] && resize(&track->columns[i], capacity) < 0)
                return -1;
        if (resize(&track->times_s, capacity) < 0)
            return -1;
        track->capacity = capacity;
    }
    track->times_s[track->length++] = time_s;
    return 0;
}

double *track_start_column(struct track *track, size_t column)
{
    if (resize(&track->columns[column], track->capacity) < 0)
        return NULL;
    for (size_t row = 0; row < track->length; row++)
        track->columns[column][row] = NAN;
    return track->columns[column];
}

void track_release(struct track *track)
{
    for (size_t i = 0; i < track->column_count; i++)
        free(track->columns[i]);
    free(track->times_s);
}

static int rebuild(struct track *track, const struct origin *origins, size_t length)
{
    for (size_t i = 0; i < track->column_count; i++) {
        double *old = track->columns[i], *values = NULL;
        if (!old)
            continue;
        if (resize(&values, length) < 0)
            return -1;
        for (size_t row = 0; row < length; row++)
            values[row] = origins[row].row == SIZE_MAX ? NAN : old[origins[row].row];
        track->columns[i] = values;
        free(old);
    }
    if (resize(&track->times_s, length) < 0)
        return -1;
    for (size_t row = 0; row < length; row++)
        track->times_s[row] = origins[row].time_s;
    track->length = track->capacity = length;
    return 0;
}

/* Serves doubles and origins, which start with one. */
static int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static int sort_rows(struct track *track)
{
    struct origin *origins = calloc(track->length, sizeof(*origins));

    if (!origins)
        return -1;
    for (size_t row = 0; row < track->length; row++)
        origins[row] = (struct origin){track->times_s[row], row};
    qsort(origins, track->length, sizeof(*origins), compare_doubles);
    int status = rebuild(track, origins, track->length);
    free(origins);
    return status;
}

/* Puts the means of some rows into another. Gives whether their values differed. */
static bool merge_rows(struct track *track, size_t first, size_t end, size_t into)
{
    bool differed = false;

    for (size_t i = 0; i < track->column_count; i++) {
        double *values = track->columns[i], sum = 0, count = 0, last = NAN;
        for (size_t row = first; values && row < end; row++) {
            if (isnan(values[row]))
                continue;
            differed |= count > 0 && values[row] != last;
            sum += last = values[row];
            count++;
        }
        if (values)
            values[into] = count > 0 ? sum / count : NAN;
    }
    track->times_s[into] = track->times_s[first];
    return differed;
}

int track_order(struct track *track, size_t *conflicts)
{
    bool sorted = true, distinct = true;
    size_t length = 0;

    for (size_t row = 1; row < track->length; row++) {
        sorted &= track->times_s[row] >= track->times_s[row - 1];
        distinct &= track->times_s[row] > track->times_s[row - 1];
    }
    if (distinct)
        return 0;
    if (!sorted && sort_rows(track) < 0)
        return -1;
    for (size_t first = 0, end; first < track->length; first = end) {
        for (end = first + 1; end < track->length && track->times_s[end] == track->times_s[first];)
            end++;
        if (merge_rows(track, first, end, length++))
            *conflicts += end - first - 1;
    }
    track->length = length;
    return 0;
}

static double interval_s(const struct track *track, size_t row)
{
    return track->times_s[row + 1] - track->times_s[row];
}

/* Of the intervals that start at the rows from `first` to before `end`, or of a sample of them. */
static double median_interval_s(const struct track *track, size_t first, size_t end)
{
    double sample[1023];
    size_t count = end - first < ARRAY_LENGTH(sample) ? end - first : ARRAY_LENGTH(sample);

    for (size_t i = 0; i < count; i++)
        sample[i] = interval_s(track, first + i * (end - first) / count);
    qsort(sample, count, sizeof(*sample), compare_doubles);
    return sample[(count - 1) / 2];
}

static bool mostly_shorter(const struct track *track, size_t first, size_t end, double limit_s)
{
    size_t shorter = 0;

    for (size_t row = first; row < end; row++)
        shorter += interval_s(track, row) < limit_s;
    return 2 * shorter >= end - first;
}

/* How long a row's value holds: to the next row, unless that is `ratio` times as far as is usual
 * both before and after. An interval that grows and stays is thus no gap. */
static double hold_s(const struct track *track, size_t row, double ratio)
{
    size_t intervals = track->length - 1, first = row > NEIGHBOURS ? row - NEIGHBOURS : 0;
    size_t end = row + 1 + NEIGHBOURS < intervals ? row + 1 + NEIGHBOURS : intervals;
    double length_s = interval_s(track, row);

    if (intervals < 3 || !mostly_shorter(track, first, row, length_s / ratio) ||
        !mostly_shorter(track, row + 1, end, length_s / ratio))
        return length_s;
    if (ratio > 2 && row && length_s < ratio * interval_s(track, row - 1))
        return length_s;
    return fmin(median_interval_s(track, first, end), length_s);
}

/* Under a steady clock one missed sample is a gap. Under an unsteady one it takes several. */
static double gap_ratio(const struct track *track)
{
    size_t steady = 0;

    for (size_t row = 1; row + 1 < track->length; row++)
        steady += fabs(interval_s(track, row) / interval_s(track, row - 1) - 1) < 0.05;
    return 2 * steady + 3 >= track->length ? 1.5 : 5;
}

static int mark_gaps(struct track *track, double ratio)
{
    struct origin *origins = calloc(2 * track->length + 1, sizeof(*origins));
    size_t length = 0;
    double last_hold_s = 0;

    if (!origins)
        return -1;
    for (size_t row = 0; row < track->length; row++) {
        bool last = row + 1 == track->length;
        origins[length++] = (struct origin){track->times_s[row], row};
        if (!last)
            last_hold_s = hold_s(track, row, ratio);
        if (last || last_hold_s < interval_s(track, row))
            origins[length++] = (struct origin){track->times_s[row] + last_hold_s, SIZE_MAX};
    }
    track->end_s = origins[length - 1].time_s;
    int status = rebuild(track, origins, length);
    free(origins);
    return status;
}

int track_find_step(struct track *track, bool has_gaps)
{
    size_t last = track->length - 1;
    double step_s = median_interval_s(track, 0, last), ratio = gap_ratio(track);
    double jitter = has_gaps ? 0.4 : 1e-6;
    bool even = true;

    for (size_t row = 0; even && row < last; row++) {
        double length_s = interval_s(track, row);
        even = fabs(length_s / step_s - 1) <= jitter ||
               (has_gaps && length_s > 1.5 * step_s &&
                fabs(hold_s(track, row, ratio) / step_s - 1) <= jitter);
    }
    track->step_s = even ? step_s : 0;
    track->end_s = track->times_s[last] + (even ? step_s : interval_s(track, last - 1));
    return even || !has_gaps ? 0 : mark_gaps(track, ratio);
}

int track_read_block(const struct series *series, size_t index, struct sample_block *block,
                     struct error *error)
{
    const struct track *track = series->source;
    size_t first = index * SAMPLE_BLOCK_LENGTH;

    (void)error;
    block->count = first < track->length ? track->length - first : 0;
    if (block->count > SAMPLE_BLOCK_LENGTH)
        block->count = SAMPLE_BLOCK_LENGTH;
    if (!block->count)
        return 0;
    memcpy(block->times_s, track->times_s + first, block->count * sizeof(double));
    memcpy(block->values, track->columns[series->source_key] + first,
           block->count * sizeof(double));
    return 1;
}
