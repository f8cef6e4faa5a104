#include "formats/otf2/events.h"

#include <inttypes.h>
#include <sys/param.h>

#include "formats/bounds.h"
#include "formats/tracing/lane.h"

/* The library's callbacks are given much that is of no use here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

/* What every one of them starts with. */
#define EVENT_PARAMETERS                                                              \
    OTF2_LocationRef location, OTF2_TimeStamp tick, uint64_t position, void *context, \
        OTF2_AttributeList *attributes

static int64_t time_of(const struct otf2_events *events, OTF2_TimeStamp tick)
{
    const struct otf2_definitions *definitions = events->definitions;
    double ticks = (double)(int64_t)(tick - definitions->first_tick);

    return builder_time(definitions->builder, ticks / (double)definitions->ticks_per_s);
}

static OTF2_CallbackCode go_on(const struct otf2_events *events)
{
    return events->definitions->builder->failed ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

static bool is_instant(const struct otf2_events *events, int32_t region)
{
    return region != MPI_NONE &&
           events->definitions->builder->job->mpi.regions[region].role == ROLE_INSTANT;
}

static OTF2_CallbackCode enter_cb(EVENT_PARAMETERS, OTF2_RegionRef id)
{
    struct otf2_events *events = context;
    int32_t region = otf2_region(events->definitions, id);

    if (is_instant(events, region))
        lane_instant(events->lane, time_of(events, tick), region, NULL);
    else
        lane_enter(events->lane, time_of(events, tick), region, NULL);
    return go_on(events);
}

static OTF2_CallbackCode leave_cb(EVENT_PARAMETERS, OTF2_RegionRef id)
{
    struct otf2_events *events = context;
    int32_t region = otf2_region(events->definitions, id);

    if (!is_instant(events, region))
        lane_leave(events->lane, time_of(events, tick), region, NULL);
    return go_on(events);
}

static struct table_key request_key(const struct otf2_events *events, uint64_t id)
{
    return (struct table_key){events->location->process->id, (int32_t)(id >> 32), (int32_t)id};
}

/* Ids are too long to keep, and EZTrace's are addresses, which it uses again and again. */
static uint32_t open_request(struct otf2_events *events, uint64_t id)
{
    if (events->requests.count == MAX_TRACE_HELD_EVENTS)
        table_release(&events->requests); /* so many will never complete */
    struct table_slot *slot = table_add(&events->requests, request_key(events, id));

    if (!slot) {
        builder_fail(events->definitions->builder, "out of memory");
        return 0;
    }
    events->last_request = events->last_request % UINT32_MAX + 1;
    slot->number = events->last_request;
    return events->last_request;
}

/* 0 for one that was not seen to start. */
static uint32_t close_request(struct otf2_events *events, uint64_t id)
{
    struct table_slot *slot = table_find(&events->requests, request_key(events, id));
    uint32_t request = slot ? (uint32_t)slot->number : 0;

    if (slot)
        table_remove(&events->requests, slot);
    return request;
}

static struct trace_event detail_of(enum trace_kind kind, uint32_t tag, uint64_t bytes,
                                    uint32_t request)
{
    return (struct trace_event){.kind = kind,
                                .peer = MPI_NONE,
                                .communicator = MPI_NONE,
                                .tag = (int32_t)tag,
                                .request = request,
                                .bytes = (int64_t)MIN(bytes, (uint64_t)1 << 48)};
}

static OTF2_CallbackCode add_addressed(struct otf2_events *events, OTF2_TimeStamp tick,
                                       OTF2_CommRef communicator, uint32_t rank,
                                       struct trace_event detail)
{
    /* EZTrace logs messages to MPI_PROC_NULL, which is below 0 in every MPI. */
    if (detail.kind != TRACE_COLLECTIVE && (int32_t)rank < 0)
        return OTF2_CALLBACK_SUCCESS;
    otf2_address(events->definitions, events->location->process, communicator, rank, &detail);
    if (detail.kind != TRACE_COLLECTIVE || detail.communicator != MPI_NONE)
        lane_detail(events->lane, time_of(events, tick), detail);
    return go_on(events);
}

static OTF2_CallbackCode add_request(struct otf2_events *events, OTF2_TimeStamp tick,
                                     enum trace_kind kind, uint32_t request)
{
    if (request)
        lane_detail(events->lane, time_of(events, tick), detail_of(kind, 0, 0, request));
    return go_on(events);
}

static OTF2_CallbackCode send_cb(EVENT_PARAMETERS, uint32_t rank, OTF2_CommRef communicator,
                                 uint32_t tag, uint64_t bytes)
{
    return add_addressed(context, tick, communicator, rank, detail_of(TRACE_SEND, tag, bytes, 0));
}

static OTF2_CallbackCode receive_cb(EVENT_PARAMETERS, uint32_t rank, OTF2_CommRef communicator,
                                    uint32_t tag, uint64_t bytes)
{
    return add_addressed(context, tick, communicator, rank,
                         detail_of(TRACE_RECEIVE, tag, bytes, 0));
}

static OTF2_CallbackCode start_send_cb(EVENT_PARAMETERS, uint32_t rank, OTF2_CommRef communicator,
                                       uint32_t tag, uint64_t bytes, uint64_t id)
{
    return add_addressed(context, tick, communicator, rank,
                         detail_of(TRACE_SEND, tag, bytes, open_request(context, id)));
}

static OTF2_CallbackCode sent_cb(EVENT_PARAMETERS, uint64_t id)
{
    return add_request(context, tick, TRACE_SENT, close_request(context, id));
}

static OTF2_CallbackCode post_cb(EVENT_PARAMETERS, uint64_t id)
{
    struct otf2_events *events = context;

    events->post_count++;
    return add_request(events, tick, TRACE_POST, open_request(events, id));
}

static OTF2_CallbackCode received_cb(EVENT_PARAMETERS, uint32_t rank, OTF2_CommRef communicator,
                                     uint32_t tag, uint64_t bytes, uint64_t id)
{
    struct otf2_events *events = context;

    events->completion_count++;
    return add_addressed(events, tick, communicator, rank,
                         detail_of(TRACE_RECEIVE, tag, bytes, close_request(events, id)));
}

static OTF2_CallbackCode cancel_cb(EVENT_PARAMETERS, uint64_t id)
{
    struct otf2_events *events = context;

    events->completion_count++;
    return add_request(events, tick, TRACE_CANCEL, close_request(events, id));
}

static OTF2_CallbackCode collective_cb(EVENT_PARAMETERS, OTF2_CollectiveOp operation,
                                       OTF2_CommRef communicator, uint32_t root,
                                       uint64_t sent_bytes, uint64_t received_bytes)
{
    /* The later ones make and free handles. */
    if (operation > OTF2_COLLECTIVE_OP_REDUCE_SCATTER_BLOCK)
        return OTF2_CALLBACK_SUCCESS;
    return add_addressed(
        context, tick, communicator, root,
        detail_of(TRACE_COLLECTIVE, 0, sent_bytes ? sent_bytes : received_bytes, 0));
}

static OTF2_CallbackCode add_one_sided(struct otf2_events *events, OTF2_TimeStamp tick,
                                       OTF2_RmaWinRef window, uint32_t rank,
                                       struct trace_event detail)
{
    const OTF2_CommRef *communicator = otf2_find(events->definitions, OTF2_DEF_WINDOW, window);
    const struct lane *lane = events->lane;

    /* Copies to and from a GPU are logged alike, but not in an MPI call. */
    if (!communicator || !lane || lane->call == MPI_NONE)
        return OTF2_CALLBACK_SUCCESS;
    return add_addressed(events, tick, *communicator, rank, detail);
}

static OTF2_CallbackCode put_cb(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank,
                                uint64_t bytes, uint64_t id)
{
    return add_one_sided(context, tick, window, rank, detail_of(TRACE_PUT, 0, bytes, 0));
}

static OTF2_CallbackCode get_cb(EVENT_PARAMETERS, OTF2_RmaWinRef window, uint32_t rank,
                                uint64_t bytes, uint64_t id)
{
    return add_one_sided(context, tick, window, rank, detail_of(TRACE_GET, 0, bytes, 0));
}

static OTF2_CallbackCode metric_cb(EVENT_PARAMETERS, OTF2_MetricRef metric, uint8_t count,
                                   const OTF2_Type *types, const OTF2_MetricValue *values)
{
    struct otf2_events *events = context;

    otf2_metrics_add(&events->metrics, events->location, time_of(events, tick), metric, count,
                     types, values);
    return go_on(events);
}

static OTF2_CallbackCode switch_cb(EVENT_PARAMETERS, OTF2_MeasurementMode mode)
{
    struct otf2_events *events = context;

    events->was_paused |= mode == OTF2_MEASUREMENT_OFF;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode program_cb(EVENT_PARAMETERS, OTF2_StringRef name, uint32_t count,
                                    const OTF2_StringRef *arguments)
{
    const struct otf2_events *events = context;
    struct job *job = events->definitions->builder->job;
    const char *text = otf2_text(events->definitions, name);

    if (!job->command && *text)
        job->command = arena_text(&job->arena, text);
    return OTF2_CALLBACK_SUCCESS;
}

void otf2_set_event_callbacks(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, enter_cb);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, leave_cb);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, send_cb);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, receive_cb);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, start_send_cb);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, sent_cb);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, post_cb);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, received_cb);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, cancel_cb);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, collective_cb);
    OTF2_EvtReaderCallbacks_SetRmaPutCallback(callbacks, put_cb);
    OTF2_EvtReaderCallbacks_SetRmaGetCallback(callbacks, get_cb);
    OTF2_EvtReaderCallbacks_SetMetricCallback(callbacks, metric_cb);
    OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(callbacks, switch_cb);
    OTF2_EvtReaderCallbacks_SetProgramBeginCallback(callbacks, program_cb);
}

void otf2_events_finish(struct otf2_events *events)
{
    struct job *job = events->definitions->builder->job;

    if (events->post_count && !events->completion_count && !job->mpi.trace_is_cut)
        job_warn(job,
                 "The trace does not say how its %" PRId64 " nonblocking receives ended, so their "
                 "messages are unmatched and their waits unknown.",
                 events->post_count);
    if (events->was_paused)
        job_warn(job,
                 "Measurement was switched off for a time; MPI calls in that time are missing, "
                 "and count as computing.");
    if (events->metrics.skipped)
        job_warn(job, "The trace's metric \"%s\" is of a kind that Sonde does not read.",
                 events->metrics.skipped);
    otf2_metrics_forget(&events->metrics);
    table_release(&events->requests);
}
/* NOLINTEND(misc-unused-parameters) */
