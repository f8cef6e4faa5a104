#include "store/stitch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/description.h"

/* A counter's rate needs a finer grain than its total. */
static const double RATE_REFINEMENT = 100;

/* One part's share of a series. */
struct piece {
    struct series series;
    struct stored_series stored;
    const struct outline *outline;

    struct series_cursor *cursor; /* from its start to its end */
    struct span span;
    bool done;
};

struct database *stitch_database(struct stitch *stitch, struct error *error)
{
    return stitch->scratch ? stitch->scratch : (stitch->scratch = database_create(NULL, error));
}

int stitch_add(struct stitch *stitch, struct series_writer *writer, const struct outline *outline,
               struct error *error)
{
    if (series_writer_flush(writer, error) < 0)
        return -1;
    if (!writer->series.name)
        return 0;
    struct piece *piece = ARRAY_APPEND(stitch->pieces, stitch->piece_count);
    if (!piece)
        return error_no_memory(error);
    *piece = (struct piece){writer->series, writer->stored, .outline = outline};
    piece->series.name = arena_text(&stitch->arena, writer->series.name);
    piece->series.unit = arena_text(&stitch->arena, writer->series.unit);
    piece->series.device = arena_text(&stitch->arena, writer->series.device);
    return stitch->arena.failed ? error_no_memory(error) : 0;
}

static int compare_names(const struct series *a, const struct series *b)
{
    int order = a->metric != b->metric ? (int)a->metric - (int)b->metric : strcmp(a->name, b->name);

    return order ? order : strcmp(a->device ? a->device : "", b->device ? b->device : "");
}

static int compare_pieces(const void *left, const void *right)
{
    const struct series *a = &((const struct piece *)left)->series;
    const struct series *b = &((const struct piece *)right)->series;
    int order = compare_names(a, b);

    return order ? order : (a->offset_s > b->offset_s) - (a->offset_s < b->offset_s);
}

/* The value of two recorders that watch one node at the same time. */
static double combine(const struct series *series, double first, double second)
{
    if (isnan(first))
        return second;
    /* Each takes the other's processes for other people's. */
    if (series->metric == METRIC_CPU_OTHER)
        return fmin(first, second);
    bool is_ratio = series->metric != METRIC_FOREIGN && metric_catalogue[series->metric].averaged &&
                    metric_catalogue[series->metric].scale != SCALE_CORE_PERCENT;
    return series->scope == SERIES_NODE || is_ratio ? fmax(first, second) : first + second;
}

/* Moves on to the first span that ends after `now_s`. */
static int advance(struct piece *piece, double now_s, struct error *error)
{
    if (!piece->cursor) {
        if (!(piece->cursor = malloc(sizeof(*piece->cursor))))
            return error_no_memory(error);
        piece->series.source = &piece->stored;
        piece->span.end_s = -INFINITY;
        series_cursor_start(piece->cursor, &piece->series);
    }
    while (piece->span.end_s <= now_s) {
        int status = series_cursor_next(piece->cursor, &piece->span, error);
        if (status <= 0) {
            free(piece->cursor);
            piece->cursor = NULL;
            piece->done = true;
            return status;
        }
    }
    return 0;
}

/* The pieces of one series, in order of their start. */
struct sweep {
    struct piece *first, *end;
    double whole_until_s;
    double recorded_until_s; /* by the pieces that are done */
    bool broke_off;          /* the last of those has no end mark */
};

/* Gives the span that starts now, whose value is NaN if nothing is known. It ends at infinity when
 * nothing more will be. */
static int next_span(struct sweep *sweep, double now_s, struct span *span, struct error *error)
{
    bool is_recorded = false;

    *span = (struct span){now_s, INFINITY, NAN};
    for (struct piece *piece = sweep->first; piece < sweep->end; piece++) {
        if (piece->series.offset_s > now_s) {
            span->end_s = fmin(span->end_s, piece->series.offset_s);
            break;
        }
        if (piece->done)
            continue;
        if (advance(piece, now_s, error) < 0)
            return -1;
        if (piece->done) {
            sweep->recorded_until_s = fmax(sweep->recorded_until_s, outline_end_s(piece->outline));
            sweep->broke_off = !piece->outline->ended;
        } else if (piece->span.start_s > now_s) {
            span->end_s = fmin(span->end_s, piece->span.start_s);
        } else {
            span->end_s = fmin(span->end_s, piece->span.end_s);
            span->value = combine(&piece->series, span->value, piece->span.value);
        }
        is_recorded |= !piece->done;
    }
    while (sweep->first < sweep->end && sweep->first->done)
        sweep->first++;
    if (is_recorded || sweep->broke_off || now_s >= sweep->whole_until_s)
        return 0;
    if (now_s < sweep->recorded_until_s - 1e-6) {
        span->end_s = fmin(span->end_s, sweep->recorded_until_s);
    } else {
        span->end_s = fmin(span->end_s, sweep->whole_until_s);
        span->value = 0;
    }
    return 0;
}

static int write_spans(struct sweep *sweep, struct series_writer *writer, struct error *error)
{
    struct span span = {.end_s = fmin(sweep->first->series.offset_s, 0), .value = NAN};
    int64_t last_us = INT64_MIN;

    while (isfinite(span.end_s)) {
        int64_t time_us = block_quantize(span.end_s, 1e-6);
        if (time_us > last_us &&
            series_writer_add(writer, last_us = time_us,
                              block_quantize(span.value, writer->stored.quantum), error) < 0)
            return -1;
        if (next_span(sweep, span.end_s, &span, error) < 0)
            return -1;
    }
    return series_writer_finish(writer, error);
}

static int join(struct piece *first, struct piece *end, const struct stitch_request *request,
                struct error *error)
{
    struct sweep sweep = {first, end, .recorded_until_s = -INFINITY, .whole_until_s = -INFINITY};
    struct series joined = first->series;
    struct buffer fields = {0};
    double quantum = INFINITY;

    for (const struct piece *piece = first; piece < end; piece++) {
        double refinement = piece->series.kind == SERIES_COUNTER ? RATE_REFINEMENT : 1;
        quantum = fmin(quantum, fabs(piece->stored.quantum * piece->series.factor) / refinement);
        if (piece->series.scope == SERIES_NODE)
            joined.scope = SERIES_NODE;
    }
    if (series_rests_at_zero(&joined) && request->whole_until_s > 0)
        sweep.whole_until_s = request->whole_until_s;
    joined.kind = SERIES_TRAILING;
    joined.factor = 1;
    joined.step_s = 0;
    description_put_series(&fields, &joined, quantum);

    struct series_writer *writer =
        fields.failed ? NULL
                      : series_writer_create(request->database, (*request->series_count)++,
                                             bytes_of(&fields), joined.node, NAN, 0);
    int status = writer ? write_spans(&sweep, writer, error) : error_no_memory(error);
    series_writer_destroy(writer);
    buffer_release(&fields);
    return status;
}

static void forget_pieces(struct stitch *stitch)
{
    for (size_t i = 0; i < stitch->piece_count; i++)
        free(stitch->pieces[i].cursor);
    free(stitch->pieces);
    stitch->pieces = NULL;
    stitch->piece_count = 0;
    arena_release(&stitch->arena);
}

int stitch_finish(struct stitch *stitch, const struct stitch_request *request, struct error *error)
{
    int status = 0;

    if (!stitch->piece_count)
        return 0;
    struct piece *all_end = stitch->pieces + stitch->piece_count;
    qsort(stitch->pieces, stitch->piece_count, sizeof(*stitch->pieces), compare_pieces);
    for (struct piece *first = stitch->pieces, *end; status == 0 && first < all_end; first = end) {
        for (end = first + 1; end < all_end && compare_names(&first->series, &end->series) == 0;)
            end++;
        status = join(first, end, request, error);
    }
    forget_pieces(stitch);
    return status < 0 ? -1 : database_run(stitch->scratch, "DELETE FROM blocks", error);
}

void stitch_release(struct stitch *stitch)
{
    forget_pieces(stitch);
    database_close(stitch->scratch);
}
