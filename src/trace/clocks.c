#include "trace/clocks.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/units.h"
#include "trace/replay.h"
#include "trace/skew.h"
#include "trace/table.h"

enum {
    /* These take about 60 MB. Further pairs of clocks are tied only through the others. */
    MOST_LINKS = 100000,
    /* In a collective of more clocks, each is tied to one of them instead of to all. */
    MOST_ALL_PAIRS = 6,
    /* A shift below this is lost in any sampling interval, and not worth a note in the digest. */
    NOTABLE_NS = 1000000,
};

/* One clock's part in a collective. */
struct attendance {
    int64_t last_enter_ns, first_leave_ns;
    int64_t collective; /* that these are of */
};

struct evidence {
    int32_t *clock_of; /* each process */
    size_t clock_count;
    struct clock_link *links;
    size_t link_count;
    struct table link_index; /* by its two clocks: an index, plus 1 */
    bool splits_a_node;      /* processes that were taken to share a clock do not */

    bool
        *synchronises; /* by region: whether no member can finish before those that it needs came */
    struct attendance *attendance; /* by clock */
    int32_t *present;
    int64_t collectives;
    struct arena arena;
};

static int add_order(struct evidence *evidence, int32_t from, int64_t cause_ns, int32_t to,
                     int64_t effect_ns)
{
    double slack_ns = (double)effect_ns - (double)cause_ns;

    if (from == to) {
        evidence->splits_a_node |= slack_ns < 0;
        return 0;
    }

    struct table_key key = {from < to ? from : to, from < to ? to : from, 0};
    struct table_slot *slot = table_find(&evidence->link_index, key);
    if (!slot && evidence->link_count >= MOST_LINKS && key.first)
        return 0;
    if (!slot) {
        struct clock_link *link = ARRAY_APPEND(evidence->links, evidence->link_count);
        if (!link || !(slot = table_add(&evidence->link_index, key)))
            return -1;
        *link = (struct clock_link){.first = key.first, .second = key.second};
        slot->number = evidence->link_count;
    }

    struct clock_link *link = &evidence->links[slot->number - 1];
    return hull_add(from < to ? &link->forward : &link->backward,
                    (struct hull_point){(double)cause_ns + slack_ns / 2, slack_ns});
}

static int message_cb(void *context, const struct trace_message *message, struct error *error)
{
    struct evidence *evidence = context;

    return add_order(evidence, evidence->clock_of[message->from], message->send_ns,
                     evidence->clock_of[message->to], message->receive_ns) < 0
               ? error_no_memory(error)
               : 0;
}

/* Lists the clocks that take part, each with the latest entry that others need and the earliest
 * exit that needs them. Gives their number. */
static size_t take_attendance(struct evidence *evidence, const struct trace_collective *collective)
{
    size_t count = 0;

    evidence->collectives++;
    for (size_t i = 0; i < collective->member_count; i++) {
        const struct trace_member *member = &collective->members[i];
        int32_t clock = evidence->clock_of[member->process];
        struct attendance *seen = &evidence->attendance[clock];
        bool is_root = member->process == collective->root;
        if (seen->collective != evidence->collectives) {
            *seen = (struct attendance){MPI_NO_TIME, INT64_MAX, evidence->collectives};
            evidence->present[count++] = clock;
        }
        if ((is_root || collective->role != ROLE_ONE_TO_ALL) &&
            member->enter_ns > seen->last_enter_ns)
            seen->last_enter_ns = member->enter_ns;
        if ((is_root || collective->role != ROLE_ALL_TO_ONE) && member->leave_ns != MPI_NO_TIME &&
            member->leave_ns < seen->first_leave_ns)
            seen->first_leave_ns = member->leave_ns;
    }
    return count;
}

static int add_meeting(struct evidence *evidence, int32_t from, int32_t to)
{
    int64_t enter_ns = evidence->attendance[from].last_enter_ns;
    int64_t leave_ns = evidence->attendance[to].first_leave_ns;

    if (enter_ns == MPI_NO_TIME || leave_ns == INT64_MAX)
        return 0;
    return add_order(evidence, from, enter_ns, to, leave_ns);
}

static int collective_cb(void *context, const struct trace_collective *collective,
                         struct error *error)
{
    struct evidence *evidence = context;
    const int32_t *present = evidence->present;
    bool moves_data = collective->role == ROLE_BARRIER;
    int status = 0;

    for (size_t i = 0; !moves_data && i < collective->member_count; i++)
        moves_data = collective->members[i].bytes > 0;
    if (collective->root < 0 &&
        (collective->role == ROLE_ONE_TO_ALL || collective->role == ROLE_ALL_TO_ONE))
        return 0;
    if (collective->region < 0 || !evidence->synchronises[collective->region] || !moves_data ||
        collective->first_side_count)
        return 0;

    size_t count = take_attendance(evidence, collective);
    int32_t hub = collective->root >= 0 ? evidence->clock_of[collective->root] : present[0];
    int32_t last = hub;
    for (size_t i = 0; i < count; i++)
        if (evidence->attendance[present[i]].last_enter_ns >
            evidence->attendance[last].last_enter_ns)
            last = present[i];
    for (size_t i = 0; i < count && count <= MOST_ALL_PAIRS; i++)
        for (size_t k = 0; k < count; k++)
            status |= add_meeting(evidence, present[i], present[k]);
    for (size_t i = 0; i < count && count > MOST_ALL_PAIRS; i++)
        status |= add_meeting(evidence, hub, present[i]) | add_meeting(evidence, present[i], hub) |
                  (last == hub ? 0 : add_meeting(evidence, last, present[i]));
    return status ? error_no_memory(error) : 0;
}

static void forget(struct evidence *evidence)
{
    for (size_t i = 0; i < evidence->link_count; i++) {
        free(evidence->links[i].forward.points);
        free(evidence->links[i].backward.points);
    }
    free(evidence->links);
    table_release(&evidence->link_index);
    arena_release(&evidence->arena);
    *evidence = (struct evidence){0};
}

static int gather(const struct job *job, bool by_node, struct evidence *evidence,
                  struct error *error)
{
    const struct job_mpi *mpi = &job->mpi;
    struct arena *arena = &evidence->arena;
    struct replay_visitor visitor = {
        .message = message_cb, .collective = collective_cb, .context = evidence};
    size_t *clock_of_node = arena_alloc(arena, job->node_count, sizeof(size_t)); /* plus 1 */

    evidence->clock_of = arena_alloc(arena, mpi->process_count, sizeof(int32_t));
    evidence->present = arena_alloc(arena, mpi->process_count, sizeof(int32_t));
    evidence->attendance = arena_alloc(arena, mpi->process_count, sizeof(struct attendance));
    evidence->synchronises = arena_alloc(arena, mpi->region_count, sizeof(bool));
    if (arena->failed)
        return error_no_memory(error);
    for (size_t i = 0; i < mpi->process_count; i++) {
        const struct node *node = by_node ? mpi->processes[i].node : NULL;
        if (node && !clock_of_node[node->index])
            clock_of_node[node->index] = ++evidence->clock_count;
        evidence->clock_of[i] =
            (int32_t)(node ? clock_of_node[node->index] - 1 : evidence->clock_count++);
    }
    /* The forms with a count for each member need not hear from those whose count is zero. */
    for (size_t i = 0; i < mpi->region_count; i++)
        evidence->synchronises[i] =
            fnmatch("MPI_@(Barrier|Allreduce|Allgather|Alltoall|Bcast|Scatter|Reduce|Gather)",
                    mpi->regions[i].name, FNM_EXTMATCH) == 0;
    /* A recorder has one clock for its node. */
    if (mpi->visit && evidence->clock_count == 1)
        return 0;
    return trace_replay(mpi, &visitor, NULL, error);
}

static void move_node(struct job *job, const struct mpi_process *process)
{
    struct node *node = job->nodes[process->node->index];
    int64_t shift_ns = mpi_clock_shift_ns(process, llround(job->duration_s * 1e9 / 2));

    if (node->clock_shift_s != 0)
        return;
    node->clock_shift_s = (double)shift_ns / 1e9;
    for (size_t i = 0; llabs(shift_ns) >= NOTABLE_NS && i < node->series_count; i++)
        node->series[i]->offset_s += node->clock_shift_s;
}

static void apply(struct job *job, const struct evidence *evidence, const struct skew *skews,
                  bool by_node)
{
    struct mpi_clocks *clocks = &job->mpi.clocks;
    double largest_ns = 0,
           error_ns = skew_violation_ns(evidence->links, evidence->link_count, skews);

    for (const struct skew *skew = skews; skew < skews + evidence->clock_count; skew++) {
        double shift_ns =
            fmax(fabs(skew->shift_ns), fabs(skew->shift_ns + skew->drift * job->duration_s * 1e9));
        clocks->corrected += shift_ns >= 1;
        largest_ns = fmax(largest_ns, shift_ns);
        error_ns = fmax(error_ns, skew->error_ns);
    }
    clocks->largest_shift_ns = llround(largest_ns);
    clocks->error_ns = llround(error_ns);
    for (size_t i = 0; i < job->mpi.process_count; i++) {
        struct mpi_process *process = &job->mpi.processes[i];
        const struct skew *skew = &skews[evidence->clock_of[i]];
        struct mpi_process change = {.node = process->node,
                                     .clock_shift_ns = llround(skew->shift_ns),
                                     .clock_drift = skew->drift};
        if (process->start_ns != MPI_NO_TIME) {
            process->start_ns += mpi_clock_shift_ns(&change, process->start_ns);
            process->end_ns += mpi_clock_shift_ns(&change, process->end_ns);
        }
        /* The source may have had a correction of its own. */
        process->clock_shift_ns += mpi_clock_shift_ns(&change, process->clock_shift_ns);
        process->clock_drift += skew->drift * (1 + process->clock_drift);
        if (by_node && process->node)
            move_node(job, &change);
    }
    if (clocks->largest_shift_ns >= NOTABLE_NS)
        job_warn(job, "Clocks differed by up to %s, and were corrected to within %s.",
                 units_duration(largest_ns / 1e9).text, units_duration(error_ns / 1e9).text);
}

static bool is_only_a_trace(const struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++)
        if (job->nodes[i]->series_count)
            return false;
    return !job->mpi.visit && !job->io.visit;
}

/* The length of such a job was taken from clocks that disagreed. */
static int fit_job_to_trace(struct job *job, struct error *error)
{
    struct job_mpi *mpi = &job->mpi;
    struct trace_block *block = malloc(sizeof(*block));
    int64_t first_ns = INT64_MAX, last_ns = INT64_MIN;
    int status = block ? 0 : error_no_memory(error);

    for (size_t i = 0; status == 0 && i < 2 * mpi->thread_count; i++) {
        const struct trace_thread *thread = &mpi->threads[i / 2];
        if (!thread->block_count)
            continue;
        status = trace_read_block(mpi, thread, i % 2 ? thread->block_count - 1 : 0, block, error);
        for (size_t k = 0; status == 0 && k < block->count; k++) {
            first_ns = block->events[k].start_ns < first_ns ? block->events[k].start_ns : first_ns;
            last_ns = block->events[k].end_ns > last_ns ? block->events[k].end_ns : last_ns;
        }
    }
    free(block);
    if (status < 0 || last_ns < first_ns)
        return status;
    for (size_t i = 0; i < mpi->process_count; i++)
        mpi->processes[i].clock_shift_ns -= first_ns;
    job->start_unix_s += (double)first_ns / 1e9;
    job->duration_s = (double)(last_ns - first_ns) / 1e9;
    return 0;
}

/* A damaged trace can ask for a correction that no clock needs, and that times cannot hold. */
static bool are_possible(const struct skew *skews, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabs(skews[i].shift_ns) < 0x1p60 && fabs(skews[i].drift) < 0.5))
            return false;
    return true;
}

static int correct(struct job *job, struct evidence *evidence, bool by_node, struct error *error)
{
    struct skew *skews = arena_alloc(&evidence->arena, evidence->clock_count, sizeof(*skews));

    if (!skews || skew_solve(evidence->links, evidence->link_count, skews, evidence->clock_count,
                             job->duration_s * 1e9 / 2) < 0)
        return error_no_memory(error);
    if (!are_possible(skews, evidence->clock_count))
        return 0;
    apply(job, evidence, skews, by_node);
    return is_only_a_trace(job) ? fit_job_to_trace(job, error) : 0;
}

int clocks_align(struct job *job, struct error *error)
{
    struct evidence evidence = {0};

    if (job->mpi.thread_count < 2)
        return 0;

    int status = gather(job, true, &evidence, error);
    /* Some tracers count each process's time from its own start. */
    bool by_node = !evidence.splits_a_node || job->mpi.visit;
    if (status == 0 && !by_node) {
        forget(&evidence);
        status = gather(job, false, &evidence, error);
    }
    if (status == 0 && skew_violation_ns(evidence.links, evidence.link_count, NULL) > 0)
        status = correct(job, &evidence, by_node, error);
    forget(&evidence);
    return status;
}
