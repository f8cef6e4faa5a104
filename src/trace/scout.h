/* Receives match in the order of their posting, but what a post will receive is known only when it
 * completes. A request that stays open for long would thus hold up all later ones. The scout reads
 * one process to its end, to learn in advance what becomes of each request. */
#pragma once

#include "model/mpi.h"

enum fate {
    FATE_UNSEEN, /* the trace does not show its end */
    FATE_COMPLETES,
    FATE_CANCELLED,
    FATE_FORESEEN, /* a receive that completes much later, and is listed */
};

struct foreseen {
    size_t ordinal;
    int32_t thread;
    struct trace_event receive;
};

/* A request's ordinal counts those that its process opened before it. */
struct forecast {
    uint8_t *fates; /* by ordinal */
    size_t fate_count;
    struct foreseen *receives; /* in order of ordinal */
    size_t receive_count;
};

/* How many operations a process may issue while its oldest request is open, before that request
 * counts as a long one. A wide exchange completes in any order, and needs room for that. */
static inline size_t scout_patience(size_t most_open)
{
    return 64 + 3 * most_open;
}

static inline bool opens_request(const struct trace_event *event)
{
    return (event->kind == TRACE_SEND || event->kind == TRACE_POST ||
            event->kind == TRACE_COLLECTIVE) &&
           event->request;
}

int scout(const struct job_mpi *mpi, size_t first_thread, size_t thread_count,
          struct forecast *forecast, struct error *error);
/* NULL unless its fate is FATE_FORESEEN. */
const struct foreseen *forecast_receive(const struct forecast *forecast, size_t ordinal);
void forecast_release(struct forecast *forecast);
