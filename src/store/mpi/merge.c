#include "store/mpi/merge.h"

#include <math.h>
#include <stdlib.h>

#include "base/units.h"
#include "store/merge_io.h"
#include "wire/fields.h"

static void release_process(struct gathered_process *process)
{
    buffer_release(&process->profile);
    buffer_release(&process->loose_rows);
    free(process->regions);
    free(process->objects.indices);
    free(process->sites.indices);
    free(process->memberships);
    free(process->threads);
}

static bool read_identity(struct merge_mpi *mpi, struct gathered_process *process)
{
    struct gathering *gathering = &mpi->gathering;
    struct bytes body, entries = block_unpack(&gathering->codec, bytes_of(&process->profile));
    struct mpi_identity *identity = &process->identity;
    uint64_t type;

    if (!mpi_next_entry(&entries, &type, &body) || type != ENTRY_IDENTITY)
        return false;
    *identity = mpi_take_identity(&body);
    if (body.failed)
        return false;
    identity->start_ns += process->offset_ns;
    identity->end_ns += process->offset_ns;

    const char **library = identity->library_is_unknown ? &mpi->unknown_library : &mpi->library;
    if (!*library)
        *library = arena_text(&gathering->arena, identity->library || !identity->library_is_unknown
                                                     ? identity->library
                                                     : "unnamed");
    identity->library = NULL;
    return true;
}

static void keep_process(struct merge_mpi *mpi, struct gathered_process *process)
{
    struct gathering *gathering = &mpi->gathering;
    struct gathered_process **kept = NULL;

    /* A part may be cut between a process's definitions and its first profile. */
    if (process->profile.length && !read_identity(mpi, process)) {
        mpi->status.lost_processes++;
    } else if (process->profile.length &&
               (!process->identity.library_is_unknown || process->region_count)) {
        kept = ARRAY_APPEND(gathering->processes, gathering->process_count);
        gathering->arena.failed |= !kept;
    }
    if (kept)
        *kept = process;
    else
        release_process(process);
}

static void end_part(struct merge_mpi *mpi)
{
    for (size_t i = 0; i < mpi->numbered_count; i++)
        if (mpi->numbered[i])
            keep_process(mpi, mpi->numbered[i]);
    free(mpi->numbered);
    mpi->numbered = NULL;
    mpi->numbered_count = 0;
    mpi->status.lost_processes += (uint32_t)mpi->part_status.lost_processes;
    mpi->part_status = (struct mpi_status){0};
}

void merge_mpi_begin_part(struct merge_mpi *mpi, const struct node *node, double offset_s)
{
    end_part(mpi);
    mpi->node = node->index;
    mpi->offset_ns = fabs(offset_s) < 1e8 ? llround(offset_s * 1e9) : 0;
}

static struct gathered_process *find_process(struct merge_mpi *mpi, uint64_t number)
{
    while (mpi->numbered_count <= number)
        if (!ARRAY_APPEND(mpi->numbered, mpi->numbered_count))
            return NULL;

    struct gathered_process **process = &mpi->numbered[number];
    if (!*process && (*process = arena_alloc(&mpi->gathering.arena, 1, sizeof(**process)))) {
        **process = (struct gathered_process){.node = mpi->node, .offset_ns = mpi->offset_ns};
        mpi->gathering.gap_allowance_bytes += GAP_BYTES_PER_PROCESS;
    }
    return *process;
}

static int add_status(struct merge_mpi *mpi, struct bytes fields)
{
    if (!fields_valid(fields))
        return MALFORMED;
    mpi->part_status = mpi_read_status(fields);
    mpi->status.traced |= mpi->part_status.traced;
    mpi->status.trace_abandoned |= mpi->part_status.trace_abandoned;
    mpi->status.trace_limited |= mpi->part_status.trace_limited;
    return 0;
}

static int add_definitions(struct gathering *gathering, struct gathered_process *process,
                           struct bytes packed)
{
    struct bytes body, entries = block_unpack(&gathering->codec, packed);

    for (uint64_t type; mpi_next_entry(&entries, &type, &body);)
        if (!gathering_define(gathering, process, type, body))
            return MALFORMED;
    return entries.failed ? MALFORMED : 0;
}

static void hold_block(struct merge_mpi *mpi, int64_t thread, int64_t number, struct bytes data)
{
    mpi->status.trace_abandoned |= mpi->short_trace.length + data.length > MPI_SHORT_TRACE_BYTES;
    if (mpi->status.trace_abandoned)
        return;
    bytes_put_signed(&mpi->short_trace, thread);
    bytes_put_signed(&mpi->short_trace, number);
    bytes_put_counted(&mpi->short_trace, data);
}

static int store_held_blocks(struct merge_mpi *mpi, struct error *error)
{
    struct bytes held = bytes_of(&mpi->short_trace);
    int status = held.failed ? error_no_memory(error) : 0;

    while (status == 0 && held.length) {
        int64_t thread = bytes_take_signed(&held), number = bytes_take_signed(&held);
        status = mpi_tables_insert_block(&mpi->gathering.tables, thread, number,
                                         bytes_take_counted(&held), error);
    }
    return status;
}

/* Blocks are copied unread: their indices are mapped, and checked, by whoever reads the record. */
static int add_block(struct merge_mpi *mpi, struct gathered_process *process, struct bytes in,
                     struct error *error)
{
    uint64_t number = bytes_take_varint(&in);
    struct bytes head = in;
    uint64_t event_count = bytes_take_varint(&head);

    if (!gathering_allows_thread(&mpi->gathering, process, number) || event_count < 1 ||
        event_count > TRACE_BLOCK_EVENTS)
        return MALFORMED;
    struct gathered_thread *thread = gathered_thread(process, number);
    if (!thread)
        return error_no_memory(error);
    thread->key = thread->key ? thread->key : ++mpi->gathering.last_thread_key;
    thread->event_count += (int64_t)event_count;
    if (mpi->part_status.traced)
        return mpi_tables_insert_block(&mpi->gathering.tables, thread->key, thread->block_count++,
                                       in, error);
    hold_block(mpi, thread->key, thread->block_count++, in);
    return 0;
}

int merge_mpi_add_frame(struct merge_mpi *mpi, const struct frame *frame, struct error *error)
{
    struct bytes in = frame->payload;

    if (frame->type == FRAME_MPI)
        return add_status(mpi, in);
    uint64_t number = bytes_take_varint(&in);
    if (in.failed ||
        !gathering_allows_gap(&mpi->gathering, mpi->numbered_count, number, sizeof(*mpi->numbered)))
        return MALFORMED;
    struct gathered_process *process = find_process(mpi, number);
    if (!process)
        return error_no_memory(error);
    if (frame->type == FRAME_MPI_TRACE)
        return add_block(mpi, process, in, error);
    if (frame->type == FRAME_MPI_DEFINITIONS)
        return add_definitions(&mpi->gathering, process, in);
    buffer_clear(&process->profile);
    buffer_append(&process->profile, in.data, in.length);
    return process->profile.failed ? error_no_memory(error) : 0;
}

static void warn_of_profile(const struct merge_mpi *mpi, struct job *job)
{
    const struct gathering *gathering = &mpi->gathering;
    double ranks = 0, missing_ranks = 0, uncounted_calls = 0;

    for (size_t i = 0; i < gathering->world_count; i++) {
        ranks += gathering->worlds[i].size;
        missing_ranks += gathering->worlds[i].size - (double)gathering->worlds[i].process_count;
    }
    for (size_t i = 0; i < gathering->process_count; i++)
        uncounted_calls += (double)gathering->processes[i]->identity.uncounted_calls;
    if (missing_ranks > 0)
        job_warn(job, "%.0f of the %.0f MPI ranks left no data; the figures are those of the rest.",
                 missing_ranks, ranks);
    else if (mpi->status.lost_processes)
        job_warn(job, "The MPI profiles of %lld processes were lost.",
                 (long long)mpi->status.lost_processes);
    if (uncounted_calls > 0)
        job_warn(job,
                 "%.0f MPI calls or regions are not in the profile: the probe had no room in "
                 "memory, or regions were too many or too deeply nested.",
                 uncounted_calls);
    if (mpi->unknown_library && gathering->process_count)
        job_warn(job, "Calls to an MPI that Sonde does not know, %s, were not measured.",
                 mpi->unknown_library);
}

/* Gives whether the trace is cut. */
static bool warn_of_trace(const struct merge_mpi *mpi, struct job *job)
{
    const struct gathering *gathering = &mpi->gathering;
    bool interrupted = false;

    for (size_t i = 0; i < gathering->process_count; i++)
        interrupted |= !gathering->processes[i]->identity.is_last;
    if (gathering->lost_calls > 0)
        job_warn(job, "The MPI trace lacks the last %.0f calls, %s; the profile includes them.",
                 gathering->lost_calls,
                 mpi->status.trace_limited ? "past --trace-limit" : "which found no room");
    else if (mpi->status.trace_limited)
        job_warn(job, "The MPI trace stops at --trace-limit; the profile goes on.");
    else if (interrupted && mpi->status.traced)
        job_warn(job, "The MPI trace stops where the recording does.");
    return gathering->lost_calls > 0 || mpi->status.trace_limited || interrupted;
}

static int store_summary(struct merge_mpi *mpi, bool trace_is_cut, struct error *error)
{
    struct gathering *gathering = &mpi->gathering;
    const char *unavailable =
        mpi->unknown_library && !gathering->world_count
            ? arena_printf(&gathering->arena, "its MPI, %s, is not one that Sonde knows",
                           mpi->unknown_library)
            : NULL;
    const struct cell cells[] = {text_cell(mpi->library), text_cell(unavailable),
                                 INTEGER_CELL(trace_is_cut)};

    return mpi_tables_insert(&gathering->tables, MPI_TABLE_SUMMARY, cells, error);
}

int merge_mpi_finish(struct merge_mpi *mpi, struct job *job, struct error *error)
{
    struct gathering *gathering = &mpi->gathering;

    end_part(mpi);
    gathering_form_worlds(gathering);
    if (gathering->arena.failed)
        return error_no_memory(error);
    warn_of_profile(mpi, job);
    if (!gathering->process_count && !mpi->unknown_library && !gathering->last_thread_key)
        return 0;
    gathering_join_states(gathering, job);
    gathering_resolve_sites(gathering, job);

    bool with_trace =
        mpi->status.traced || (gathering->last_thread_key && !mpi->status.trace_abandoned);
    if ((with_trace && store_held_blocks(mpi, error) < 0) ||
        gathering_store(gathering, with_trace, job, error) < 0 ||
        store_summary(mpi, with_trace && warn_of_trace(mpi, job), error) < 0)
        return -1;
    if (gathering->has_too_many_members)
        job_warn(job,
                 "MPI's launches and communicators have over %s members in all; the further ones "
                 "count as unknown.",
                 units_number(MPI_MAX_MEMBERS).text);
    return gathering->arena.failed ? error_no_memory(error)
                                   : mpi_tables_finish(&gathering->tables, error);
}

void merge_mpi_release(struct merge_mpi *mpi)
{
    struct gathering *gathering = &mpi->gathering;

    end_part(mpi);
    for (size_t i = 0; i < gathering->process_count; i++)
        release_process(gathering->processes[i]);
    free(gathering->processes);
    free(gathering->regions);
    free(gathering->objects);
    free(gathering->sites);
    free(gathering->communicators);
    gathering_release_keys(gathering);
    mpi_tables_release(&gathering->tables);
    block_codec_release(&gathering->codec);
    buffer_release(&gathering->key);
    buffer_release(&gathering->body);
    buffer_release(&gathering->packed);
    arena_release(&gathering->arena);
    buffer_release(&mpi->short_trace);
}
