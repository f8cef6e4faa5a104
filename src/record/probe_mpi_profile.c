/* A process's MPI profile, with the calls and states that its threads are still in. */
#include <stdlib.h>

#include "record/probe_mpi_view.h"

/* A thread whose last call was a fruitless test, no longer ago than this, is still polling. */
static const double POLLING_S = 0.05;

struct visit {
    struct probe_mpi_reader *reader;
    struct probe_view *view;
    struct probe_scale scale;
    int64_t now;
    struct mpi_calls *calls; /* by row */
    const struct mpi_visitor *visitor;
};

static int64_t duration_ns(const struct visit *visit, int64_t ticks)
{
    return probe_mpi_ns((double)probe_view_count(visit->view, ticks) * visit->scale.s_per_tick);
}

static int64_t ticks_since(const struct visit *visit, int64_t since)
{
    int64_t ticks = (int64_t)((uint64_t)visit->now - (uint64_t)since);

    return since && ticks > 0 ? probe_view_count(visit->view, ticks) : 0;
}

static void read_rows(const struct visit *visit)
{
    for (size_t i = 0; i < visit->reader->row_count; i++) {
        const struct known_row *known = &visit->reader->rows[i];
        const struct probe_mpi_row *row = probe_view_block(visit->view, known->link, sizeof(*row));
        struct mpi_calls *calls = &visit->calls[i];
        *calls = (struct mpi_calls){
            .process = visit->reader->rank, .region = known->region, .site = known->site};
        if (!row)
            continue;
        calls->count = probe_view_count(visit->view, PROBE_LOAD(row->count));
        calls->bytes = probe_view_count(visit->view, PROBE_LOAD(row->bytes));
        calls->nested_ns = duration_ns(visit, PROBE_LOAD(row->nested_ticks));
        calls->time_ns = duration_ns(visit, PROBE_LOAD(row->ticks));
    }
}

static void add_open(const struct visit *visit, int64_t row, int64_t ticks, int64_t nested_ticks)
{
    if (!probe_mpi_row(visit->reader, row))
        return;
    struct mpi_calls *calls = &visit->calls[row];
    calls->count++;
    calls->time_ns = probe_view_sum(visit->view, calls->time_ns, duration_ns(visit, ticks));
    calls->nested_ns =
        probe_view_sum(visit->view, calls->nested_ns, duration_ns(visit, nested_ticks));
}

static void add_open_states(const struct visit *visit, const struct probe_mpi_thread *thread,
                            int64_t ongoing_ticks)
{
    struct probe_view *view = visit->view;
    int64_t depth = PROBE_LOAD(thread->depth), inner_ticks = 0;
    int64_t call_ticks = probe_view_sum(view, ongoing_ticks, PROBE_LOAD(thread->busy.ticks));

    for (depth = depth < PROBE_MPI_STATE_DEPTH ? depth : PROBE_MPI_STATE_DEPTH; depth > 0;
         depth--) {
        struct probe_mpi_open_state open =
            PROBE_COPY(probe_mpi_open_state, thread->states[depth - 1]);
        int64_t ticks = ticks_since(visit, open.start);
        int64_t in_calls = call_ticks - probe_view_count(view, open.call_ticks_before);
        in_calls = in_calls < 0 ? 0 : in_calls < ticks ? in_calls : ticks;
        inner_ticks = probe_view_sum(view, inner_ticks, open.inner_ticks);
        add_open(visit, open.row, ticks, in_calls + inner_ticks);
        if (open.row != PROBE_MPI_NONE)
            inner_ticks = ticks - in_calls;
    }
}

/* A loop of tests waits as a blocking call does, since its first. */
static struct probe_mpi_progress with_polls(const struct visit *visit,
                                            const struct probe_mpi_thread *thread,
                                            struct probe_mpi_progress progress)
{
    struct probe_mpi_polls polls = PROBE_COPY(probe_mpi_polls, thread->polls);
    const struct known_row *row = probe_mpi_row(visit->reader, progress.row);
    int64_t alive = visit->reader->alive_ticks ? visit->reader->alive_ticks : visit->now;
    int64_t later = progress.since ? progress.since : alive;

    if (progress.since &&
        (!row || visit->reader->definitions.regions[row->region].region.role != ROLE_TEST))
        return progress;
    if (polls.count <= 0 ||
        probe_moment_s(&visit->scale, later) - probe_moment_s(&visit->scale, polls.end) > POLLING_S)
        return progress;
    return (struct probe_mpi_progress){polls.since, polls.row, polls.peer, polls.tag};
}

static int visit_thread(const struct visit *visit, size_t number, struct error *error)
{
    const struct probe_mpi_reader *reader = visit->reader;
    const struct mpi_visitor *visitor = visit->visitor;
    const struct probe_mpi_thread *thread =
        probe_view_block(visit->view, reader->threads[number].link, sizeof(*thread));

    if (!thread)
        return 0;
    struct probe_mpi_progress progress = probe_mpi_progress(thread);
    if (progress.since)
        add_open(visit, progress.row, ticks_since(visit, progress.since), 0);
    add_open_states(visit, thread, ticks_since(visit, progress.since));

    for (int kind = 0; kind < 2 && visitor->sizes; kind++) {
        struct mpi_sizes sizes = {.process = reader->rank, .collective = kind};
        bool is_used = false;
        for (int i = 0; i < MPI_SIZE_CLASSES; i++)
            is_used |= (sizes.counts[i] =
                            probe_view_count(visit->view, PROBE_LOAD(thread->sizes[kind][i]))) > 0;
        if (is_used && visitor->sizes(visitor->context, &sizes, error) < 0)
            return -1;
    }

    progress = with_polls(visit, thread, progress);
    const struct known_row *row = probe_mpi_row(reader, progress.row);
    if (!progress.since || !row || !visitor->pending)
        return 0;
    struct mpi_pending pending = {.process = reader->rank,
                                  .thread = (int32_t)number,
                                  .region = row->region,
                                  .site = row->site,
                                  .peer = probe_mpi_peer(reader, progress.peer),
                                  .tag = probe_mpi_tag(progress.tag),
                                  .since_ns = probe_mpi_moment_ns(&visit->scale, progress.since)};
    return visitor->pending(visitor->context, &pending, error);
}

static int visit_pairs(const struct visit *visit, struct error *error)
{
    struct probe_view *view = visit->view;
    const struct probe_mpi *block = probe_view_block(view, visit->reader->link, sizeof(*block));
    int64_t head = block ? PROBE_LOAD(block->pairs) : 0;

    if (!probe_view_refresh(view))
        return 0;
    for (const struct probe_mpi_pair *shared = probe_view_block(view, head, sizeof(*shared));
         shared;
         shared = probe_view_next(view, shared, PROBE_LOAD(shared->next), sizeof(*shared))) {
        int64_t peer = PROBE_LOAD(shared->peer);
        struct mpi_pair pair = {visit->reader->rank, (int32_t)peer,
                                probe_view_count(view, PROBE_LOAD(shared->messages)),
                                probe_view_count(view, PROBE_LOAD(shared->bytes))};
        if (peer >= 0 && peer < visit->reader->size && pair.messages > 0 &&
            visit->visitor->pair(visit->visitor->context, &pair, error) < 0)
            return -1;
    }
    return 0;
}

int probe_mpi_visit(struct probe_mpi_reader *reader, const struct probe_timeline *timeline,
                    const struct mpi_visitor *visitor, struct error *error)
{
    struct visit visit = {.reader = reader,
                          .view = reader->view,
                          .scale = probe_view_scale(reader->view, timeline),
                          .visitor = visitor};
    int status = 0;

    visit.now = probe_mpi_now(reader, &visit.scale);
    if (probe_mpi_catch_up(reader, error) < 0)
        return -1;
    if (!(visit.calls = calloc(reader->row_count + 1, sizeof(*visit.calls))))
        return error_no_memory(error);
    read_rows(&visit);
    for (size_t i = 0; i < reader->thread_count && status == 0; i++)
        status = visit_thread(&visit, i, error);
    for (size_t i = 0; i < reader->row_count && status == 0 && visitor->calls; i++) {
        struct mpi_calls *calls = &visit.calls[i];
        calls->nested_ns = calls->nested_ns < calls->time_ns ? calls->nested_ns : calls->time_ns;
        if (calls->count > 0)
            status = visitor->calls(visitor->context, calls, error);
    }
    free(visit.calls);
    return status == 0 && visitor->pair ? visit_pairs(&visit, error) : status;
}
