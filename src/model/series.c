#include "model/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"

/* For what is done to each sample. As calls, these spend most of their time on passing samples
 * through memory; and fmin() and fmax() are calls too. */
#define PER_SAMPLE static inline __attribute__((always_inline))

/* Rounding and unsynchronised reads put a full resource slightly past its limit. */
static const double LIMIT_TOLERANCE = 0.05;
/* The kernel books CPU time in ticks and at a process's exit, so a sample can hold time that was
 * spent before it. Up to this many seconds of a full load carry over; more is a broken counter. */
static const double MAX_BACKLOG_S = 10;

bool series_is_device_of(const struct series *series, const char *metric_name)
{
    return series->device && strcmp(series->name, metric_name) == 0;
}

int series_append(struct series *series, double time_s, double value)
{
    struct sample *sample = ARRAY_APPEND(series->samples, series->sample_count);

    if (!sample)
        return -1;
    *sample = (struct sample){time_s, value};
    return 0;
}

static int compare_times(const void *left, const void *right)
{
    const struct sample *a = left, *b = right;

    return (a->time_s > b->time_s) - (a->time_s < b->time_s);
}

void series_sort(struct series *series)
{
    for (size_t i = 1; i < series->sample_count; i++) {
        if (series->samples[i].time_s < series->samples[i - 1].time_s) {
            qsort(series->samples, series->sample_count, sizeof(*series->samples), compare_times);
            return;
        }
    }
}

int series_read_block(const struct series *series, size_t index, struct sample_block *block,
                      struct error *error)
{
    if (series->read_block)
        return series->read_block(series, index, block, error);

    size_t first = index * SAMPLE_BLOCK_LENGTH, count = 0;
    for (; count < SAMPLE_BLOCK_LENGTH && first + count < series->sample_count; count++) {
        block->times_s[count] = series->samples[first + count].time_s;
        block->values[count] = series->samples[first + count].value;
    }
    block->count = count;
    return count > 0;
}

void series_cursor_start(struct series_cursor *cursor, const struct series *series)
{
    /* Field by field, because clearing the block would cost more than reading a short series. */
    cursor->series = series;
    cursor->dropped = cursor->block.count = cursor->block_index = cursor->position = 0;
    cursor->previous = (struct sample){NAN, NAN};
    cursor->last_distance_s = cursor->backlog = 0;
    cursor->highest = metric_highest(series->metric, series->node);
    cursor->started = cursor->finished = false;
}

static int next_sample(struct series_cursor *cursor, struct sample *sample, struct error *error)
{
    while (cursor->position == cursor->block.count) {
        int status = series_read_block(cursor->series, cursor->block_index, &cursor->block, error);
        if (status <= 0)
            return status;
        cursor->block_index++;
        cursor->position = 0;
    }
    sample->time_s = cursor->block.times_s[cursor->position] + cursor->series->offset_s;
    sample->value = cursor->block.values[cursor->position++];
    return 1;
}

/* How much of the distance between two samples one of them stands for. */
static double reach_s(const struct series *series, double distance_s)
{
    return series->step_s > 0 && distance_s > 1.5 * series->step_s ? series->step_s : distance_s;
}

PER_SAMPLE struct span counter_span(struct series_cursor *cursor, struct sample *sample)
{
    const struct series *series = cursor->series;
    struct sample previous = cursor->previous;
    struct span span = {previous.time_s, sample->time_s, NAN};
    double length_s = span.end_s - span.start_s;

    if (isnan(sample->value) || !(length_s > 0)) {
        if (cursor->started)
            *sample = previous; /* the next reading covers this stretch too */
        return span;
    }
    if (sample->value < previous.value / 2) /* wrapped or restarted */
        return span;
    sample->value = MAX(previous.value, sample->value); /* a step back is made up for first */
    span.value = (sample->value - previous.value) * series->factor / length_s;

    bool is_share =
        series->metric != METRIC_FOREIGN && metric_catalogue[series->metric].highest == 100;
    if (is_share && (span.value - cursor->highest) * length_s <= MAX_BACKLOG_S * cursor->highest) {
        double owed = span.value * length_s + cursor->backlog;
        span.value = MIN(owed / length_s, cursor->highest);
        /* Rounding must not leave a debt, which would make an idle span negative. */
        double left = MAX(owed - span.value * length_s, 0);
        cursor->backlog = MIN(left, MAX_BACKLOG_S * cursor->highest);
    }
    return span;
}

/* The span that the arrival of a sample completes. */
PER_SAMPLE struct span advance(struct series_cursor *cursor, struct sample sample)
{
    const struct series *series = cursor->series;
    struct sample previous = cursor->previous;
    double distance_s = sample.time_s - previous.time_s;
    struct span span;

    if (series->kind == SERIES_COUNTER) {
        span = counter_span(cursor, &sample);
    } else if (series->kind == SERIES_LEADING) {
        span = (struct span){previous.time_s, previous.time_s + reach_s(series, distance_s),
                             previous.value * series->factor};
    } else {
        double length_s = cursor->started ? reach_s(series, distance_s) : series->step_s;
        span =
            (struct span){sample.time_s - length_s, sample.time_s, sample.value * series->factor};
    }
    if (distance_s > 0)
        cursor->last_distance_s = distance_s;
    cursor->previous = sample;
    cursor->started = true;
    return span;
}

/* Nothing follows the last leading sample, so it holds for one step. */
static struct span finish(struct series_cursor *cursor)
{
    const struct series *series = cursor->series;
    double start_s = cursor->previous.time_s;
    double length_s = series->step_s > 0 ? series->step_s : cursor->last_distance_s;

    cursor->finished = true;
    return (struct span){start_s, start_s + length_s,
                         series->kind == SERIES_LEADING ? cursor->previous.value * series->factor
                                                        : NAN};
}

PER_SAMPLE bool accept(struct series_cursor *cursor, struct span *span)
{
    if (isnan(span->value) || !(span->end_s > span->start_s))
        return false;
    /* Past 1e100, sums of squares could overflow. */
    bool possible =
        cursor->series->metric == METRIC_FOREIGN
            ? fabs(span->value) < 1e100
            : span->value >= 0 && span->value <= cursor->highest * (1 + LIMIT_TOLERANCE);
    cursor->dropped += !possible;
    if (span->value > cursor->highest)
        span->value = cursor->highest;
    return possible;
}

int series_cursor_next(struct series_cursor *cursor, struct span *span, struct error *error)
{
    while (!cursor->finished) {
        struct sample sample;
        int status = next_sample(cursor, &sample, error);
        if (status < 0)
            return -1;
        struct span next = status ? advance(cursor, sample) : finish(cursor);
        if (accept(cursor, &next)) {
            *span = next;
            return 1;
        }
    }
    return 0;
}

bool series_cursor_push(struct series_cursor *cursor, struct sample sample, struct span *span)
{
    *span = advance(cursor, sample);
    return accept(cursor, span);
}

PER_SAMPLE void add_span(struct series_cursor *cursor, struct span span,
                         struct series_totals *totals)
{
    if (!accept(cursor, &span))
        return;
    totals->integral += span.value * (span.end_s - span.start_s);
    totals->covered_s += span.end_s - span.start_s;
    totals->lowest = span.value < totals->lowest ? span.value : totals->lowest;
    totals->highest = span.value > totals->highest ? span.value : totals->highest;
    totals->samples++;
}

void series_cursor_add_up(struct series_cursor *cursor, struct series_totals *totals)
{
    for (size_t i = 0; i < cursor->block.count; i++) {
        struct sample sample = {cursor->block.times_s[i] + cursor->series->offset_s,
                                cursor->block.values[i]};
        add_span(cursor, advance(cursor, sample), totals);
    }
}

void series_cursor_add_up_end(struct series_cursor *cursor, struct series_totals *totals)
{
    add_span(cursor, finish(cursor), totals);
    totals->dropped += cursor->dropped;
}

void series_cursor_resume(struct series_cursor *cursor, struct sample previous)
{
    cursor->previous = previous;
    cursor->started = !isnan(previous.time_s);
}
