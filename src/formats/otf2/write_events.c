#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/array.h"
#include "formats/otf2/writer.h"
#include "trace/table.h"

struct event_writer {
    const struct job_mpi *mpi;
    struct roster roster;
    OTF2_EvtWriter *out;
    OTF2_AttributeList *attributes;
    int32_t process;
    int64_t end_ns;
    bool has_window;
    int8_t *operations;       /* by region */
    struct table collectives; /* the open nonblocking ones, by process and request */
    struct collective *spare;
    struct arena arena;
};

struct collective {
    OTF2_CollectiveOp operation;
    OTF2_CommRef communicator;
    uint32_t root;
    uint64_t bytes;
    struct collective *next_spare;
};

/* By OTF2_CollectiveOp. */
static const char *const operation_names[] = {
    "Barrier",
    "Bcast",
    "Gather",
    "Gatherv",
    "Scatter",
    "Scatterv",
    "Allgather",
    "Allgatherv",
    "Alltoall",
    "Alltoallv",
    "Alltoallw",
    "Allreduce",
    "Reduce",
    "Reduce_scatter",
    "Scan",
    "Exscan",
    "Reduce_scatter_block",
};

/* -1 for a call that OTF2 has no operation for, such as a neighbourhood collective. */
static int8_t operation_of(const struct mpi_region *region)
{
    if (!mpi_region_is_call(region))
        return -1;
    const char *name = region->name + strlen("MPI_");
    for (size_t i = 0; i < ARRAY_LENGTH(operation_names); i++)
        if (strcasecmp(name + (*name == 'I'), operation_names[i]) == 0)
            return (int8_t)i;
    return -1;
}

struct address {
    OTF2_CommRef communicator;
    uint32_t rank;
};

static struct address address_of(struct event_writer *writer, const struct trace_event *detail)
{
    int32_t place = roster_place(&writer->roster, detail->communicator, detail->peer);

    if (place == MPI_NONE)
        return (struct address){otf2_everybody(writer->mpi), (uint32_t)detail->peer};
    return (struct address){(OTF2_CommRef)detail->communicator,
                            (uint32_t)roster_rank(&writer->roster, detail->communicator, place)};
}

static uint32_t root_of(struct event_writer *writer, const struct trace_event *detail)
{
    const struct mpi_communicator *communicator = &writer->mpi->communicators[detail->communicator];
    int32_t root = roster_place(&writer->roster, detail->communicator, detail->peer);
    int32_t own = roster_place(&writer->roster, detail->communicator, writer->process);

    if (root == MPI_NONE)
        return OTF2_COLLECTIVE_ROOT_NONE;
    if (communicator->first_side_count &&
        roster_on_second_side(communicator, root) == roster_on_second_side(communicator, own))
        return root == own ? OTF2_COLLECTIVE_ROOT_SELF : OTF2_COLLECTIVE_ROOT_THIS_GROUP;
    return (uint32_t)roster_rank(&writer->roster, detail->communicator, root);
}

static void start_collective(struct event_writer *writer, struct collective collective,
                             uint32_t request, uint64_t tick)
{
    struct table_slot *slot = table_add(
        &writer->collectives, (struct table_key){writer->process, .second = (int32_t)request});

    if (slot && !slot->item && (slot->item = writer->spare))
        writer->spare = writer->spare->next_spare;
    if (!slot ||
        (!slot->item && !(slot->item = arena_alloc(&writer->arena, 1, sizeof(collective))))) {
        writer->arena.failed = true;
        return;
    }
    *(struct collective *)slot->item = collective;
    OTF2_EvtWriter_NonBlockingCollectiveRequest(writer->out, NULL, tick, request);
}

static void join_collective(struct event_writer *writer, uint32_t request, uint64_t tick)
{
    struct table_slot *slot = table_find(
        &writer->collectives, (struct table_key){writer->process, .second = (int32_t)request});
    struct collective *done = slot ? slot->item : NULL;

    if (!done)
        return;
    OTF2_EvtWriter_NonBlockingCollectiveComplete(writer->out, NULL, tick, done->operation,
                                                 done->communicator, done->root, done->bytes, 0,
                                                 request);
    table_remove(&writer->collectives, slot);
    done->next_spare = writer->spare;
    writer->spare = done;
}

static void put_transfer(struct event_writer *writer, const struct trace_event *detail,
                         uint64_t tick)
{
    struct address to = address_of(writer, detail);
    uint64_t bytes = (uint64_t)MAX(detail->bytes, 0);
    uint32_t tag = (uint32_t)detail->tag, request = detail->request;

    if (detail->kind == TRACE_SEND && request)
        OTF2_EvtWriter_MpiIsend(writer->out, NULL, tick, to.rank, to.communicator, tag, bytes,
                                request);
    else if (detail->kind == TRACE_SEND)
        OTF2_EvtWriter_MpiSend(writer->out, NULL, tick, to.rank, to.communicator, tag, bytes);
    else if (detail->kind == TRACE_RECEIVE && request)
        OTF2_EvtWriter_MpiIrecv(writer->out, NULL, tick, to.rank, to.communicator, tag, bytes,
                                request);
    else if (detail->kind == TRACE_RECEIVE)
        OTF2_EvtWriter_MpiRecv(writer->out, NULL, tick, to.rank, to.communicator, tag, bytes);
    else if (detail->kind == TRACE_PUT)
        OTF2_EvtWriter_RmaPut(writer->out, NULL, tick, 0, (uint32_t)detail->peer, bytes, 0);
    else
        OTF2_EvtWriter_RmaGet(writer->out, NULL, tick, 0, (uint32_t)detail->peer, bytes, 0);
    writer->has_window |= detail->kind >= TRACE_PUT;
}

static void put_details(struct event_writer *writer, const struct outline_call *call,
                        bool completions)
{
    uint64_t tick = (uint64_t)(completions ? call->event.end_ns : call->event.start_ns);

    for (size_t i = 0; i < call->detail_count; i++) {
        const struct trace_event *detail = &call->details[i];
        if (outline_is_completion(detail) != completions || detail->kind == TRACE_COLLECTIVE)
            continue;
        if (detail->kind == TRACE_SENT)
            OTF2_EvtWriter_MpiIsendComplete(writer->out, NULL, tick, detail->request);
        else if (detail->kind == TRACE_POST)
            OTF2_EvtWriter_MpiIrecvRequest(writer->out, NULL, tick, detail->request);
        else if (detail->kind == TRACE_CANCEL)
            OTF2_EvtWriter_MpiRequestCancelled(writer->out, NULL, tick, detail->request);
        else if (detail->kind == TRACE_JOINED)
            join_collective(writer, detail->request, tick);
        else if (detail->peer >= 0)
            put_transfer(writer, detail, tick);
    }
}

static void put_enter(struct event_writer *writer, const struct trace_event *event)
{
    if (event->site >= 0 && writer->mpi->sites[event->site].file)
        OTF2_AttributeList_AddSourceCodeLocationRef(writer->attributes, OTF2_SITE_ATTRIBUTE,
                                                    (OTF2_SourceCodeLocationRef)event->site);
    OTF2_EvtWriter_Enter(writer->out, writer->attributes, (uint64_t)event->start_ns,
                         (OTF2_RegionRef)event->region);
}

static void put_leave(struct event_writer *writer, const struct trace_event *event)
{
    OTF2_EvtWriter_Leave(writer->out, NULL, (uint64_t)event->end_ns, (OTF2_RegionRef)event->region);
}

static int put_call_cb(void *context, const struct outline_call *call, struct error *error)
{
    struct event_writer *writer = context;
    const struct trace_event *event = &call->event, *detail = outline_collective(call);
    struct collective collective = {0};

    if (event->region == MPI_NONE || writer->operations[event->region] < 0 ||
        (detail && detail->communicator < 0))
        detail = NULL;
    if (event->region != MPI_NONE)
        put_enter(writer, event);
    if (detail)
        collective =
            (struct collective){(OTF2_CollectiveOp)writer->operations[event->region],
                                (OTF2_CommRef)detail->communicator, root_of(writer, detail),
                                .bytes = (uint64_t)MAX(detail->bytes, 0)};
    if (detail && detail->request)
        start_collective(writer, collective, detail->request, (uint64_t)event->start_ns);
    else if (detail)
        OTF2_EvtWriter_MpiCollectiveBegin(writer->out, NULL, (uint64_t)event->start_ns);
    put_details(writer, call, false);
    put_details(writer, call, true);
    if (detail && !detail->request)
        OTF2_EvtWriter_MpiCollectiveEnd(writer->out, NULL, (uint64_t)event->end_ns,
                                        collective.operation, collective.communicator,
                                        collective.root, collective.bytes, 0);
    if (event->region != MPI_NONE)
        put_leave(writer, event);
    writer->end_ns = MAX(writer->end_ns, event->end_ns);
    return writer->arena.failed || writer->roster.arena.failed ? error_no_memory(error) : 0;
}

static int put_mark_cb(void *context, const struct trace_event *event, const char *payload,
                       struct error *error)
{
    struct event_writer *writer = context;

    (void)payload, (void)error;
    if (event->kind != TRACE_LEAVE)
        put_enter(writer, event);
    if (event->kind != TRACE_ENTER)
        put_leave(writer, event);
    writer->end_ns = MAX(writer->end_ns, event->end_ns);
    return 0;
}

static int put_location(struct otf2_writer *archive, struct event_writer *writer, size_t location,
                        struct error *error)
{
    const struct job_mpi *mpi = writer->mpi;
    struct outline_visitor visitor = {put_call_cb, put_mark_cb, writer};
    int status = 0;

    if (!(writer->out = OTF2_Archive_GetEvtWriter(archive->archive, location)))
        return error_set(error, "libotf2 cannot start a thread's file");
    if (location < mpi->thread_count) {
        writer->process = mpi->threads[location].process;
        status = outline_thread(mpi, &mpi->threads[location], &visitor, error);
    }
    OTF2_EvtWriter_GetNumberOfEvents(writer->out, &archive->event_counts[location]);
    if (OTF2_Archive_CloseEvtWriter(archive->archive, writer->out) != OTF2_SUCCESS)
        return error_set(error, "libotf2 cannot write a thread's file");
    /* Readers expect a file of local definitions, even if it has none. */
    OTF2_Archive_CloseDefWriter(archive->archive,
                                OTF2_Archive_GetDefWriter(archive->archive, location));
    return status;
}

int otf2_write_events(struct otf2_writer *archive, struct error *error)
{
    const struct job_mpi *mpi = &archive->job->mpi;
    struct event_writer writer = {
        .mpi = mpi, .roster.mpi = mpi, .attributes = OTF2_AttributeList_New()};

    writer.operations = arena_alloc(&writer.arena, mpi->region_count + 1, sizeof(int8_t));
    int status = !writer.arena.failed && writer.attributes ? 0 : error_no_memory(error);

    for (size_t i = 0; status == 0 && i < mpi->region_count; i++)
        writer.operations[i] = operation_of(&mpi->regions[i]);
    OTF2_Archive_OpenEvtFiles(archive->archive);
    OTF2_Archive_OpenDefFiles(archive->archive);
    for (size_t i = 0; status == 0 && i < archive->location_count; i++)
        status = put_location(archive, &writer, i, error);
    OTF2_Archive_CloseDefFiles(archive->archive);
    OTF2_Archive_CloseEvtFiles(archive->archive);
    archive->end_ns = writer.end_ns;
    archive->has_window = writer.has_window;
    OTF2_AttributeList_Delete(writer.attributes);
    table_release(&writer.collectives);
    arena_release(&writer.roster.arena);
    arena_release(&writer.arena);
    return status;
}
