#include "formats/tracing/outline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/buffer.h"

struct outline {
    const struct outline_visitor *visitor;
    struct error *error;
    int64_t now_ns;
    struct trace_event call;
    bool in_call;
    struct buffer details;
    int32_t *states;
    size_t depth;
    struct trace_block block;
};

static int end_call(struct outline *outline)
{
    struct outline_call call = {outline->call, (const struct trace_event *)outline->details.data,
                                outline->details.length / sizeof(struct trace_event)};

    if (!outline->in_call)
        return 0;
    if (outline->details.failed)
        return error_no_memory(outline->error);
    call.event.start_ns = MAX(call.event.start_ns, outline->now_ns);
    call.event.end_ns = outline->now_ns = MAX(call.event.end_ns, call.event.start_ns);
    int status = outline->visitor->call(outline->visitor->context, &call, outline->error);
    outline->in_call = false;
    buffer_clear(&outline->details);
    return status;
}

static int take_mark(struct outline *outline, struct trace_event event, const char *payload)
{
    if (event.kind == TRACE_ENTER) {
        int32_t *top = ARRAY_APPEND(outline->states, outline->depth);
        if (!top)
            return error_no_memory(outline->error);
        *top = event.region;
    } else if (event.kind == TRACE_LEAVE) {
        if (!outline->depth)
            return 0;
        event.region = outline->states[--outline->depth];
    }
    event.start_ns = event.end_ns = outline->now_ns = MAX(event.start_ns, outline->now_ns);
    return outline->visitor->mark(outline->visitor->context, &event, payload, outline->error);
}

static int take(struct outline *outline, const struct trace_event *event)
{
    bool is_detail = event->kind >= TRACE_SEND;

    if (!(is_detail && outline->in_call && event->start_ns == outline->call.start_ns &&
          event->end_ns == outline->call.end_ns)) {
        if (end_call(outline) < 0)
            return -1;
        if (!is_detail && event->kind != TRACE_CALL)
            return take_mark(outline, *event,
                             event->payload < 0 ? NULL : outline->block.payloads[event->payload]);
        outline->in_call = true;
        outline->call = is_detail ? (struct trace_event){event->start_ns, event->end_ns,
                                                         .region = MPI_NONE, .site = MPI_NONE}
                                  : *event;
    }
    if (is_detail)
        buffer_append(&outline->details, event, sizeof(*event));
    return 0;
}

int outline_thread(const struct job_mpi *mpi, const struct trace_thread *thread,
                   const struct outline_visitor *visitor, struct error *error)
{
    struct outline *outline = calloc(1, sizeof(*outline));
    int status = 0;

    if (!outline)
        return error_no_memory(error);
    outline->visitor = visitor;
    outline->error = error;
    for (size_t i = 0; status == 0 && i < thread->block_count; i++) {
        status = trace_read_block(mpi, thread, i, &outline->block, error);
        for (size_t j = 0; status == 0 && j < outline->block.count; j++)
            status = take(outline, &outline->block.events[j]);
    }
    if (status == 0)
        status = end_call(outline);
    while (status == 0 && outline->depth)
        status = take_mark(outline, (struct trace_event){.kind = TRACE_LEAVE}, NULL);
    buffer_release(&outline->details);
    free(outline->states);
    free(outline);
    return status;
}

const struct trace_event *outline_collective(const struct outline_call *call)
{
    for (size_t i = 0; i < call->detail_count; i++)
        if (call->details[i].kind == TRACE_COLLECTIVE)
            return &call->details[i];
    return NULL;
}

int outline_fail_untraced(const struct job *job, struct error *error)
{
    return error_set(error, "the job has %s; record one with `sonde run --trace -- COMMAND`",
                     job->mpi.process_count ? "a profile of its MPI calls, but no trace"
                                            : "no trace of MPI calls or states");
}

struct roster_entry {
    int32_t process, place;
};

static int compare_entries(const void *first, const void *second)
{
    const struct roster_entry *a = first, *b = second;

    return (a->process > b->process) - (a->process < b->process);
}

int32_t roster_place(struct roster *roster, int32_t communicator, int32_t process)
{
    if (communicator < 0 || process < 0)
        return MPI_NONE;
    const int32_t *members = roster->mpi->communicators[communicator].members;
    size_t count = roster->mpi->communicators[communicator].member_count;
    if ((size_t)process < count && members[process] == process)
        return process;

    if (!roster->sorted && !(roster->sorted = arena_alloc(
                                 &roster->arena, roster->mpi->communicator_count, sizeof(void *))))
        return MPI_NONE;
    struct roster_entry *entries = roster->sorted[communicator];
    if (!entries) {
        if (!(entries = arena_alloc(&roster->arena, count + 1, sizeof(*entries))))
            return MPI_NONE;
        for (size_t i = 0; i < count; i++)
            entries[i] = (struct roster_entry){members[i], (int32_t)i};
        qsort(entries, count, sizeof(*entries), compare_entries);
        roster->sorted[communicator] = entries;
    }
    const struct roster_entry *found = bsearch(&(struct roster_entry){.process = process}, entries,
                                               count, sizeof(*entries), compare_entries);
    return found ? found->place : MPI_NONE;
}

int32_t roster_rank(struct roster *roster, int32_t communicator, int32_t place)
{
    const struct mpi_communicator *group = &roster->mpi->communicators[communicator];

    if (!roster->ranks && !(roster->ranks = arena_alloc(
                                &roster->arena, roster->mpi->communicator_count, sizeof(void *))))
        return 0;
    int32_t *ranks = roster->ranks[communicator];
    if (!ranks) {
        if (!(ranks = arena_alloc(&roster->arena, group->member_count, sizeof(*ranks))))
            return 0;
        for (size_t i = 1; i < group->member_count; i++)
            ranks[i] = i == group->first_side_count
                           ? 0
                           : ranks[i - 1] + (group->members[i - 1] != MPI_NONE);
        roster->ranks[communicator] = ranks;
    }
    return ranks[place];
}

bool roster_is_everybody(const struct job_mpi *mpi, const struct mpi_communicator *communicator)
{
    size_t same = 0;

    while (same < communicator->member_count && communicator->members[same] == (int32_t)same)
        same++;
    return same == mpi->process_count && same == communicator->member_count &&
           !communicator->first_side_count;
}
