#include "trace/replay.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "trace/collectives.h"
#include "trace/messages.h"

enum {
    /* A process reads some events at a time, since each turn must fetch its state from memory. What
     * all of them read in one round may have to wait for a match. */
    SHORTEST_TURN = 32,
    LONGEST_TURN = 256,
    ROUND_EVENTS = 1 << 20,
    PREFETCHED_EVENTS = 16,
    /* With their calls and channels, this many operations take about 400 MB. */
    MOST_OPERATIONS = 1500000,
    /* 270 MB, and enough for a million threads. Further ones count for the state around them. */
    MOST_OPEN_STATES = 1 << 22,
    LEAST_USUAL_BACKLOG = 1 << 16,
};

#define ENDED_NS INT64_MAX

/* Whose turn it is. The leaves of a binary tree hold the time of each process's next event, and
 * node n the earlier of nodes 2n and 2n + 1. */
struct rota {
    int64_t *next_ns;
    size_t first_leaf, turn_events;
    size_t usual_backlog; /* more ends of messages wait only if something is amiss */
};

static const char *payload_of(const struct strand *strand, const struct trace_event *event)
{
    return event->payload >= 0 ? strand->block->payloads[event->payload] : NULL;
}

static struct trace_span point(int32_t process, int32_t thread, int64_t time_ns)
{
    /* A compiler clears a literal with an instruction that takes longer than all of this. */
    static const struct trace_span blank = {.count = 1, .culprit = MPI_NONE};
    struct trace_span span = blank;

    span.start_ns = span.end_ns = time_ns;
    span.thread = thread;
    span.process = process;
    return span;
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
    enum mpi_role role = replay->mpi->regions[event->region].role;
    struct call *call = pool_take(replay, pool_of_calls(replay, role), sizeof(*call));

    if (!call)
        return;
    call->holders = 1;
    call->role = role;
    call->span = point(process, strand->thread, event->start_ns);
    call->span.end_ns = event->end_ns;
    call->span.exclusive_ns = event->end_ns - event->start_ns;
    call->span.count = event->count;
    call->span.depth = (int32_t)thread->depth;
    call->span.region = event->region;
    call->span.site = event->site;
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
        if (replay->state_room + room - thread->room > MOST_OPEN_STATES) {
            replay->totals.overflowed = true;
            thread->unkept++;
            return;
        }
        replay->state_room += room - thread->room;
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

static void take_mark(struct replay *replay, int32_t process, const struct strand *strand,
                      const struct trace_event *event)
{
    struct trace_span span = point(process, strand->thread, event->start_ns);

    if (event->kind == TRACE_LEAVE && replay->threads[strand->thread].unkept) {
        replay->threads[strand->thread].unkept--;
        return;
    }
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

/* Gives the time of the process's next event. */
static int64_t take_turn(struct replay *replay, int32_t process, size_t events)
{
    struct cursor *cursor = &replay->processes[process].cursor;

    for (size_t taken = 0; !replay->failed; taken++) {
        int status = cursor_peek(cursor, replay->error);
        if (status <= 0) {
            replay->failed = status < 0;
            break;
        }
        /* Its other threads may share channels with the one that was cut. */
        if (cursor->passed_cut)
            stop_matching(replay, process, true);

        const struct trace_event *event = cursor->current->next;
        if (taken == events)
            return MIN(event->start_ns, ENDED_NS - 1);
        __builtin_prefetch(event + PREFETCHED_EVENTS);
        cursor->current->next++;
        replay->totals.events++;
        take(replay, process, cursor->current, event);
    }
    end_process(replay, process);
    return ENDED_NS;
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

static void give_turn(struct replay *replay, struct rota *rota, size_t process)
{
    struct process_state *state = &replay->processes[process];
    int64_t *next_ns = &rota->next_ns[rota->first_leaf + process];

    if (!state->cursor.strands && cursor_open(&state->cursor, replay->mpi, state->first_thread,
                                              state->thread_count, replay->error) < 0)
        replay->failed = true;
    else
        *next_ns = take_turn(replay, (int32_t)process, rota->turn_events);
    if (replay->operations[0].in_use > rota->usual_backlog && !replay->census.bits &&
        !replay->failed)
        replay->failed = census_take(&replay->census, replay->mpi, replay->error) < 0;
    if (replay->operations[0].in_use + replay->operations[1].in_use > MOST_OPERATIONS)
        shed(replay);
}

/* Gives a turn to each process below a node that has not reached the horizon. */
static void sweep(struct replay *replay, struct rota *rota, size_t node, int64_t horizon_ns)
{
    int64_t *next_ns = rota->next_ns;

    if (next_ns[node] >= horizon_ns || replay->failed)
        return;
    if (node >= rota->first_leaf) {
        give_turn(replay, rota, node - rota->first_leaf);
        return;
    }
    sweep(replay, rota, 2 * node, horizon_ns);
    sweep(replay, rota, 2 * node + 1, horizon_ns);
    next_ns[node] = MIN(next_ns[2 * node], next_ns[2 * node + 1]);
}

/* The process that is furthest behind takes a turn, and then all that it has passed. Those go in
 * order of rank, so that most messages find their other end still in the processor's cache. */
static void run_round(struct replay *replay, struct rota *rota)
{
    int64_t *next_ns = rota->next_ns;
    size_t leaf = 1;

    while (leaf < rota->first_leaf)
        leaf = 2 * leaf + (next_ns[2 * leaf + 1] < next_ns[2 * leaf]);
    give_turn(replay, rota, leaf - rota->first_leaf);
    for (size_t node = leaf / 2; node; node /= 2)
        next_ns[node] = MIN(next_ns[2 * node], next_ns[2 * node + 1]);
    if (next_ns[leaf] != ENDED_NS)
        sweep(replay, rota, 1, next_ns[leaf]);
}

static void run(struct replay *replay)
{
    const struct job_mpi *mpi = replay->mpi;
    struct rota rota = {
        .first_leaf = 1,
        .turn_events = MIN(MAX(ROUND_EVENTS / mpi->process_count, SHORTEST_TURN), LONGEST_TURN)};

    rota.usual_backlog =
        MIN(MAX(rota.turn_events * mpi->process_count, LEAST_USUAL_BACKLOG), MOST_OPERATIONS / 2);
    while (rota.first_leaf < mpi->process_count)
        rota.first_leaf *= 2;
    if (!(rota.next_ns = arena_alloc(&replay->arena, 2 * rota.first_leaf, sizeof(int64_t)))) {
        replay_out_of_memory(replay);
        return;
    }
    for (size_t node = 1; node < 2 * rota.first_leaf; node++)
        rota.next_ns[node] = ENDED_NS;
    for (size_t i = 0; i < mpi->thread_count; i++) {
        size_t process = (size_t)mpi->threads[i].process;
        if (!replay->processes[process].thread_count++)
            replay->processes[process].first_thread = i;
        replay->threads[i].last_ns = MPI_NO_TIME;
        for (size_t node = rota.first_leaf + process; node; node /= 2)
            rota.next_ns[node] = MPI_NO_TIME;
    }
    for (size_t i = 0; i < mpi->process_count; i++)
        if (!replay->processes[i].thread_count)
            stop_matching(replay, (int32_t)i, false);

    while (rota.next_ns[1] != ENDED_NS && !replay->failed)
        run_round(replay, &rota);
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
    free(replay->census.bits);
    arena_release(&replay->arena);
}

int trace_replay(const struct job_mpi *mpi, const struct replay_visitor *visitor,
                 struct replay_totals *totals, struct error *error)
{
    struct replay replay = {.mpi = mpi, .visitor = visitor, .error = error};

    for (; visitor; visitor = visitor->next)
        replay.wants_spans |= visitor->span != NULL;
    if (mpi->thread_count) {
        replay.processes =
            arena_alloc(&replay.arena, mpi->process_count, sizeof(*replay.processes));
        replay.threads = arena_alloc(&replay.arena, mpi->thread_count, sizeof(*replay.threads));
        if (replay.arena.failed || collectives_start(&replay) < 0)
            replay_out_of_memory(&replay);
        else
            run(&replay);
        release(&replay);
    }
    if (totals)
        *totals = replay.totals;
    return replay.failed ? -1 : 0;
}
