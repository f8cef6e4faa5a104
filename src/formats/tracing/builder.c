#include "formats/tracing/builder.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/bounds.h"
#include "formats/tracing/lane.h"
#include "formats/tracing/mpi_time.h"

static const double max_time_s = 4e9; /* leaves room for clocks that count from 1970 */
static const double max_duration_s = 366 * 86400;

struct builder_process {
    int32_t id;
    struct mpi_process process;
    UT_hash_handle hh;
};

/* Keyed by the role, as one byte, and the name. */
struct builder_region {
    int32_t index;
    UT_hash_handle hh;
};

void builder_start(struct trace_builder *builder, struct job *job, struct error *error)
{
    *builder = (struct trace_builder){
        .job = job, .error = error, .earliest_ns = INT64_MAX, .latest_ns = INT64_MIN};
    builder->tape = calloc(1, sizeof(*builder->tape));
    if (!builder->tape || job_adopt(job, builder->tape, tape_destroy) < 0)
        builder_fail(builder, "out of memory");
}

int builder_fail(struct trace_builder *builder, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!builder->failed)
        vsnprintf(builder->error->text, sizeof(builder->error->text), format, arguments);
    va_end(arguments);
    builder->failed = true;
    return -1;
}

void builder_cut(struct trace_builder *builder)
{
    builder->job->mpi.trace_is_cut = true;
    builder->job->complete = false;
}

/* These two give whether the builder may go on. */
static bool is_within(struct trace_builder *builder, size_t count, size_t limit, const char *what)
{
    if (count > limit)
        builder_fail(builder, "the trace has more than %zu %s", limit, what);
    return !builder->failed;
}

static bool has_memory(struct trace_builder *builder, bool allocated)
{
    if (!allocated)
        builder_fail(builder, "out of memory");
    return !builder->failed;
}

struct mpi_process *builder_process(struct trace_builder *builder, int32_t id)
{
    struct builder_process *entry;

    HASH_FIND(hh, builder->processes, &id, sizeof(id), entry);
    if (entry)
        return &entry->process;
    if (!is_within(builder, HASH_COUNT(builder->processes) + 1, MAX_TRACE_THREADS, "processes") ||
        !has_memory(builder, (entry = arena_alloc(&builder->arena, 1, sizeof(*entry)))))
        return NULL;
    entry->id = id;
    entry->process =
        (struct mpi_process){.rank = id, .start_ns = MPI_NO_TIME, .end_ns = MPI_NO_TIME};
    HASH_ADD(hh, builder->processes, id, sizeof(id), entry);
    return has_memory(builder, HASH_ADDED(entry)) ? &entry->process : NULL;
}

static const char *text_or_null(struct arena *arena, const char *text)
{
    return text && *text ? arena_text(arena, text) : NULL;
}

int32_t builder_region(struct trace_builder *builder, const struct mpi_region *region)
{
    struct job *job = builder->job;
    char key[MAX_TRACE_NAME_BYTES + 2];
    struct builder_region *entry;
    struct mpi_region *added;

    snprintf(key, sizeof(key), "%c%s", 'A' + region->role,
             *region->name ? region->name : "(no name)");
    HASH_FIND_STR(builder->regions, key, entry);
    if (entry)
        return entry->index;
    if (!is_within(builder, job->mpi.region_count + 1, MAX_TRACE_DEFINITIONS, "kinds of state") ||
        !has_memory(builder, (entry = arena_alloc(&builder->arena, 1, sizeof(*entry)))) ||
        !has_memory(builder, (added = ARRAY_APPEND(job->mpi.regions, job->mpi.region_count))))
        return MPI_NONE;
    const char *kept = arena_text(&job->arena, key);
    if (!has_memory(builder, *kept))
        return MPI_NONE;
    *added = (struct mpi_region){.name = kept + 1,
                                 .role = region->role,
                                 .colour = text_or_null(&job->arena, region->colour),
                                 .format = text_or_null(&job->arena, region->format)};
    entry->index = (int32_t)job->mpi.region_count - 1;
    HASH_ADD_KEYPTR(hh, builder->regions, kept, strlen(kept), entry);
    return has_memory(builder, HASH_ADDED(entry)) ? entry->index : MPI_NONE;
}

/* Gives the members, for the caller to fill in, or NULL. */
static int32_t *add_communicator(struct trace_builder *builder, size_t size, size_t first_side)
{
    struct job_mpi *mpi = &builder->job->mpi;
    struct mpi_communicator *added;
    int32_t *members;

    builder->member_count += size;
    if (!is_within(builder, builder->member_count, MAX_TRACE_MEMBERS, "members of communicators") ||
        !has_memory(builder,
                    (members = arena_alloc(&builder->job->arena, size + 1, sizeof(*members)))) ||
        !has_memory(builder, (added = ARRAY_APPEND(mpi->communicators, mpi->communicator_count))))
        return NULL;
    *added = (struct mpi_communicator){members, size, first_side};
    return members;
}

int32_t builder_communicator(struct trace_builder *builder, const struct mpi_communicator *given)
{
    int32_t *members = add_communicator(builder, given->member_count, given->first_side_count);

    for (size_t i = 0; members && i < given->member_count; i++)
        members[i] = given->members[i];
    return members ? (int32_t)builder->job->mpi.communicator_count - 1 : MPI_NONE;
}

int32_t builder_world(struct trace_builder *builder, size_t size)
{
    int32_t *members = add_communicator(builder, size, 0);

    for (size_t i = 0; members && i < size; i++)
        members[i] = (int32_t)i;
    return members ? (int32_t)builder->job->mpi.communicator_count - 1 : MPI_NONE;
}

struct lane *builder_lane(struct trace_builder *builder, int32_t id, int32_t thread)
{
    uint64_t key = (uint64_t)(uint32_t)id << 32 | (uint32_t)thread;
    struct lane *lane = builder->recent_lane;

    if (!lane || lane->key != key)
        HASH_FIND(hh, builder->lanes, &key, sizeof(key), lane);
    if (lane)
        return builder->recent_lane = lane;
    if (!builder_process(builder, id) ||
        !is_within(builder, HASH_COUNT(builder->lanes) + 1, MAX_TRACE_THREADS, "threads") ||
        !has_memory(builder, (lane = arena_alloc(&builder->arena, 1, sizeof(*lane)))))
        return NULL;
    *lane = (struct lane){.key = key, .builder = builder, .now_ns = INT64_MIN, .call = MPI_NONE};
    HASH_ADD(hh, builder->lanes, key, sizeof(key), lane);
    return has_memory(builder, HASH_ADDED(lane)) ? lane : NULL;
}

int64_t builder_time(struct trace_builder *builder, double time_s)
{
    if (fabs(time_s) < max_time_s)
        return llround(time_s * 1e9);
    builder_fail(builder, "the trace is damaged: an event has the time %g s", time_s);
    return 0;
}

static int compare_processes(const struct builder_process *a, const struct builder_process *b)
{
    return (a->id > b->id) - (a->id < b->id);
}

static int compare_lanes(const struct lane *a, const struct lane *b)
{
    return (a->key > b->key) - (a->key < b->key);
}

static void hand_over_processes(struct trace_builder *builder)
{
    struct job_mpi *mpi = &builder->job->mpi;
    struct tape *tape = builder->tape;

    HASH_SORT(builder->processes, compare_processes);
    for (struct builder_process *entry = builder->processes; entry; entry = entry->hh.next) {
        struct mpi_process *process = ARRAY_APPEND(mpi->processes, mpi->process_count);
        int32_t *id = ARRAY_APPEND(tape->ids, tape->id_count);
        if (!has_memory(builder, process && id))
            return;
        *id = entry->id;
        *process = entry->process;
        process->finalized = !mpi->trace_is_cut;
    }
    for (size_t i = 0; i < mpi->communicator_count; i++) {
        int32_t *members = (int32_t *)mpi->communicators[i].members;
        for (size_t j = 0; j < mpi->communicators[i].member_count; j++)
            members[j] = tape_process(tape, members[j]);
    }
}

static void hand_over_threads(struct trace_builder *builder)
{
    struct job_mpi *mpi = &builder->job->mpi;
    struct tape *tape = builder->tape;

    HASH_SORT(builder->lanes, compare_lanes);
    for (struct lane *lane = builder->lanes; lane && !builder->failed; lane = lane->hh.next) {
        lane_end(lane);
        if (!lane->track.event_count)
            continue;
        struct trace_thread *thread = ARRAY_APPEND(mpi->threads, mpi->thread_count);
        struct tape_track *track = ARRAY_APPEND(tape->tracks, tape->track_count);
        if (!thread || !track) {
            has_memory(builder, false);
            return;
        }
        *track = lane->track;
        lane->track = (struct tape_track){0};
        *thread = (struct trace_thread){.process = tape_process(tape, (int32_t)(lane->key >> 32)),
                                        .number = (int32_t)(uint32_t)lane->key,
                                        .block_count = track->block_count,
                                        .event_count = track->event_count,
                                        .source_key = tape->track_count - 1};
    }
    mpi->read_block = tape_read_block;
    mpi->source = tape;
}

static void warn_of_mistakes(const struct trace_builder *builder)
{
    static const char *const sentences[MISTAKE_COUNT] = {
        [MISTAKE_NOT_ENTERED] = "\"%s\" ends without having begun; such ends were left out (%s).",
        [MISTAKE_NOT_LEFT] = "\"%s\" begins and never ends, so its time is not known (%s).",
        [MISTAKE_OVERLAP] = "\"%s\" was still open when a state around it ended, and was split "
                            "there, since states must nest (%s).",
        [MISTAKE_ONE_ID] = "\"%s\" has one event id for both its ends; the events were taken to "
                           "begin and end it in turn (%s).",
        [MISTAKE_TOO_DEEP] = "States are nested too deeply at \"%s\", so all that were open "
                             "were ended there (%s).",
        [MISTAKE_INSIDE_CALL] = "\"%s\" was logged inside an MPI call, and counts as part of that "
                                "call (%s).",
    };
    struct job *job = builder->job;

    for (size_t i = 0; i < MISTAKE_COUNT; i++) {
        int64_t count = builder->mistakes[i].count;
        char cases[64];
        snprintf(cases, sizeof(cases), "%" PRId64 " such case%s in all", count,
                 count == 1 ? "" : "s");
        if (count)
            job_warn(job, sentences[i], job->mpi.regions[builder->mistakes[i].region].name, cases);
    }
    if (builder->backward_steps)
        job_warn(job,
                 "A thread's clock steps back, by up to %.3g s; the %" PRId64
                 " events that it affects were given the time of the one before.",
                 (double)builder->longest_step_ns / 1e9, builder->backward_steps);
}

static void set_times(struct trace_builder *builder)
{
    struct job *job = builder->job;
    int64_t earliest_ns = builder->earliest_ns;

    if (earliest_ns < 0 || (double)earliest_ns / 1e9 > max_duration_s)
        job->mpi.offset_ns = -earliest_ns;
    job->duration_s = (double)(builder->latest_ns + job->mpi.offset_ns) / 1e9;
    if (job->duration_s > max_duration_s)
        builder_fail(builder, "the trace is damaged: its events span more than a year");
}

int builder_finish(struct trace_builder *builder, int status)
{
    struct job *job = builder->job;

    builder->failed |= status < 0;
    if (!builder->failed)
        hand_over_processes(builder);
    if (!builder->failed)
        hand_over_threads(builder);
    if (!job->mpi.thread_count)
        builder_fail(builder, job->mpi.trace_is_cut
                                  ? "the trace is cut short before its first event"
                                  : "the trace holds no calls, states or events");
    if (!builder->failed) {
        warn_of_mistakes(builder);
        set_times(builder);
    }
    for (struct lane *lane = builder->lanes; lane; lane = lane->hh.next)
        lane_release(lane);
    HASH_CLEAR(hh, builder->lanes);
    HASH_CLEAR(hh, builder->regions);
    HASH_CLEAR(hh, builder->processes);
    arena_release(&builder->arena);
    return builder->failed ? -1 : mpi_time_add_series(job, builder->error);
}
