#include "trace/messages.h"

#include "trace/collectives.h"

static void count_unmatched(struct replay *replay, bool is_send)
{
    replay->totals.unmatched_sends += is_send;
    replay->totals.unmatched_receives += !is_send;
}

static void drop(struct replay *replay, struct operation *operation)
{
    if (!operation->is_void)
        count_unmatched(replay, operation->kind == OPERATION_SEND);
    operation_resolve(replay, operation, WAIT_NONE, MPI_NONE, 0);
}

static void match(struct replay *replay, struct operation *send, struct operation *receive)
{
    struct trace_message message = {
        .send_ns = send->issue_ns,
        .receive_ns = receive->end_ns,
        .bytes = send->bytes,
        .from_thread = send->thread,
        .to_thread = receive->thread,
        .from = receive->peer,
        .to = send->peer,
        .communicator = send->communicator,
        .tag = send->tag,
    };

    replay->totals.matched++;
    replay->totals.backward += message.receive_ns < message.send_ns;
    REPLAY_VISIT(replay, message, &message);
    operation_resolve(replay, send, WAIT_LATE_RECEIVER, message.to, receive->issue_ns);
    operation_resolve(replay, receive, WAIT_LATE_SENDER, message.from, message.send_ns);
}

static bool may_be_matched(const struct replay *replay, int32_t process,
                           const struct operation *operation)
{
    bool is_send = operation->kind == OPERATION_SEND;
    struct channel channel = {is_send ? process : operation->peer,
                              is_send ? operation->peer : process, operation->communicator,
                              operation->tag};

    return !replay->census.bits ||
           census_may_have(&replay->census, is_send ? TRACE_RECEIVE : TRACE_SEND, channel);
}

/* A channel holds either sends or receives, whichever are ahead. */
static void enter_channel(struct replay *replay, int32_t process, struct operation *operation)
{
    bool is_send = operation->kind == OPERATION_SEND;

    if (operation->is_void || operation->peer < 0 || !may_be_matched(replay, process, operation)) {
        drop(replay, operation);
        return;
    }

    struct process_state *receiver = &replay->processes[is_send ? operation->peer : process];
    struct table_key key = {is_send ? process : operation->peer, operation->communicator,
                            operation->tag};
    struct table_slot *slot = receiver->abandoned ? NULL : table_add(&receiver->channels, key);
    if (!slot) {
        if (!receiver->abandoned)
            replay_out_of_memory(replay);
        drop(replay, operation);
        return;
    }

    struct operation *last = slot->item;
    if (last && last->kind != operation->kind) {
        struct operation *first = last->next;
        if (first == last)
            table_remove(&receiver->channels, slot);
        else
            last->next = first->next;
        receiver->backlog--;
        match(replay, is_send ? operation : first, is_send ? first : operation);
    } else if (replay->processes[operation->peer].ended) {
        if (!last)
            table_remove(&receiver->channels, slot);
        drop(replay, operation);
    } else {
        operation->next = last ? last->next : operation;
        if (last)
            last->next = operation;
        slot->item = operation;
        receiver->backlog++;
    }
}

static void release_known(struct replay *replay, int32_t process)
{
    struct process_state *state = &replay->processes[process];

    while (state->first && state->first->known) {
        struct operation *operation = state->first;
        state->first = operation->next;
        state->held--;
        enter_channel(replay, process, operation);
    }
}

static void learn_receive(struct operation *operation, int32_t thread,
                          const struct trace_event *event)
{
    operation->known = true;
    operation->thread = thread;
    operation->end_ns = event->end_ns;
    operation->peer = event->peer;
    operation->communicator = event->communicator;
    operation->tag = event->tag;
}

static enum fate fate_of(const struct process_state *state, size_t ordinal)
{
    return ordinal < state->forecast.fate_count ? state->forecast.fates[ordinal] : FATE_COMPLETES;
}

/* For a request whose end is not in the trace. A send has gone out all the same. */
static void learn_nothing(struct operation *operation)
{
    if (!operation->known)
        operation->is_void = operation->kind == OPERATION_RECEIVE;
    operation->known = true;
}

static void apply_forecast(const struct process_state *state, struct operation *operation)
{
    enum fate fate = fate_of(state, operation->ordinal);
    const struct foreseen *foreseen =
        fate == FATE_FORESEEN ? forecast_receive(&state->forecast, operation->ordinal) : NULL;

    if (fate == FATE_CANCELLED)
        operation->known = operation->is_void = true;
    else if (fate == FATE_UNSEEN || operation->kind == OPERATION_SEND)
        learn_nothing(operation);
    else if (foreseen)
        learn_receive(operation, foreseen->thread, &foreseen->receive);
}

static void look_ahead(struct replay *replay, struct process_state *state)
{
    state->scouted = true;
    if (!replay->failed && scout(replay->mpi, state->first_thread, state->thread_count,
                                 &state->forecast, replay->error) < 0)
        replay->failed = true;
    for (struct operation *operation = state->first; operation; operation = operation->next)
        if (!operation->known)
            apply_forecast(state, operation);
}

static void issue(struct replay *replay, int32_t process, struct operation *operation)
{
    struct process_state *state = &replay->processes[process];

    if (!state->first && operation->known) {
        enter_channel(replay, process, operation);
        return;
    }
    if (state->first)
        state->last->next = operation;
    else
        state->first = operation;
    state->last = operation;
    if (++state->held > scout_patience(state->most_open) && !state->scouted)
        look_ahead(replay, state);
    release_known(replay, process);
}

static void open_request(struct replay *replay, struct process_state *state,
                         struct operation *operation, uint32_t request)
{
    size_t ordinal = state->opened++;

    if (operation->kind != OPERATION_COLLECTIVE) {
        operation->ordinal = (uint32_t)ordinal;
        if (state->scouted)
            apply_forecast(state, operation);
    }

    bool ends = fate_of(state, ordinal) != FATE_UNSEEN;
    struct table_key key = {.first = (int32_t)request};
    struct table_slot *slot =
        ends ? table_add(&state->requests, key) : table_find(&state->requests, key);
    if (slot && slot->item) {
        learn_nothing(slot->item);
        operation_complete(replay, slot->item, NULL);
    }
    if (slot && ends) {
        slot->item = operation;
        return;
    }
    if (slot)
        table_remove(&state->requests, slot);
    else if (ends)
        replay_out_of_memory(replay);
    operation_complete(replay, operation, NULL);
}

/* The open operation that this event ends, or NULL. */
static struct operation *close_request(struct process_state *state, const struct trace_event *event)
{
    struct table_key key = {.first = (int32_t)event->request};
    struct table_slot *slot = event->request ? table_find(&state->requests, key) : NULL;
    struct operation *operation = slot ? slot->item : NULL;

    if (slot) {
        /* Counted here, so that requests which never end buy no patience. */
        if (state->requests.count > state->most_open)
            state->most_open = state->requests.count;
        table_remove(&state->requests, slot);
    }
    return operation;
}

static void begin(struct replay *replay, int32_t process, int32_t thread,
                  const struct trace_event *event, struct call *call)
{
    enum operation_kind kind = event->kind == TRACE_SEND   ? OPERATION_SEND
                               : event->kind == TRACE_POST ? OPERATION_RECEIVE
                                                           : OPERATION_COLLECTIVE;
    struct operation *operation = operation_create(replay, kind, thread, event);

    if (!operation)
        return;
    if (event->request) {
        open_request(replay, &replay->processes[process], operation, event->request);
    } else {
        operation->known = true;
        operation->end_ns = event->end_ns;
        operation_complete(replay, operation, call);
    }
    if (kind == OPERATION_COLLECTIVE)
        collectives_enter(replay, process, operation, call);
    else
        issue(replay, process, operation);
}

static void receive(struct replay *replay, int32_t process, int32_t thread,
                    const struct trace_event *event, struct call *call)
{
    struct operation *operation = close_request(&replay->processes[process], event);

    if (operation && operation->kind != OPERATION_RECEIVE) {
        learn_nothing(operation);
        operation_complete(replay, operation, NULL);
        operation = NULL;
    }

    bool posted = operation != NULL;
    if (!posted && !(operation = operation_create(replay, OPERATION_RECEIVE, thread, event)))
        return;
    if (!posted && !(call && (call->role == ROLE_RECEIVE || call->role == ROLE_SEND_RECEIVE)))
        operation->issue_ns = MPI_NO_TIME;
    learn_receive(operation, thread, event);
    operation->probe = replay->threads[thread].probe;
    replay->threads[thread].probe = NULL;
    operation_complete(replay, operation, call);
    if (posted)
        release_known(replay, process);
    else
        issue(replay, process, operation);
}

static void finish(struct replay *replay, int32_t process, const struct trace_event *event,
                   struct call *call)
{
    struct operation *operation = close_request(&replay->processes[process], event);

    if (!operation)
        return;
    if (event->kind == TRACE_CANCEL && !operation->known)
        operation->known = operation->is_void = true;
    learn_nothing(operation);
    operation_complete(replay, operation, event->kind == TRACE_CANCEL ? NULL : call);
    release_known(replay, process);
}

void messages_take(struct replay *replay, int32_t process, int32_t thread,
                   const struct trace_event *event, struct call *call)
{
    if (replay->processes[process].ended) {
        if (event->kind == TRACE_SEND || event->kind == TRACE_RECEIVE)
            count_unmatched(replay, event->kind == TRACE_SEND);
        replay->totals.partial_collectives += event->kind == TRACE_COLLECTIVE;
    } else if (event->kind == TRACE_RECEIVE) {
        receive(replay, process, thread, event, call);
    } else if (event->kind == TRACE_SEND || event->kind == TRACE_COLLECTIVE ||
               (event->kind == TRACE_POST && event->request)) {
        begin(replay, process, thread, event, call);
    } else {
        finish(replay, process, event, call);
    }
}

void messages_end_process(struct replay *replay, int32_t process, bool is_cut)
{
    struct process_state *state = &replay->processes[process];
    bool in_doubt = false;

    /* A post that is open at a cut may have taken the message that a later receive would get. */
    for (struct operation *operation = state->first; operation; operation = operation->next)
        if (operation->kind == OPERATION_RECEIVE) {
            in_doubt |= is_cut && !operation->known;
            if (in_doubt)
                operation->peer = MPI_NONE;
        }
    for (uint32_t i = 0; i < state->requests.capacity; i++)
        if (state->requests.slots[i].used) {
            learn_nothing(state->requests.slots[i].item);
            operation_complete(replay, state->requests.slots[i].item, NULL);
        }
    table_release(&state->requests);
    release_known(replay, process);
    forecast_release(&state->forecast);
    state->ended = true;
}

void messages_abandon(struct replay *replay, int32_t process)
{
    struct process_state *state = &replay->processes[process];

    for (uint32_t i = 0; i < state->channels.capacity; i++) {
        if (!state->channels.slots[i].used)
            continue;

        struct operation *last = state->channels.slots[i].item, *next = last->next;
        last->next = NULL;
        while (next) {
            struct operation *operation = next;
            next = operation->next;
            drop(replay, operation);
        }
    }
    table_release(&state->channels);
    state->backlog = 0;
    state->abandoned = true;
}
