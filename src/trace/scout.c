#include "trace/scout.h"

#include <stdlib.h>

#include "base/array.h"
#include "trace/cursor.h"
#include "trace/table.h"

struct walk {
    struct forecast *forecast;
    struct table ordinals, issued_before; /* by open request */
    size_t issued, most_open;
};

static int open_request(struct walk *walk, const struct trace_event *event)
{
    struct forecast *forecast = walk->forecast;
    struct table_key key = {.first = (int32_t)event->request};
    struct table_slot *ordinal = table_add(&walk->ordinals, key);
    struct table_slot *issued = table_add(&walk->issued_before, key);

    if (!ordinal || !issued || !ARRAY_APPEND(forecast->fates, forecast->fate_count))
        return -1;
    ordinal->number = forecast->fate_count - 1;
    issued->number = walk->issued++;
    if (walk->ordinals.count > walk->most_open)
        walk->most_open = walk->ordinals.count;
    return 0;
}

static int close_request(struct walk *walk, const struct trace_event *event, int32_t thread)
{
    struct forecast *forecast = walk->forecast;
    struct table_key key = {.first = (int32_t)event->request};
    struct table_slot *ordinal = table_find(&walk->ordinals, key);
    struct table_slot *issued = table_find(&walk->issued_before, key);

    if (!ordinal || !issued) {
        walk->issued++;
        return 0;
    }
    forecast->fates[ordinal->number] =
        event->kind == TRACE_CANCEL ? FATE_CANCELLED : FATE_COMPLETES;
    if (event->kind == TRACE_RECEIVE &&
        walk->issued - issued->number > scout_patience(walk->most_open)) {
        struct foreseen *receive = ARRAY_APPEND(forecast->receives, forecast->receive_count);
        if (!receive)
            return -1;
        *receive = (struct foreseen){ordinal->number, thread, *event};
        forecast->fates[ordinal->number] = FATE_FORESEEN;
    }
    table_remove(&walk->ordinals, ordinal);
    table_remove(&walk->issued_before, issued);
    return 0;
}

static int by_ordinal(const void *left, const void *right)
{
    const struct foreseen *a = left, *b = right;

    return (a->ordinal > b->ordinal) - (a->ordinal < b->ordinal);
}

int scout(const struct job_mpi *mpi, size_t first_thread, size_t thread_count,
          struct forecast *forecast, struct error *error)
{
    struct walk walk = {.forecast = forecast};
    struct cursor cursor;
    int status = cursor_open(&cursor, mpi, first_thread, thread_count, error);

    while (status >= 0 && (status = cursor_peek(&cursor, error)) > 0 && !cursor.passed_cut) {
        const struct trace_event *event = cursor.current->next++;
        if (event->kind < TRACE_SEND || event->kind >= TRACE_PUT)
            continue;
        if ((opens_request(event) ? open_request(&walk, event)
                                  : close_request(&walk, event, cursor.current->thread)) < 0)
            status = error_no_memory(error);
    }
    cursor_close(&cursor);
    table_release(&walk.ordinals);
    table_release(&walk.issued_before);
    if (forecast->receive_count)
        qsort(forecast->receives, forecast->receive_count, sizeof(struct foreseen), by_ordinal);
    return status < 0 ? -1 : 0;
}

const struct foreseen *forecast_receive(const struct forecast *forecast, size_t ordinal)
{
    struct foreseen key = {.ordinal = ordinal};

    if (!forecast->receive_count)
        return NULL;
    return bsearch(&key, forecast->receives, forecast->receive_count, sizeof(key), by_ordinal);
}

void forecast_release(struct forecast *forecast)
{
    free(forecast->fates);
    free(forecast->receives);
    *forecast = (struct forecast){0};
}
