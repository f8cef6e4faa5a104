/* One thread of a trace that is being built. It pairs the ends of calls and states. Every function
 * takes NULL for the lane, and MPI_NONE for a region that is to be left out. Payloads are NULL or
 * TRACE_PAYLOAD_BYTES long. */
#pragma once

#include "formats/tracing/builder.h"

struct open_state {
    int32_t region;
    bool resumed; /* it outlasted a state around it */
};

struct lane {
    uint64_t key; /* the process's id, and below it the thread's number */
    struct trace_builder *builder;
    struct tape_track track;
    int64_t now_ns;

    struct open_state *states;
    size_t depth;

    int32_t call; /* the open one's region, or MPI_NONE */
    int64_t call_start_ns;
    size_t inner_depth; /* of what was entered inside it */
    struct buffer held; /* its details and instants, which wait for its end */
    UT_hash_handle hh;
};

void lane_enter(struct lane *lane, int64_t time_ns, int32_t region, const char *payload);
void lane_leave(struct lane *lane, int64_t time_ns, int32_t region, const char *payload);
/* For a state with one id for both ends: leaves it if it is open, and else enters it. */
void lane_toggle(struct lane *lane, int64_t time_ns, int32_t region, const char *payload);
void lane_instant(struct lane *lane, int64_t time_ns, int32_t region, const char *payload);
/* A detail of the open call, or one on its own. Its peer is an id, and its times are ignored. */
void lane_detail(struct lane *lane, int64_t time_ns, struct trace_event detail);
/* Enters a region, for formats that note a collective's communicator but not its root or size. */
void lane_enter_on(struct lane *lane, int64_t time_ns, int32_t region, const char *payload,
                   int32_t communicator);

/* After the thread's last event. It may be called twice. */
void lane_end(struct lane *lane);
void lane_release(struct lane *lane);
