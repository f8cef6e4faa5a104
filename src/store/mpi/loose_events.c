#include "store/mpi/loose_events.h"

#include <stdlib.h>
#include <sys/param.h>

#include "store/mpi/trace_codec.h"

enum {
    MAX_DEPTH = 1024 /* as of a state that is begun in a loop and never ended */
};

struct open_state {
    int32_t region, site; /* the process's own */
    bool is_loose;
    int64_t start_ns, nested_ns;
};

struct rewriter {
    struct gathering *gathering;
    struct gathered_process *process;
    struct arena arena;
    struct trace_maps maps;   /* which change nothing */
    struct mpi_calls *totals; /* by region */
    sqlite3_stmt *select_block;
    int64_t misplaced_ends;

    /* Of the thread in hand. */
    struct gathered_thread written;
    struct open_state open[MAX_DEPTH];
    size_t depth;
    struct trace_block block;
    struct trace_encoder encoder;
    struct buffer out;
    int status;
    struct error *error;
};

bool loose_events_hold(struct gathered_process *process, struct mpi_calls *calls)
{
    const struct gathered_region *region =
        (size_t)calls->region < process->region_count ? &process->regions[calls->region] : NULL;

    if (!region || !region->is_instant)
        return false;
    if (!region->follows_opener)
        calls->time_ns = calls->nested_ns = 0;
    if (region->opens && region->closes)
        calls->count /= 2;
    if (region->closes)
        buffer_append(&process->loose_rows, calls, sizeof(*calls));
    return region->opens || region->closes;
}

static void write_block(struct rewriter *rewriter)
{
    struct gathering *gathering = rewriter->gathering;

    buffer_clear(&rewriter->out);
    trace_encoder_put(&rewriter->encoder, &gathering->codec, &rewriter->out);
    if (rewriter->status == 0)
        rewriter->status = rewriter->out.failed
                               ? error_no_memory(rewriter->error)
                               : mpi_tables_insert_block(&gathering->tables, rewriter->written.key,
                                                         rewriter->written.block_count++,
                                                         bytes_of(&rewriter->out), rewriter->error);
}

static void put(struct rewriter *rewriter, const struct trace_event *event, const char *payload)
{
    if (trace_encoder_full(&rewriter->encoder))
        write_block(rewriter);
    trace_encoder_add(&rewriter->encoder, event, payload);
    rewriter->written.event_count++;
}

static void count_innermost(struct rewriter *rewriter, int64_t end_ns)
{
    const struct open_state *state = &rewriter->open[--rewriter->depth];
    struct mpi_calls *total = &rewriter->totals[state->region];
    int64_t time_ns = MAX(end_ns - state->start_ns, 0);

    if (rewriter->depth)
        rewriter->open[rewriter->depth - 1].nested_ns += time_ns;
    if (!state->is_loose)
        return;
    total->region = state->region;
    total->site = !total->count || total->site == state->site ? state->site : MPI_NONE;
    total->count++;
    total->time_ns += time_ns;
    total->nested_ns += MIN(state->nested_ns, time_ns);
}

/* The depth at which the innermost state of the same region is, from 1, or 0. */
static size_t depth_of(const struct rewriter *rewriter, int32_t region)
{
    const struct gathered_region *regions = rewriter->process->regions;
    size_t depth = rewriter->depth;

    while (depth && regions[rewriter->open[depth - 1].region].region != regions[region].region)
        depth--;
    return depth;
}

static void enter(struct rewriter *rewriter, struct trace_event event, const char *payload)
{
    if (rewriter->depth == MAX_DEPTH) {
        rewriter->misplaced_ends++;
        return;
    }
    rewriter->open[rewriter->depth++] =
        (struct open_state){event.region, event.site, event.kind != TRACE_ENTER, event.start_ns, 0};
    event.kind = TRACE_ENTER;
    put(rewriter, &event, payload);
}

/* As the probe does, it first leaves the states that are still open inside. */
static void leave(struct rewriter *rewriter, struct trace_event event, const char *payload)
{
    size_t depth = depth_of(rewriter, event.region);

    rewriter->misplaced_ends += !depth || depth != rewriter->depth;
    event.kind = TRACE_LEAVE;
    while (depth && rewriter->depth >= depth) {
        event.region = rewriter->open[rewriter->depth - 1].region;
        event.site = rewriter->open[rewriter->depth - 1].site;
        put(rewriter, &event, rewriter->depth == depth ? payload : NULL);
        count_innermost(rewriter, event.start_ns);
    }
}

static void take(struct rewriter *rewriter, const struct trace_event *event)
{
    bool has_region = event->kind <= TRACE_INSTANT;
    const char *payload =
        has_region && event->payload >= 0 ? rewriter->block.payloads[event->payload] : NULL;
    const struct gathered_region *loose =
        event->kind == TRACE_INSTANT ? &rewriter->process->regions[event->region] : NULL;

    if (event->kind == TRACE_CALL && rewriter->depth)
        rewriter->open[rewriter->depth - 1].nested_ns += event->end_ns - event->start_ns;
    if (event->kind == TRACE_LEAVE ||
        (loose && loose->closes && (!loose->opens || depth_of(rewriter, event->region))))
        leave(rewriter, *event, payload);
    else if (event->kind == TRACE_ENTER || (loose && loose->opens))
        enter(rewriter, *event, payload);
    else
        put(rewriter, event, payload);
}

static int drop_blocks(struct database *database, int64_t key, struct error *error)
{
    sqlite3_stmt *statement = database_prepare(
        database, error, "DELETE FROM mpi_blocks WHERE thread = %lld", (long long)key);
    int status = statement ? database_execute(database, statement, error) : -1;

    sqlite3_finalize(statement);
    return status;
}

/* Gives 0, -1, or ROW_DAMAGED for a thread that now ends before its damage. */
static int rewrite_thread(struct rewriter *rewriter, struct gathered_thread *thread)
{
    struct gathering *gathering = rewriter->gathering;
    struct database *database = gathering->tables.database;
    int status = 0;

    rewriter->written = (struct gathered_thread){.key = ++gathering->last_thread_key,
                                                 .lost_calls = thread->lost_calls};
    for (int64_t number = 0; status == 0 && number < thread->block_count; number++) {
        struct bytes data;
        status = mpi_tables_read_block(database, &rewriter->select_block, thread->key, number,
                                       &data, rewriter->error);
        if (status == 0 &&
            trace_decode(&gathering->codec, data, &rewriter->maps, &rewriter->block) < 0)
            status = ROW_DAMAGED;
        sqlite3_reset(rewriter->select_block);
        for (size_t i = 0; status == 0 && i < rewriter->block.count; i++)
            take(rewriter, &rewriter->block.events[i]);
    }
    int64_t end_ns = rewriter->process->identity.end_ns - rewriter->process->offset_ns;
    while (rewriter->depth)
        count_innermost(rewriter, MAX(end_ns, rewriter->encoder.end_ns));
    if (rewriter->encoder.count)
        write_block(rewriter);
    trace_encoder_release(&rewriter->encoder);
    rewriter->encoder = (struct trace_encoder){0};
    if (status < 0 || rewriter->status < 0 ||
        drop_blocks(database, thread->key, rewriter->error) < 0)
        return -1;
    *thread = rewriter->written;
    return status;
}

static struct index_list count_up(struct arena *arena, size_t count)
{
    struct index_list list = index_list_create(arena, count);

    for (size_t i = 0; i < list.count; i++)
        list.indices[i] = (int32_t)i;
    return list;
}

/* Gives 1 if the trace is whole, 0 if not, or -1. */
static int rewrite(struct rewriter *rewriter)
{
    struct gathered_process *process = rewriter->process;
    struct arena *arena = &rewriter->arena;
    bool is_whole = true;

    rewriter->maps = (struct trace_maps){
        .regions = count_up(arena, process->region_count),
        .sites = count_up(arena, process->sites.count),
        .communicators = count_up(arena, process->membership_count),
        .peers = count_up(arena, process->world == MPI_NONE
                                     ? 0
                                     : (size_t)rewriter->gathering->worlds[process->world].size)};
    rewriter->totals = arena_alloc(arena, process->region_count, sizeof(*rewriter->totals));
    if (arena->failed)
        return error_no_memory(rewriter->error);
    for (size_t i = 0; i < process->thread_count; i++) {
        struct gathered_thread *thread = &process->threads[i];
        int status = thread->block_count ? rewrite_thread(rewriter, thread) : 0;
        if (status < 0)
            return -1;
        is_whole &= status == 0 && !thread->lost_calls;
    }
    if (is_whole)
        buffer_clear(&process->loose_rows);
    for (size_t i = 0; is_whole && i < process->region_count; i++)
        if (rewriter->totals[i].count)
            buffer_append(&process->loose_rows, &rewriter->totals[i], sizeof(*rewriter->totals));
    return is_whole;
}

int loose_events_settle(struct gathering *gathering, struct gathered_process *process,
                        bool with_trace, struct job *job, struct error *error)
{
    bool has_any = false, are_all_timed = true;
    int is_whole = 0;

    for (size_t i = 0; i < process->region_count; i++) {
        has_any |= process->regions[i].opens || process->regions[i].closes;
        are_all_timed &= !process->regions[i].closes || process->regions[i].follows_opener;
    }
    if (!has_any)
        return 0;
    if (with_trace) {
        struct rewriter *rewriter = calloc(1, sizeof(*rewriter));
        if (!rewriter)
            return error_no_memory(error);
        rewriter->gathering = gathering;
        rewriter->process = process;
        rewriter->error = error;
        is_whole = rewrite(rewriter);
        if (rewriter->misplaced_ends)
            job_warn(job, "Some MPE states end without having begun, or do not nest; a state ends "
                          "with the one around it.");
        sqlite3_finalize(rewriter->select_block);
        buffer_release(&rewriter->out);
        arena_release(&rewriter->arena);
        free(rewriter);
    }
    if (is_whole == 0)
        job_warn(job,
                 "Some ranks log MPE states that only others describe, so %s; describe them on "
                 "every rank, or keep a whole trace.",
                 are_all_timed ? "their exclusive times include the states inside them"
                               : "not all of their time is counted");
    return is_whole < 0 ? -1 : process->loose_rows.failed ? error_no_memory(error) : 0;
}
