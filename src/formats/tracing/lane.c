#include "formats/tracing/lane.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "formats/bounds.h"

enum {
    ROUNDING_NS = 1000 /* a smaller step back is not worth a warning */
};

struct held_event {
    struct trace_event event;
    bool has_payload;
    char payload[TRACE_PAYLOAD_BYTES];
};

static const struct mpi_region *region_of(const struct lane *lane, int32_t region)
{
    return &lane->builder->job->mpi.regions[region];
}

static void note(struct lane *lane, enum mistake mistake, int32_t region)
{
    if (!lane->builder->mistakes[mistake].count++)
        lane->builder->mistakes[mistake].region = region;
}

/* Moves the thread's clock on. Gives whether there is anything more to do. */
static bool advance(struct lane *lane, int64_t time_ns)
{
    if (!lane || lane->builder->failed)
        return false;
    struct trace_builder *builder = lane->builder;
    if (time_ns + ROUNDING_NS < lane->now_ns) {
        builder->backward_steps++;
        builder->longest_step_ns = MAX(builder->longest_step_ns, lane->now_ns - time_ns);
    }
    lane->now_ns = MAX(lane->now_ns, time_ns);
    builder->earliest_ns = MIN(builder->earliest_ns, lane->now_ns);
    builder->latest_ns = MAX(builder->latest_ns, lane->now_ns);
    return true;
}

static void emit(struct lane *lane, const struct trace_event *event, const char *payload)
{
    struct trace_builder *builder = lane->builder;

    if (!builder->failed)
        builder->failed = tape_append(builder->tape, &lane->track, event, payload, builder->error);
}

static struct trace_event mark(const struct lane *lane, enum trace_kind kind, int32_t region)
{
    return (struct trace_event){.start_ns = lane->now_ns,
                                .end_ns = lane->now_ns,
                                .kind = kind,
                                .region = region,
                                .count = 1};
}

static void emit_or_hold(struct lane *lane, const struct trace_event *event, const char *payload)
{
    struct held_event held = {.event = *event, .has_payload = payload};

    if (lane->call == MPI_NONE) {
        emit(lane, event, payload);
        return;
    }
    if (payload)
        memcpy(held.payload, payload, sizeof(held.payload));
    buffer_append(&lane->held, &held, sizeof(held));
    if (lane->held.failed)
        builder_fail(lane->builder, "out of memory");
    if (++lane->builder->held_count > MAX_TRACE_HELD_EVENTS)
        builder_fail(lane->builder, "more than %d events lie inside %s and other open calls",
                     MAX_TRACE_HELD_EVENTS, region_of(lane, lane->call)->name);
}

static void end_call(struct lane *lane)
{
    struct held_event *held = (struct held_event *)lane->held.data;
    size_t count = lane->held.length / sizeof(*held);
    struct trace_event call = mark(lane, TRACE_CALL, lane->call);

    call.start_ns = lane->call_start_ns;
    emit(lane, &call, NULL);
    for (size_t i = 0; i < count; i++) {
        if (held[i].event.kind == TRACE_INSTANT)
            continue;
        held[i].event.start_ns = call.start_ns;
        held[i].event.end_ns = call.end_ns;
        emit(lane, &held[i].event, NULL);
    }
    for (size_t i = 0; i < count; i++)
        if (held[i].event.kind == TRACE_INSTANT)
            emit(lane, &held[i].event, held[i].has_payload ? held[i].payload : NULL);
    lane->builder->held_count -= count;
    buffer_clear(&lane->held);
    lane->call = MPI_NONE;
    lane->inner_depth = 0;
}

/* The depth that the stack has with the innermost such state on top, or 0. */
static size_t depth_of(const struct lane *lane, int32_t region)
{
    size_t depth = lane->depth;

    while (depth && lane->states[depth - 1].region != region)
        depth--;
    return depth;
}

static void push(struct lane *lane, struct open_state state, const char *payload)
{
    struct trace_event event = mark(lane, TRACE_ENTER, state.region);
    struct open_state *top = ARRAY_APPEND(lane->states, lane->depth);

    if (!top) {
        builder_fail(lane->builder, "out of memory");
        return;
    }
    *top = state;
    event.count = !state.resumed;
    emit(lane, &event, payload);
}

static void pop(struct lane *lane, const char *payload)
{
    struct open_state state = lane->states[--lane->depth];
    struct trace_event event = mark(lane, TRACE_LEAVE, state.region);

    event.count = !state.resumed;
    emit(lane, &event, payload);
}

static bool is_resumed(const struct lane *lane, int32_t region)
{
    size_t depth = depth_of(lane, region);

    return depth && lane->states[depth - 1].resumed;
}

/* States that began inside this one go on after it, so that each keeps its time. One whose end is
 * always missing would pile up, so a region is resumed only once at a time. */
static void leave_at_depth(struct lane *lane, size_t depth, const char *payload)
{
    int32_t inner[16];
    size_t count = MIN(lane->depth - depth, ARRAY_LENGTH(inner));

    for (size_t i = 0; i < count; i++)
        inner[i] = lane->states[depth + i].region;
    while (lane->depth > depth) {
        note(lane, MISTAKE_OVERLAP, lane->states[lane->depth - 1].region);
        pop(lane, NULL);
    }
    pop(lane, payload);
    for (size_t i = 0; i < count; i++)
        if (!is_resumed(lane, inner[i]))
            push(lane, (struct open_state){inner[i], true}, NULL);
}

static void end_unfinished_call(struct lane *lane)
{
    note(lane, MISTAKE_NOT_LEFT, lane->call);
    end_call(lane);
}

void lane_enter(struct lane *lane, int64_t time_ns, int32_t region, const char *payload)
{
    if (!lane)
        return;
    /* No call runs inside itself, so the end of the first is missing. */
    if (region != MPI_NONE && region == lane->call)
        end_unfinished_call(lane);
    if (!advance(lane, time_ns) || region == MPI_NONE)
        return;
    if (lane->call != MPI_NONE) {
        note(lane, MISTAKE_INSIDE_CALL, region);
        lane->inner_depth++;
    } else if (mpi_region_is_call(region_of(lane, region))) {
        lane->call = region;
        lane->call_start_ns = lane->now_ns;
    } else {
        if (lane->depth == MAX_TRACE_DEPTH) {
            note(lane, MISTAKE_TOO_DEEP, region);
            while (lane->depth)
                pop(lane, NULL);
        }
        push(lane, (struct open_state){region, false}, payload);
    }
}

void lane_enter_on(struct lane *lane, int64_t time_ns, int32_t region, const char *payload,
                   int32_t communicator)
{
    lane_enter(lane, time_ns, region, payload);
    if (!lane || region == MPI_NONE || lane->call != region || communicator == MPI_NONE)
        return;
    enum mpi_role role = region_of(lane, region)->role;
    if (role >= ROLE_BARRIER && role <= ROLE_SCAN)
        lane_detail(lane, time_ns,
                    (struct trace_event){
                        .kind = TRACE_COLLECTIVE, .peer = MPI_NONE, .communicator = communicator});
}

void lane_leave(struct lane *lane, int64_t time_ns, int32_t region, const char *payload)
{
    if (!lane || region == MPI_NONE)
        return;
    size_t depth = region == lane->call ? 0 : depth_of(lane, region);
    if (depth && lane->call != MPI_NONE && !lane->inner_depth)
        end_unfinished_call(lane);
    if (!advance(lane, time_ns))
        return;
    if (region == lane->call)
        end_call(lane);
    else if (lane->inner_depth)
        lane->inner_depth--;
    else if (depth)
        leave_at_depth(lane, depth, payload);
    else
        note(lane, MISTAKE_NOT_ENTERED, region);
}

void lane_toggle(struct lane *lane, int64_t time_ns, int32_t region, const char *payload)
{
    if (!lane || region == MPI_NONE)
        return;
    if (region == lane->call || depth_of(lane, region)) {
        lane_leave(lane, time_ns, region, payload);
    } else {
        note(lane, MISTAKE_ONE_ID, region);
        lane_enter(lane, time_ns, region, payload);
    }
}

void lane_instant(struct lane *lane, int64_t time_ns, int32_t region, const char *payload)
{
    if (!advance(lane, time_ns) || region == MPI_NONE)
        return;
    struct trace_event event = mark(lane, TRACE_INSTANT, region);
    emit_or_hold(lane, &event, payload);
}

void lane_detail(struct lane *lane, int64_t time_ns, struct trace_event detail)
{
    if (!advance(lane, time_ns))
        return;
    detail.start_ns = detail.end_ns = lane->now_ns;
    emit_or_hold(lane, &detail, NULL);
}

void lane_end(struct lane *lane)
{
    if (!lane || lane->builder->failed)
        return;
    struct trace_builder *builder = lane->builder;
    /* What is open at a cut is no mistake of the program's. */
    bool is_cut = builder->job->mpi.trace_is_cut;

    if (lane->call != MPI_NONE && !is_cut)
        note(lane, MISTAKE_NOT_LEFT, lane->call);
    if (lane->call != MPI_NONE)
        end_call(lane);
    for (; lane->depth; lane->depth--)
        if (!is_cut)
            note(lane, MISTAKE_NOT_LEFT, lane->states[lane->depth - 1].region);
    buffer_release(&lane->held);
    if (!builder->failed)
        builder->failed = tape_flush(builder->tape, &lane->track, builder->error);
}

void lane_release(struct lane *lane)
{
    tape_track_release(&lane->track);
    buffer_release(&lane->held);
    free(lane->states);
}
