/* Writes a merged CLOG2 file. Each thread's records are drafted in turn, and then merged by time,
 * so that memory hardly grows with the ranks. Every process is a rank of the file's one world. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/output.h"
#include "formats/mpe/clog2.h"
#include "formats/mpe/clog2_out.h"
#include "formats/mpe/event_ids.h"
#include "formats/tracing/heap.h"
#include "formats/tracing/outline.h"

enum {
    USUAL_FIRST_INSTANT_ID = 5000,
    WINDOW_BYTES = 4096,
};

/* One thread's records. */
struct run {
    uint64_t start, next, end; /* in the drafts */
    size_t taken, filled;      /* of the window */
    char window[WINDOW_BYTES];
};

struct writer {
    const struct job_mpi *mpi;
    struct arena arena;
    struct roster roster;
    struct clog2_totals totals;
    int32_t *ids;     /* by region: its first event id, or 0 while it is unused */
    int32_t *numbers; /* by communicator: that of its first side, or MPI_NONE while it is unused */
    int32_t *selves;  /* by process: the number of its own communicator, or 0 */
    int32_t number_count;
    bool has_world; /* a communicator has taken the number 0 */

    struct scratch drafts;
    struct run *runs;
    const struct trace_thread *thread; /* in hand */
};

static int32_t id_of(struct writer *writer, int32_t region)
{
    struct clog2_totals *totals = &writer->totals;

    if (!writer->ids[region])
        writer->ids[region] = writer->mpi->regions[region].role == ROLE_INSTANT
                                  ? totals->first_instant_id + (int32_t)totals->instants++
                                  : CLOG2_FIRST_USER_ID + 2 * (int32_t)totals->states++;
    return writer->ids[region];
}

/* The process must be a member. The sides of an intercommunicator have a number each. */
static struct clog2_line line_in(struct writer *writer, int32_t index, int32_t place)
{
    const struct mpi_communicator *communicator = &writer->mpi->communicators[index];

    if (writer->numbers[index] == MPI_NONE) {
        bool is_world = !writer->has_world && roster_is_everybody(writer->mpi, communicator);
        writer->numbers[index] = is_world ? 0 : writer->number_count;
        writer->number_count += is_world ? 0 : 1 + (communicator->first_side_count > 0);
        writer->has_world |= is_world;
    }
    return (struct clog2_line){writer->numbers[index] + roster_on_second_side(communicator, place),
                               roster_rank(&writer->roster, index, place)};
}

/* A collective is known by the line that it is on. One whose members are unknown goes on the
 * process's own, where it is matched with nobody's. */
static struct clog2_line line_of_call(struct writer *writer, const struct outline_call *call)
{
    const struct trace_event *collective = outline_collective(call);
    enum mpi_role role = writer->mpi->regions[call->event.region].role;
    int32_t process = writer->thread->process;

    if (role < ROLE_BARRIER || role > ROLE_SCAN)
        return (struct clog2_line){0, process};
    int32_t place =
        collective ? roster_place(&writer->roster, collective->communicator, process) : MPI_NONE;
    if (place != MPI_NONE)
        return line_in(writer, collective->communicator, place);
    if (!writer->selves[process])
        writer->selves[process] = writer->number_count++;
    return (struct clog2_line){writer->selves[process], 0};
}

static int keep(struct writer *writer, const struct clog2_draft *draft, struct error *error)
{
    return scratch_append(&writer->drafts, draft->bytes, clog2_record_bytes(draft->bytes), error);
}

static int draft_event(struct writer *writer, struct clog2_line line, int64_t time_ns, int32_t id,
                       const char *payload, struct error *error)
{
    struct clog2_draft draft;

    clog2_draft_start(&draft, payload ? CLOG2_PAYLOAD_EVENT : CLOG2_BARE_EVENT,
                      (double)time_ns / 1e9, line, writer->thread->number);
    clog2_draft_int(&draft, id);
    clog2_draft_int(&draft, 0);
    if (payload)
        clog2_draft_bytes(&draft, payload, TRACE_PAYLOAD_BYTES);
    return keep(writer, &draft, error);
}

static int draft_message(struct writer *writer, const struct trace_event *message, int64_t time_ns,
                         struct error *error)
{
    struct clog2_line own = {0, writer->thread->process}, other = {0, message->peer};
    int32_t own_place = roster_place(&writer->roster, message->communicator, own.rank);
    int32_t other_place = roster_place(&writer->roster, message->communicator, other.rank);
    struct clog2_draft draft;

    if (own_place != MPI_NONE && other_place != MPI_NONE) {
        own = line_in(writer, message->communicator, own_place);
        other = line_in(writer, message->communicator, other_place);
    }
    clog2_draft_start(&draft, CLOG2_MESSAGE, (double)time_ns / 1e9, own, writer->thread->number);
    clog2_draft_int(&draft, message->kind == TRACE_SEND ? MPE_SEND : MPE_RECEIVE);
    clog2_draft_int(&draft, other.communicator);
    clog2_draft_int(&draft, other.rank);
    clog2_draft_int(&draft, message->tag);
    clog2_draft_int(&draft, (int32_t)MIN(message->bytes, INT32_MAX));
    return keep(writer, &draft, error);
}

static int draft_messages(struct writer *writer, const struct outline_call *call,
                          enum trace_kind kind, int64_t time_ns, struct error *error)
{
    for (size_t i = 0; i < call->detail_count; i++)
        if (call->details[i].kind == kind && call->details[i].peer >= 0 &&
            draft_message(writer, &call->details[i], time_ns, error) < 0)
            return -1;
    return 0;
}

static int draft_call_cb(void *context, const struct outline_call *call, struct error *error)
{
    struct writer *writer = context;
    const struct trace_event *event = &call->event;
    int32_t id = event->region == MPI_NONE ? 0 : id_of(writer, event->region);
    struct clog2_line line = id ? line_of_call(writer, call) : (struct clog2_line){0};

    if ((id && draft_event(writer, line, event->start_ns, id, NULL, error) < 0) ||
        draft_messages(writer, call, TRACE_SEND, event->start_ns, error) < 0 ||
        draft_messages(writer, call, TRACE_RECEIVE, event->end_ns, error) < 0)
        return -1;
    return id ? draft_event(writer, line, event->end_ns, id + 1, NULL, error) : 0;
}

static int draft_mark_cb(void *context, const struct trace_event *event, const char *payload,
                         struct error *error)
{
    struct writer *writer = context;

    return draft_event(writer, (struct clog2_line){0, writer->thread->process}, event->start_ns,
                       id_of(writer, event->region) + (event->kind == TRACE_LEAVE), payload, error);
}

static const char *colour_of(const struct mpi_region *region, size_t index)
{
    static const char *const by_role[ROLE_COUNT] = {
        [ROLE_INSTANT] = "yellow",    [ROLE_SEND] = "blue",
        [ROLE_RECEIVE] = "green",     [ROLE_SEND_RECEIVE] = "SeaGreen",
        [ROLE_START] = "SkyBlue",     [ROLE_WAIT] = "red",
        [ROLE_TEST] = "orange",       [ROLE_PROBE] = "SpringGreen",
        [ROLE_BARRIER] = "yellow",    [ROLE_ALL_TO_ALL] = "purple",
        [ROLE_ONE_TO_ALL] = "cyan",   [ROLE_ALL_TO_ONE] = "MediumPurple",
        [ROLE_SCAN] = "maroon",       [ROLE_NEIGHBOURS] = "orchid",
        [ROLE_ONE_SIDED] = "magenta", [ROLE_FILE] = "brown",
    };
    static const char *const for_states[] = {"tan", "pink", "khaki", "salmon", "plum", "wheat"};

    /* MPE's tools know colours only by name. */
    if (region->colour && region->colour[0] != '#')
        return region->colour;
    if (region->role == ROLE_STATE)
        return for_states[index % ARRAY_LENGTH(for_states)];
    return by_role[region->role] ? by_role[region->role] : "gray";
}

static void put_definition(const struct writer *writer, size_t index, struct clog2_out *out)
{
    const struct mpi_region *region = &writer->mpi->regions[index];
    bool is_state = region->role != ROLE_INSTANT;
    int32_t id = writer->ids[index];
    struct clog2_draft draft;

    clog2_draft_start(&draft, is_state ? CLOG2_STATE : CLOG2_INSTANT, 0, (struct clog2_line){0}, 0);
    if (is_state)
        clog2_draft_int(&draft, CLOG2_FIRST_USER_STATE + (id - CLOG2_FIRST_USER_ID) / 2);
    clog2_draft_int(&draft, id);
    if (is_state)
        clog2_draft_int(&draft, id + 1);
    clog2_draft_int(&draft, 0);
    clog2_draft_text(&draft, colour_of(region, index), MPE_COLOUR_BYTES);
    clog2_draft_text(&draft, region->name, MPE_NAME_BYTES);
    clog2_draft_text(&draft, region->format, MPE_FORMAT_BYTES);
    clog2_out_record(out, draft.bytes);
}

static void draft_uuid(struct clog2_draft *draft, int32_t number, const struct node *node)
{
    clog2_draft_int(draft, number);
    draft->length += sizeof(double);
    clog2_draft_text(draft, node ? node->name : NULL, CLOG2_HOST_BYTES);
}

static void put_membership(const struct writer *writer, int32_t kind, struct clog2_line line,
                           int32_t process, struct clog2_out *out)
{
    struct clog2_draft draft;

    clog2_draft_start(&draft, CLOG2_COMMUNICATOR, 0, (struct clog2_line){0, process}, 0);
    clog2_draft_int(&draft, kind);
    clog2_draft_int(&draft, line.communicator);
    clog2_draft_int(&draft, line.rank);
    clog2_draft_int(&draft, process);
    draft_uuid(&draft, line.communicator,
               kind == CLOG2_SELF ? writer->mpi->processes[process].node : NULL);
    clog2_out_record(out, draft.bytes);
}

static void put_definitions(struct writer *writer, struct clog2_out *out)
{
    const struct job_mpi *mpi = writer->mpi;

    for (int32_t i = 0; (size_t)i < mpi->process_count; i++) {
        put_membership(writer, CLOG2_WORLD, (struct clog2_line){0, i}, i, out);
        put_membership(writer, CLOG2_SELF, (struct clog2_line){writer->selves[i], 0}, i, out);
    }
    for (int32_t i = 0; (size_t)i < mpi->communicator_count; i++) {
        const struct mpi_communicator *communicator = &mpi->communicators[i];
        for (int32_t j = 0; writer->numbers[i] > 0 && (size_t)j < communicator->member_count; j++)
            if (communicator->members[j] != MPI_NONE)
                put_membership(writer, CLOG2_INTRA, line_in(writer, i, j), communicator->members[j],
                               out);
    }
    for (size_t i = 0; i < mpi->region_count; i++)
        if (writer->ids[i])
            put_definition(writer, i, out);
}

/* MPE's tools find a communicator in the table by its number. */
static void put_table(const struct writer *writer, FILE *stream)
{
    struct clog2_draft draft = {0};

    clog2_draft_int(&draft, writer->number_count);
    fwrite(draft.bytes, 1, draft.length, stream);
    for (int32_t number = 0; number < writer->number_count; number++) {
        draft = (struct clog2_draft){0};
        draft_uuid(&draft, number, NULL);
        clog2_draft_int(&draft, number);
        clog2_draft_int(&draft, 1); /* an intracommunicator */
        fwrite(draft.bytes, 1, draft.length, stream);
    }
}

/* Brings the run's next record into its window, and queues it. */
static int queue(const struct writer *writer, struct run *run, struct heap *heap,
                 struct error *error)
{
    size_t left = run->filled - run->taken;

    if (left < sizeof(struct clog2_draft) && run->next < run->end) {
        size_t more = MIN(run->end - run->next, WINDOW_BYTES - left);
        memmove(run->window, run->window + run->taken, left);
        if (scratch_read(&writer->drafts, run->next, run->window + left, more, error) < 0)
            return -1;
        run->next += more;
        run->taken = 0;
        run->filled = left += more;
    }
    if (!left)
        return 0;
    /* The bits of a time that is not negative sort as the time does. */
    const char *record = run->window + run->taken;
    uint64_t time_bits = fields_uint64(&(struct fields){.at = record, .end = record + left});
    return heap_push(heap, (struct heap_item){(int64_t)time_bits, run - writer->runs, run})
               ? 0
               : error_no_memory(error);
}

static int put_blocks(struct writer *writer, struct clog2_out *out, struct error *error)
{
    struct heap heap = {0};
    int status = 0;

    put_definitions(writer, out);
    for (size_t i = 0; status == 0 && i < writer->mpi->thread_count; i++) {
        writer->runs[i].next = writer->runs[i].start;
        status = queue(writer, &writer->runs[i], &heap, error);
    }
    while (status == 0 && heap.count) {
        struct run *run = heap_pop(&heap).value;
        clog2_out_record(out, run->window + run->taken);
        run->taken += clog2_record_bytes(run->window + run->taken);
        status = queue(writer, run, &heap, error);
    }
    clog2_out_end(out);
    free(heap.items);
    return status;
}

static int put_file(struct writer *writer, FILE *stream, struct error *error)
{
    struct clog2_out out = {0};
    bool can_seek = ftello(stream) == 0;

    /* The preamble says where the blocks end, which for a pipe takes a dry run. */
    if (!can_seek && put_blocks(writer, &out, error) < 0)
        return -1;
    writer->totals.block_bytes = out.bytes;
    clog2_out_preamble(stream, &writer->totals);
    out = (struct clog2_out){.stream = stream};
    if (put_blocks(writer, &out, error) < 0)
        return -1;
    put_table(writer, stream);
    writer->totals.block_bytes = out.bytes;
    if (can_seek && fseeko(stream, 0, SEEK_SET) == 0)
        clog2_out_preamble(stream, &writer->totals);
    return 0;
}

static int draft_threads(struct writer *writer, struct error *error)
{
    const struct job_mpi *mpi = writer->mpi;
    struct outline_visitor visitor = {draft_call_cb, draft_mark_cb, writer};

    writer->ids = arena_alloc(&writer->arena, mpi->region_count + 1, sizeof(*writer->ids));
    writer->numbers = arena_alloc(&writer->arena, mpi->communicator_count + 1, sizeof(int32_t));
    writer->selves = arena_alloc(&writer->arena, mpi->process_count, sizeof(*writer->selves));
    writer->runs = arena_alloc(&writer->arena, mpi->thread_count + 1, sizeof(*writer->runs));
    if (!writer->ids || !writer->numbers || !writer->selves || !writer->runs)
        return error_no_memory(error);
    for (size_t i = 0; i < mpi->communicator_count; i++)
        writer->numbers[i] = MPI_NONE;
    for (size_t i = 0; i < mpi->thread_count; i++) {
        writer->thread = &mpi->threads[i];
        writer->totals.threads = MAX(writer->totals.threads, (size_t)writer->thread->number + 1);
        writer->runs[i].start = scratch_length(&writer->drafts);
        if (outline_thread(mpi, writer->thread, &visitor, error) < 0)
            return -1;
        writer->runs[i].end = scratch_length(&writer->drafts);
    }
    /* MPE's converter numbers the timelines of all communicators in 32 bits. */
    if ((double)writer->number_count * (double)(mpi->process_count * writer->totals.threads) >
        INT32_MAX)
        return error_set(error, "the job has too many ranks, threads and communicators for CLOG2; "
                                "OTF2 has room for them");
    for (size_t i = 0; i < mpi->process_count; i++)
        if (!writer->selves[i])
            writer->selves[i] = writer->number_count++;
    return writer->roster.arena.failed ? error_no_memory(error) : 0;
}

int clog2_write(const struct job *job, const char *path, struct error *error)
{
    const struct job_mpi *mpi = &job->mpi;
    struct writer writer = {
        .mpi = mpi,
        .roster = {.mpi = mpi},
        .totals = {.ranks = mpi->process_count,
                   .threads = 1,
                   .first_instant_id = MAX(USUAL_FIRST_INSTANT_ID,
                                           CLOG2_FIRST_USER_ID + 2 * (int32_t)mpi->region_count)},
        .number_count = 1,
    };
    struct output output;

    /* A program that logs only its own states may have had none. */
    if (!mpi->thread_count && !(mpi->process_count && job->io.traced))
        return outline_fail_untraced(job, error);
    int status = draft_threads(&writer, error);
    if (status == 0 && (status = output_open(&output, path, error)) == 0)
        status = output_close(&output, put_file(&writer, output.stream, error), error);
    scratch_release(&writer.drafts);
    arena_release(&writer.roster.arena);
    arena_release(&writer.arena);
    return status;
}
