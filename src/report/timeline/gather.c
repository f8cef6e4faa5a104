#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/timeline/lanes.h"
#include "report/timeline/payload.h"
#include "report/timeline/sorter.h"

enum {
    RECENT_TEXTS = 1024,
    MOST_TEXT_BYTES = 4096,
};

/* 52 days either way. JavaScript counts twice as many nanoseconds exactly. */
static const int64_t most_time_ns = INT64_C(1) << 52;
/* File operations this far outside the job are put down to rounding and to the nodes' clocks. */
static const double slack_s = 2;

struct recent_text {
    char *text;
    int64_t place;
};

struct last_call {
    bool is_pending;
    int32_t region;
    int64_t since_ns;
};

struct gather {
    struct sheet *sheet;
    struct lanes lanes;
    struct last_call *pending; /* by lane */
    struct buffer payload;
    struct recent_text recent[RECENT_TEXTS];
};

static bool is_drawable(int64_t time_ns)
{
    return time_ns > -most_time_ns && time_ns < most_time_ns;
}

static int add(struct sheet *sheet, const struct item *item, struct error *error)
{
    if (item->lane == NO_LANE || !is_drawable(item->start_ns) || !is_drawable(item->end_ns)) {
        sheet->left_out++;
        return 0;
    }
    sheet->first_ns = MIN(sheet->first_ns, item->start_ns);
    sheet->last_ns = MAX(sheet->last_ns, MAX(item->start_ns, item->end_ns));
    sheet->item_count++;
    return sorter_add(sheet->sorter, item, error);
}

/* A text that was seen a short while ago is stored only once. */
static int set_text(struct gather *gather, struct item *item, const char *text, struct error *error)
{
    struct scratch *texts = &gather->sheet->texts;
    uint16_t length = (uint16_t)strnlen(text, MOST_TEXT_BYTES);
    unsigned hash;

    HASH_VALUE(text, length, hash);
    struct recent_text *recent = &gather->recent[hash % RECENT_TEXTS];
    if (!recent->text || strncmp(recent->text, text, MOST_TEXT_BYTES) != 0) {
        free(recent->text);
        if (!(recent->text = strndup(text, length)))
            return error_no_memory(error);
        recent->place = (int64_t)scratch_length(texts) + 1;
        if (scratch_append(texts, &length, sizeof(length), error) < 0 ||
            scratch_append(texts, text, length, error) < 0)
            return -1;
    }
    item->details[DETAIL_TEXT] = length ? recent->place : 0;
    return 0;
}

/* A call that never returned ends with the trace, and only the profile tells it from the others.
 * The two starts can differ by a correction of the clock. */
static bool is_unfinished(const struct gather *gather, const struct trace_span *span)
{
    uint32_t lane = gather->lanes.of_thread[span->thread];
    const struct last_call *call = lane == NO_LANE ? NULL : &gather->pending[lane];

    return span->unfinished || (call && call->is_pending && call->region == span->region &&
                                fabs((double)span->start_ns - (double)call->since_ns) <
                                    ((double)span->end_ns - (double)span->start_ns) / 2);
}

static int add_marked(struct gather *gather, const struct trace_span *span, enum item_type type,
                      struct error *error)
{
    struct item item = {
        .start_ns = span->start_ns,
        .end_ns = MAX(span->end_ns, span->start_ns),
        .details = {[DETAIL_BYTES] = MAX(span->bytes, 0),
                    [DETAIL_SITE] = span->site + 1,
                    [DETAIL_FOLDED] = MAX(span->count, 1) - 1,
                    [DETAIL_UNFINISHED] = is_unfinished(gather, span)},
        .lane = gather->lanes.of_thread[span->thread],
        .category = FIRST_REGION_CATEGORY + (uint32_t)span->region,
        .depth = (uint32_t)span->depth,
        .type = type,
    };
    const char *payload = span->end_payload ? span->end_payload : span->payload;

    if (payload) {
        buffer_clear(&gather->payload);
        payload_describe(&gather->payload, gather->sheet->job->mpi.regions[span->region].format,
                         payload);
        if (set_text(gather, &item, buffer_text(&gather->payload), error) < 0)
            return -1;
    }
    return add(gather->sheet, &item, error);
}

static int span_cb(void *context, const struct trace_span *span, struct error *error)
{
    struct gather *gather = context;

    if (add_marked(gather, span, ITEM_SPAN, error) < 0)
        return -1;
    if (span->wait_ns <= 0)
        return 0;

    struct item wait = {
        .start_ns = span->start_ns,
        .end_ns = span->start_ns + span->wait_ns,
        .details = {[DETAIL_SITE] = span->site + 1,
                    [DETAIL_CULPRIT] =
                        span->culprit < 0 ? 0 : gather->sheet->process_places[span->culprit] + 1},
        .lane = gather->lanes.of_thread[span->thread],
        .category = FIRST_WAIT_CATEGORY + span->wait_kind,
        .depth = (uint32_t)span->depth + 1,
    };
    return add(gather->sheet, &wait, error);
}

static int instant_cb(void *context, const struct trace_span *instant, struct error *error)
{
    return add_marked(context, instant, ITEM_INSTANT, error);
}

static int message_cb(void *context, const struct trace_message *message, struct error *error)
{
    struct gather *gather = context;
    const uint32_t lanes[] = {gather->lanes.of_thread[message->from_thread],
                              gather->lanes.of_thread[message->to_thread]};
    const int64_t times_ns[] = {message->send_ns, message->receive_ns};

    for (int end = 0; end < 2; end++) {
        struct item item = {
            .start_ns = times_ns[end],
            .end_ns = times_ns[!end],
            .details = {[DETAIL_BYTES] = MAX(message->bytes, 0),
                        [DETAIL_PEER] = lanes[!end],
                        [DETAIL_TAG] = message->tag},
            .lane = lanes[!end] == NO_LANE ? NO_LANE : lanes[end],
            .type = end ? ITEM_RECEIVE : ITEM_SEND,
        };
        if (add(gather->sheet, &item, error) < 0)
            return -1;
    }
    return 0;
}

static int pending_cb(void *context, const struct mpi_pending *call, struct error *error)
{
    struct gather *gather = context;
    uint32_t lane = lanes_of_calls(&gather->lanes, call->process, call->thread);

    (void)error;
    if (lane != NO_LANE)
        gather->pending[lane] = (struct last_call){true, call->region, call->since_ns};
    return 0;
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *error)
{
    struct gather *gather = context;
    double latest_s = fmin(gather->sheet->job->duration_s + slack_s, (double)most_time_ns / 1e9);

    if (!(operation->start_s >= -slack_s && operation->end_s >= operation->start_s &&
          operation->end_s <= latest_s)) {
        gather->sheet->left_out++;
        return 0;
    }

    struct item item = {
        .start_ns = llround(operation->start_s * 1e9),
        .end_ns = llround(operation->end_s * 1e9),
        .details = {[DETAIL_BYTES] = MAX(operation->bytes, 0),
                    [DETAIL_OFFSET] = MAX(MIN(operation->offset, INT64_MAX - 1), -1) + 1},
        .lane = lanes_of_operation(&gather->lanes, operation),
        .category = operation->module * IO_CALL_COUNT + operation->call,
    };
    if (operation->path && set_text(gather, &item, operation->path, error) < 0)
        return -1;
    return add(gather->sheet, &item, error);
}

int gather_start(struct sheet *sheet, struct replay_visitor *visitor, struct error *error)
{
    struct gather *gather = sheet->gather = calloc(1, sizeof(*gather));
    const struct mpi_visitor profile = {.pending = pending_cb, .context = gather};

    if (!gather)
        return error_no_memory(error);
    gather->sheet = sheet;
    sheet->first_ns = INT64_MAX;
    sheet->last_ns = INT64_MIN;
    *visitor = (struct replay_visitor){
        .span = span_cb, .instant = instant_cb, .message = message_cb, .context = gather};
    if (lanes_find(&gather->lanes, sheet, error) < 0)
        return -1;
    if (!sheet->lane_count)
        return 0;
    if (!(gather->pending = calloc(sheet->lane_count, sizeof(*gather->pending))))
        return error_no_memory(error);
    return mpi_visit(&sheet->job->mpi, &profile, error);
}

int gather_finish(struct sheet *sheet, struct error *error)
{
    const struct io_visitor files = {.operation = operation_cb, .context = sheet->gather};

    if (sheet->lane_count && io_visit(sheet->job, &files, error) < 0)
        return -1;
    return sheet->gather->payload.failed ? error_no_memory(error)
                                         : sorter_finish(sheet->sorter, error);
}

void gather_release(struct sheet *sheet)
{
    struct gather *gather = sheet->gather;

    if (!gather)
        return;
    for (size_t i = 0; i < RECENT_TEXTS; i++)
        free(gather->recent[i].text);
    free(gather->pending);
    buffer_release(&gather->payload);
    lanes_release(&gather->lanes);
    free(gather);
    sheet->gather = NULL;
}
