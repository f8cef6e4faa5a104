/* One metric on one node or device over time, and the cursor that reads it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "model/metric.h"

enum series_scope {
    SERIES_JOB,  /* the job's own */
    SERIES_NODE, /* the whole node's, other work included */
};

/* How stored samples become values over spans of time. */
enum series_kind {
    SERIES_LEADING,  /* a value holds from its time to the next sample's */
    SERIES_TRAILING, /* a value holds from the previous sample's time to its own */
    SERIES_COUNTER,  /* a running total, whose rate holds between two samples */
};

enum {
    SAMPLE_BLOCK_LENGTH = 1024
};

/* Stored samples in order of time. NaN is a value that is missing. */
struct sample_block {
    size_t count;
    double times_s[SAMPLE_BLOCK_LENGTH];
    double values[SAMPLE_BLOCK_LENGTH];
};

struct sample {
    double time_s, value;
};

/* What a series holds at full resolution. */
struct series_totals {
    double integral; /* of the value over time */
    double covered_s;
    double lowest, highest; /* NaN with no samples */
    size_t samples, dropped;
};

struct series {
    const char *name, *unit;
    enum metric_id metric;
    const struct node *node;
    const char *device; /* NULL for the node as a whole */
    enum series_scope scope;
    enum series_kind kind;
    double factor;   /* from stored values, or their rate, to the metric's unit; 1 at first */
    double offset_s; /* from stored times to seconds since the job's start */
    /* The usual distance between samples. A distance half as long again has a gap in it. With 0
     * there are no gaps but NaNs, which suits a recorder whose interval changes. */
    double step_s;

    /* A store that has these at hand spares the analysis most nodes of a large job. */
    bool has_summary;
    struct series_totals summary;
    bool is_thinned; /* samples are means of several, and only the summary knows the extremes */

    /* Samples are either held here, by series_append()... */
    struct sample *samples;
    size_t sample_count;
    /* ...or fetched by this, which gives 1 for a block, 0 past the last, and -1 on failure. */
    int (*read_block)(const struct series *series, size_t index, struct sample_block *block,
                      struct error *error);
    void *source; /* for read_block; see job_adopt() */
    size_t source_key;
};

bool series_is_device_of(const struct series *series, const char *metric_name);

/* -1 when out of memory. Samples out of order need series_sort() before they are read. */
int series_append(struct series *series, double time_s, double value);
void series_sort(struct series *series);

/* The stored samples, for copying a series unchanged. Results as for `read_block`. */
int series_read_block(const struct series *series, size_t index, struct sample_block *block,
                      struct error *error);

/* A measured value, in the metric's unit, and the time since the job's start that it stands for. */
struct span {
    double start_s, end_s, value;
};

/* Gives a series as spans in order of time. It leaves out what is missing or impossible, and turns
 * counters into rates without a spike where one steps back, wraps or restarts. */
struct series_cursor {
    size_t dropped; /* values so far that were outside the possible range */

    const struct series *series;
    struct sample_block block;
    size_t block_index, position;
    struct sample previous;
    double last_distance_s, highest, backlog;
    bool started, finished;
};

void series_cursor_start(struct series_cursor *cursor, const struct series *series);
/* 1 for a span, 0 at the end, -1 on failure. */
int series_cursor_next(struct series_cursor *cursor, struct span *span, struct error *error);

/* For one who is handed the samples one by one: true if this one completes a span. */
bool series_cursor_push(struct series_cursor *cursor, struct sample sample, struct span *span);

/* For a writer, who has the samples before they can be read: it fills the cursor's block, and these
 * add its spans, and then the last one, to totals whose extremes start at infinity. */
void series_cursor_add_up(struct series_cursor *cursor, struct series_totals *totals);
void series_cursor_add_up_end(struct series_cursor *cursor, struct series_totals *totals);
/* Goes on from where another cursor had this as its `previous`. */
void series_cursor_resume(struct series_cursor *cursor, struct sample previous);
