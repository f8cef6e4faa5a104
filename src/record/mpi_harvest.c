#include "record/mpi_harvest.h"

#include <math.h>
#include <stdlib.h>

#include "record/heat.h"
#include "record/mpi_definitions.h"
#include "record/profile_pace.h"

_Static_assert((int)IO_MAX_HEAT_BINS <= (int)MPI_MAX_HEAT_BINS, "a part can hold the heat");

struct mpi_watch {
    struct mpi_harvest *harvest;
    struct probe_mpi_reader *reader;
    const struct probe_mpi_definitions *known;
    struct mpi_log *log;
    struct mpi_definitions definitions;
    struct probe_mpi_identity identity;
    int32_t pid;
    int64_t started_ns;

    struct profile_pace pace;
    bool has_profile;
    int64_t calls; /* in the profile that was last read */
    double inside_s, polled_s;
    struct heat heat; /* its bytes read are nanoseconds inside MPI */
};

static int64_t now_ns(const struct mpi_watch *watch)
{
    return llround(watch->harvest->timeline->anchor_s * 1e9);
}

static bool is_rank(const struct mpi_watch *watch)
{
    return watch->identity.phase >= PROBE_MPI_STARTING;
}

static struct mpi_watch *start_watching(struct mpi_harvest *harvest, struct probe_reader *reader,
                                        struct probe_mpi_reader *mpi)
{
    struct mpi_watch *watch = calloc(1, sizeof(*watch));
    struct probe_identity process = probe_reader_identity(reader);
    const struct anchor *now = &harvest->timeline->anchor;
    int64_t age_ns = now->monotonic_ns - process.started_ns;

    if (!watch || !(watch->log = mpi_log_open(harvest->writer))) {
        free(watch);
        return NULL;
    }
    watch->harvest = harvest;
    watch->reader = mpi;
    watch->known = probe_mpi_definitions(mpi);
    watch->definitions = (struct mpi_definitions){.out = mpi_log_definitions(watch->log),
                                                  .loaded_unix_ns = now->unix_ns - age_ns};
    watch->pid = process.pid;
    watch->started_ns = now_ns(watch) - age_ns;
    watch->polled_s = watch->pace.born_s = (double)watch->started_ns / 1e9;
    return watch;
}

void mpi_harvest_forget(struct mpi_watch *watch)
{
    if (!watch)
        return;
    mpi_log_close(watch->log);
    mpi_definitions_release(&watch->definitions);
    free(watch);
}

static void need_region(struct mpi_watch *watch, int32_t region)
{
    if (!mpi_definitions_have_region(&watch->definitions, region))
        mpi_definitions_add_region(&watch->definitions, watch->known, region);
}

static int take_calls_cb(void *context, const struct mpi_calls *calls, struct error *error)
{
    struct mpi_watch *watch = context;

    (void)error;
    need_region(watch, calls->region);
    watch->calls += calls->count;
    mpi_put_calls(&watch->harvest->entries, calls);
    return 0;
}

static int take_pair_cb(void *context, const struct mpi_pair *pair, struct error *error)
{
    (void)error;
    mpi_put_pair(&((struct mpi_watch *)context)->harvest->entries, pair);
    return 0;
}

static int take_sizes_cb(void *context, const struct mpi_sizes *sizes, struct error *error)
{
    (void)error;
    mpi_put_sizes(&((struct mpi_watch *)context)->harvest->entries, sizes);
    return 0;
}

static int take_pending_cb(void *context, const struct mpi_pending *pending, struct error *error)
{
    struct mpi_watch *watch = context;

    (void)error;
    need_region(watch, pending->region);
    mpi_put_pending(&watch->harvest->entries, pending);
    return 0;
}

static struct mpi_identity describe(struct mpi_watch *watch, bool is_final)
{
    const struct probe_mpi_identity *own = &watch->identity;
    bool finalized = own->finalize_ns != MPI_NO_TIME;
    int64_t end_ns = finalized ? own->finalize_ns : now_ns(watch);
    int64_t start_ns = !is_rank(watch)                ? watch->started_ns
                       : own->start_ns != MPI_NO_TIME ? own->start_ns
                                                      : end_ns;

    return (struct mpi_identity){
        .world_key = own->world_key,
        .rank = is_rank(watch) && own->rank < MPI_MAX_RANKS ? own->rank : MPI_NONE,
        .size = own->size <= MPI_MAX_RANKS ? own->size : 0,
        .pid = watch->pid,
        .library = own->library,
        .library_is_unknown = own->phase == PROBE_MPI_UNKNOWN,
        .finalized = finalized,
        .is_last = is_final,
        .start_ns = start_ns,
        .end_ns = end_ns > start_ns ? end_ns : start_ns,
        .uncounted_calls = probe_mpi_uncounted_calls(watch->reader),
    };
}

/* Leaves it in the harvest's entries. */
static bool read_profile(struct mpi_watch *watch, bool is_final)
{
    struct mpi_visitor visitor = {.calls = take_calls_cb,
                                  .pair = take_pair_cb,
                                  .sizes = take_sizes_cb,
                                  .pending = take_pending_cb,
                                  .context = watch};
    struct mpi_identity identity = describe(watch, is_final);
    struct buffer *entries = &watch->harvest->entries;
    struct error error;

    buffer_clear(entries);
    mpi_put_identity(entries, &identity);
    if (watch->heat.bin_count)
        mpi_put_heat(entries, &(struct mpi_heat){.bin_ns = llround(watch->heat.bin_s * 1e9),
                                                 .bin_count = watch->heat.bin_count,
                                                 .inside_ns = watch->heat.read_bytes});
    watch->calls = 0;
    int status = probe_mpi_visit(watch->reader, watch->harvest->timeline, &visitor, &error);
    mpi_definitions_update(&watch->definitions, watch->known);
    return status == 0;
}

static void write_profile(struct mpi_watch *watch, bool is_final)
{
    if (read_profile(watch, is_final)) {
        mpi_log_set_profile(watch->log, &watch->harvest->entries);
        watch->has_profile = true;
    }
}

static int take_events_cb(void *context, int32_t thread, const struct trace_block *block,
                          struct error *error)
{
    struct mpi_watch *watch = context;

    (void)error;
    if (watch->definitions.site_count < watch->known->site_count)
        mpi_definitions_update(&watch->definitions, watch->known);
    if (mpi_writer_is_tracing(watch->harvest->writer))
        mpi_definitions_add_communicators(&watch->definitions, watch->known);
    for (size_t i = 0; i < block->count; i++)
        if (block->events[i].kind <= TRACE_INSTANT)
            need_region(watch, block->events[i].region);
    mpi_log_add_events(watch->log, thread, block);
    return 0;
}

static void note_thread_cb(void *context, const struct probe_mpi_thread_totals *totals)
{
    mpi_log_note_lost_calls(context, totals->number, totals->lost_calls);
}

static void read_time(struct mpi_watch *watch)
{
    struct mpi_harvest *harvest = watch->harvest;
    double now_s = harvest->timeline->anchor_s;
    double inside_s =
        probe_mpi_each_thread(watch->reader, harvest->timeline, note_thread_cb, watch->log);
    /* Several threads inside at once do not make a rank more than wholly so. */
    double gained_s = fmax(fmin(inside_s - watch->inside_s, now_s - watch->polled_s), 0);

    if (is_rank(watch)) {
        heat_add(&watch->heat, watch->polled_s, now_s, llround(gained_s * 1e9), 0);
        harvest->gained_s += gained_s;
        harvest->ranks++;
        if (watch->identity.size > harvest->world_size)
            harvest->world_size = watch->identity.size;
    }
    watch->inside_s = inside_s;
    watch->polled_s = now_s;
}

/* True if it has moved on to another phase. */
static bool read_identity(struct mpi_watch *watch)
{
    enum probe_mpi_phase phase = watch->identity.phase;

    watch->identity = probe_mpi_identity(watch->reader, watch->harvest->timeline);
    return watch->identity.phase != phase;
}

void mpi_harvest_poll(struct mpi_harvest *harvest, struct mpi_watch **slot,
                      struct probe_reader *reader, bool is_final)
{
    struct probe_mpi_reader *mpi = *slot ? NULL : probe_reader_mpi(reader);
    struct mpi_watch *watch = *slot = mpi ? start_watching(harvest, reader, mpi) : *slot;
    struct error error;

    if (!watch)
        return;
    bool moved_on = read_identity(watch);
    read_time(watch);
    if (moved_on || !watch->has_profile)
        write_profile(watch, false);
    probe_mpi_drain(watch->reader, harvest->timeline, is_final, take_events_cb, watch, &error);
    if (is_final) {
        mpi_log_flush_events(watch->log);
        read_identity(watch);
        probe_mpi_each_thread(watch->reader, harvest->timeline, note_thread_cb, watch->log);
        write_profile(watch, true);
    }
}

void mpi_harvest_end_poll(struct mpi_harvest *harvest)
{
    if (harvest->ranks) {
        double ranks = (double)harvest->ranks;
        harvest->inside_s += harvest->gained_s / ranks;
        /* The share must not fall as the ranks end one by one. */
        harvest->most_ranks = fmax(harvest->most_ranks, ranks);
        mpi_writer_note_ranks(harvest->writer, harvest->most_ranks / fmax(harvest->world_size, 1));
    }
    harvest->gained_s = 0;
    harvest->ranks = harvest->world_size = 0;
    if (!harvest->traces_stopped && !mpi_writer_is_tracing(harvest->writer)) {
        probe_folder_stop_mpi_traces(harvest->folder_fd);
        harvest->traces_stopped = true;
    }
}

void mpi_harvest_snapshot(struct mpi_watch *watch)
{
    if (!watch)
        return;
    mpi_log_flush_events(watch->log);
    if (read_profile(watch, false) &&
        profile_pace_is_due(&watch->pace, watch->harvest->timeline->anchor_s, watch->calls))
        mpi_log_set_profile(watch->log, &watch->harvest->entries);
}

void mpi_harvest_release(struct mpi_harvest *harvest)
{
    mpi_writer_destroy(harvest->writer);
    buffer_release(&harvest->entries);
}
