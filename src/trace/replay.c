#include "trace/replay.h"

#include <stdlib.h>
#include <string.h>

#include "trace/collectives.h"
#include "trace/messages.h"

enum {
    /* The process that is furthest behind reads this many events at a time. More would save turns,
     * but what waits for a match would no longer fit the processor's cache. */
    TURN_EVENTS = 32,
    /* With their calls and channels, this many operations take about 400 MB. */
    MOST_OPERATIONS = 1500000,
};

struct turn {
    int64_t next_ns;
    int32_t process;
};

static const char *payload_of(const struct strand *strand, const struct trace_event *event)
{
    return event->payload >= 0 ? strand->block->payloads[event->payload] : NULL;
}

static void let_go(struct replay *replay, struct call **call)
{
    if (*call)
        call_release(replay, *call);
    *call = NULL;
}

static void begin_call(struct replay *replay, int32_t process, const struct strand *strand,
                       const struct trace_event *event)
{
    struct thread_state *thread = &replay->threads[strand->thread];
    struct call *call = pool_take(replay, &replay->calls, sizeof(*call));

    if (!call)
        return;
    call->holders = 1;
    call->role = replay->mpi->regions[event->region].role;
    call->span = (struct trace_span){
        .start_ns = event->start_ns,
        .end_ns = event->end_ns,
        .exclusive_ns = event->end_ns - event->start_ns,
        .count = event->count,
        .thread = strand->thread,
        .process = process,
        .depth = (int32_t)thread->depth,
        .region = event->region,
        .site = event->site,
        .culprit = MPI_NONE,
    };
    if (thread->depth)
        thread->states[thread->depth - 1].nested_ns += call->span.exclusive_ns;
    thread->call = call;

    /* A probe waited for the message that the next receive takes. */
    if (call->role != ROLE_RECEIVE && call->role != ROLE_OTHER)
        let_go(replay, &thread->probe);
    if (call->role == ROLE_PROBE) {
        thread->probe = call;
        call->holders++;
    } else if (call->role == ROLE_FINALIZE) {
        collectives_finalize(replay, process, call);
    }
}

static void enter_state(struct replay *replay, const struct strand *strand,
                        const struct trace_event *event)
{
    struct thread_state *thread = &replay->threads[strand->thread];
    const char *payload = payload_of(strand, event);

    if (thread->depth == thread->room) {
        size_t room = thread->room ? 2 * thread->room : 4;
        struct open_state *states = reallocarray(thread->states, room, sizeof(*states));
        if (!states) {
            replay_out_of_memory(replay);
            return;
        }
        thread->states = states;
        thread->room = room;
    }

    struct open_state *state = &thread->states[thread->depth++];
    *state = (struct open_state){.start_ns = event->start_ns,
                                 .region = event->region,
                                 .site = event->site,
                                 .has_payload = payload != NULL};
    if (payload)
        memcpy(state->payload, payload, sizeof(state->payload));
}

/* `span` comes with its thread and its end. */
static void leave_state(struct replay *replay, struct trace_span *span)
{
    struct thread_state *thread = &replay->threads[span->thread];

    if (!thread->depth)
        return;

    const struct open_state *state = &thread->states[--thread->depth];
    int64_t length_ns = span->end_ns - state->start_ns;
    span->start_ns = state->start_ns;
    span->exclusive_ns = length_ns > state->nested_ns ? length_ns - state->nested_ns : 0;
    span->depth = (int32_t)thread->depth;
    span->region = state->region;
    span->site = state->site;
    span->payload = state->has_payload ? state->payload : NULL;
    if (thread->depth)
        thread->states[thread->depth - 1].nested_ns += length_ns;
    REPLAY_VISIT(replay, span, span);
}

static struct trace_span point(int32_t process, int32_t thread, int64_t time_ns)
{
    return (struct trace_span){.start_ns = time_ns,
                               .end_ns = time_ns,
                               .count = 1,
                               .thread = thread,
                               .process = process,
                               .culprit = MPI_NONE};
}

static void take_mark(struct replay *replay, int32_t process, const struct strand *strand,
                      const struct trace_event *event)
{
    struct trace_span span = point(process, strand->thread, event->start_ns);

    if (event->kind == TRACE_LEAVE) {
        span.end_payload = payload_of(strand, event);
        leave_state(replay, &span);
        return;
    }
    span.depth = (int32_t)replay->threads[strand->thread].depth;
    span.region = event->region;
    span.site = event->site;
    span.payload = payload_of(strand, event);
    REPLAY_VISIT(replay, instant, &span);
}

static void take_detail(struct replay *replay, int32_t process, int32_t thread,
                        const struct trace_event *event)
{
    struct call *call = replay->threads[thread].call;
    bool is_transfer =
        event->kind == TRACE_SEND || event->kind == TRACE_COLLECTIVE || event->kind >= TRACE_PUT;

    if (call && (call->span.start_ns != event->start_ns || call->span.end_ns != event->end_ns))
        call = NULL;
    if (call && event->bytes > 0 &&
        (is_transfer || (event->kind == TRACE_RECEIVE && call->role != ROLE_SEND_RECEIVE)))
        call->span.bytes = (int64_t)((uint64_t)call->span.bytes + (uint64_t)event->bytes);
    if (is_transfer)
        REPLAY_VISIT(replay, transfer, process, event);
    if (event->kind < TRACE_PUT)
        messages_take(replay, process, thread, event, call);
}

static void take(struct replay *replay, int32_t process, const struct strand *strand,
                 const struct trace_event *event)
{
    struct thread_state *thread = &replay->threads[strand->thread];

    if (event->end_ns > thread->last_ns)
        thread->last_ns = event->end_ns;
    if (event->kind >= TRACE_SEND) {
        take_detail(replay, process, strand->thread, event);
        return;
    }
    let_go(replay, &thread->call);
    if (event->kind == TRACE_CALL)
        begin_call(replay, process, strand, event);
    else if (event->kind == TRACE_ENTER)
        enter_state(replay, strand, event);
    else
        take_mark(replay, process, strand, event);
}

static void stop_matching(struct replay *replay, int32_t process, bool is_cut)
{
    if (replay->processes[process].ended)
        return;
    messages_end_process(replay, process, is_cut);
    collectives_end_process(replay, process);
}

static void end_process(struct replay *replay, int32_t process)
{
    struct process_state *state = &replay->processes[process];

    stop_matching(replay, process, state->cursor.passed_cut || replay->mpi->trace_is_cut);
    for (size_t i = state->first_thread; i < state->first_thread + state->thread_count; i++) {
        struct thread_state *thread = &replay->threads[i];
        let_go(replay, &thread->call);
        let_go(replay, &thread->probe);
        while (thread->depth) {
            struct trace_span span = point(process, (int32_t)i, thread->last_ns);
            span.unfinished = true;
            leave_state(replay, &span);
        }
    }
    cursor_close(&state->cursor);
}

/* Gives whether the process has more. */
static bool take_turn(struct replay *replay, struct turn *turn)
{
    struct process_state *state = &replay->processes[turn->process];
    struct cursor *cursor = &state->cursor;

    for (int taken = 0; !replay->failed; taken++) {
        int status = cursor_peek(cursor, replay->error);
        if (status <= 0) {
            replay->failed = status < 0;
            break;
        }
        /* Its other threads may share channels with the one that was cut. */
        if (cursor->passed_cut)
            stop_matching(replay, turn->process, true);

        const struct trace_event *event = cursor->current->next;
        if (taken >= TURN_EVENTS && event->kind < TRACE_SEND) {
            turn->next_ns = event->start_ns;
            return true;
        }
        cursor->current->next++;
        replay->totals.events++;
        take(replay, turn->process, cursor->current, event);
    }
    end_process(replay, turn->process);
    return false;
}

/* Gives up on whatever holds the most memory. */
static void shed(struct replay *replay)
{
    size_t most = 0;
    int32_t worst = 0;

    for (size_t i = 0; i < replay->mpi->process_count; i++) {
        const struct process_state *state = &replay->processes[i];
        size_t load = state->backlog + state->held + state->requests.count;
        if (load > most) {
            most = load;
            worst = (int32_t)i;
        }
    }
    replay->totals.overflowed = true;
    if (collectives_abandon_largest(replay, most))
        return;
    if (2 * replay->processes[worst].backlog < most)
        stop_matching(replay, worst, true);
    else
        messages_abandon(replay, worst);
}

static void sift_down(struct turn *heap, size_t count, struct turn turn)
{
    size_t hole = 0;

    for (size_t child = 1; child < count; child = 2 * hole + 1) {
        child += child + 1 < count && heap[child + 1].next_ns < heap[child].next_ns;
        if (heap[child].next_ns > turn.next_ns)
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = turn;
}

static void run(struct replay *replay, struct turn *heap)
{
    const struct job_mpi *mpi = replay->mpi;
    size_t count = 0;

    for (size_t i = 0; i < mpi->thread_count; i++) {
        struct process_state *state = &replay->processes[mpi->threads[i].process];
        if (!state->thread_count++)
            state->first_thread = i;
        replay->threads[i].last_ns = MPI_NO_TIME;
    }
    for (size_t i = 0; i < mpi->process_count; i++)
        if (replay->processes[i].thread_count)
            heap[count++] = (struct turn){MPI_NO_TIME, (int32_t)i};
        else
            stop_matching(replay, (int32_t)i, false);

    while (count && !replay->failed) {
        struct turn turn = heap[0];
        struct process_state *state = &replay->processes[turn.process];
        if (!state->cursor.strands && cursor_open(&state->cursor, mpi, state->first_thread,
                                                  state->thread_count, replay->error) < 0)
            replay->failed = true;
        else if (!take_turn(replay, &turn))
            turn = heap[--count];
        sift_down(heap, count, turn);
        if (replay->operations.in_use > MOST_OPERATIONS)
            shed(replay);
    }
    for (size_t i = 0; i < mpi->process_count; i++)
        messages_abandon(replay, (int32_t)i);
}

static void release(struct replay *replay)
{
    for (size_t i = 0; replay->processes && i < replay->mpi->process_count; i++) {
        struct process_state *state = &replay->processes[i];
        cursor_close(&state->cursor);
        table_release(&state->requests);
        forecast_release(&state->forecast);
        free(state->memberships);
    }
    for (size_t i = 0; replay->threads && i < replay->mpi->thread_count; i++)
        free(replay->threads[i].states);
    collectives_release(replay);
    arena_release(&replay->arena);
}

int trace_replay(const struct job_mpi *mpi, const struct replay_visitor *visitor,
                 struct replay_totals *totals, struct error *error)
{
    struct replay replay = {.mpi = mpi, .visitor = *visitor, .error = error};

    if (mpi->thread_count) {
        struct turn *heap = arena_alloc(&replay.arena, mpi->process_count, sizeof(*heap));
        replay.processes =
            arena_alloc(&replay.arena, mpi->process_count, sizeof(*replay.processes));
        replay.threads = arena_alloc(&replay.arena, mpi->thread_count, sizeof(*replay.threads));
        if (replay.arena.failed || collectives_start(&replay) < 0)
            replay_out_of_memory(&replay);
        else
            run(&replay, heap);
        release(&replay);
    }
    if (totals)
        *totals = replay.totals;
    return replay.failed ? -1 : 0;
}
