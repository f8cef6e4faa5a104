#include "analysis/mpi/hang.h"

#include <math.h>

#include "analysis/study.h"

/* One launch, as it was last seen. Arrays are by process. */
struct standstill {
    struct study *study;
    const struct mpi_launch *launch;
    size_t first, end;
    const struct mpi_pending **calls;
    double since_s; /* when the last rank entered the call that it is blocked in */
    size_t blocked;
};

static enum mpi_role role_of(const struct standstill *still, const struct mpi_pending *call)
{
    return still->study->job->mpi.regions[call->region].role;
}

static bool is_collective(enum mpi_role role)
{
    return (role >= ROLE_BARRIER && role <= ROLE_NEIGHBOURS) || role == ROLE_COMMUNICATOR;
}

/* Whether a loop of tests does nothing else. Many programs compute between theirs. Only whole bins
 * count: heat_between() would lend it the waits from before the loop. */
static bool spins(const struct mpi_summary *summary, const struct mpi_pending *call)
{
    const struct mpi_rank *rank = &summary->ranks[call->process];
    double since_s = (double)call->since_ns / 1e9, inside = 0, bins = 0;

    for (size_t i = 0; rank->heat && i < summary->heat_bins; i++) {
        double start_s = (double)i * summary->heat_bin_s;
        if (start_s >= since_s && start_s + summary->heat_bin_s <= rank->end_s) {
            inside += rank->heat[i];
            bins++;
        }
    }
    return call->peer >= 0 && inside > 0.75 * bins;
}

/* Another thread may sit in a receive for the whole run, so only a rank's first one counts. MPI-IO
 * waits for storage. */
static bool blocks(const struct study *study, const struct mpi_pending *call)
{
    enum mpi_role role = study->job->mpi.regions[call->region].role;

    return call->thread == 0 && role > ROLE_FINALIZE && role != ROLE_START && role != ROLE_FILE &&
           role != ROLE_OTHER && (role != ROLE_TEST || spins(&study->diagnosis->mpi, call));
}

static bool is_gone(const struct standstill *still, size_t process)
{
    const struct mpi_summary *summary = &still->study->diagnosis->mpi;

    return still->study->job->mpi.processes[process].finalized ||
           summary->ranks[process].end_s < (still->since_s + still->launch->end_s) / 2;
}

/* The rank that this one's call names, unless that one is in the call that answers it. */
static int32_t awaited_by(const struct standstill *still, size_t process)
{
    const struct mpi_pending *call = still->calls[process];

    if (!call || is_collective(role_of(still, call)) || call->peer < 0 ||
        (size_t)call->peer < still->first || (size_t)call->peer >= still->end)
        return MPI_NONE;

    const struct mpi_pending *other = still->calls[call->peer];
    enum mpi_role own = role_of(still, call);
    if (!other || is_collective(role_of(still, other)))
        return call->peer;

    bool both_send_or_receive =
        own == role_of(still, other) && own != ROLE_SEND_RECEIVE && own != ROLE_WAIT;
    bool names_it = other->peer == (int32_t)process || other->peer < 0;
    bool same_tag = other->tag == call->tag || other->tag < 0 || call->tag < 0;
    return names_it && same_tag && !both_send_or_receive ? MPI_NONE : call->peer;
}

/* Another of its threads may yet make the call that the others wait for. */
static bool is_threaded(const struct standstill *still, size_t process)
{
    return still->study->mpi.threads[process] >= 1.5;
}

/* A wait or an exchange has other partners than the one that it names. */
static bool names_its_only_peer(const struct standstill *still, size_t process)
{
    enum mpi_role role = role_of(still, still->calls[process]);

    return (role == ROLE_SEND || role == ROLE_RECEIVE || role == ROLE_PROBE) &&
           !is_threaded(still, process);
}

/* `walk` marks which walk has passed each process. */
static bool find_cycle(const struct standstill *still, size_t *walk, struct mpi_hang *hang)
{
    for (size_t start = still->first; start < still->end; start++) {
        int32_t at = (int32_t)start;
        for (; at >= 0 && !walk[at]; at = awaited_by(still, (size_t)at))
            walk[at] = start + 1;
        if (at < 0 || walk[at] != start + 1)
            continue;

        bool certain = true;
        hang->culprit_count = 0;
        do {
            certain &= names_its_only_peer(still, (size_t)at);
            hang->culprits[hang->culprit_count++] = at;
            at = awaited_by(still, (size_t)at);
        } while (at != hang->culprits[0]);
        if (certain)
            return true;
    }
    hang->culprit_count = 0;
    return false;
}

static int node_mean(const struct standstill *still, const struct node *node, enum metric_id metric,
                     double *mean, struct error *error)
{
    /* The later part of the wait, which a sample from before it does not reach into. */
    double length_s = still->launch->end_s - still->since_s;
    struct grid window = {still->since_s + length_s / 2, length_s * 0.45, 1, false};

    return grid_resample_node(&window, node, metric_catalogue[metric].name, mean, NULL, error);
}

/* Gives 1 if nothing but the waiting ranks runs on a process's node, and it has been without a
 * core for about as long as they have waited; 0 if it may be working; or -1. */
static int is_asleep(const struct standstill *still, size_t process, struct error *error)
{
    const struct study *study = still->study;
    const struct node *node = study->job->mpi.processes[process].node;
    const struct mpi_rank *rank = &study->diagnosis->mpi.ranks[process];
    double load, gpu, in_files, spinning = 0;

    if (!node)
        return 0;
    if (node_mean(still, node, METRIC_LOAD, &load, error) < 0 ||
        node_mean(still, node, METRIC_GPU_UTIL, &gpu, error) < 0 ||
        node_mean(still, node, METRIC_IO_TIME, &in_files, error) < 0)
        return -1;

    double rate = 0, lived_s = rank->end_s - rank->start_s + rank->setup_s;
    for (size_t i = still->first; i < still->end; i++) {
        const struct mpi_rank *other = &study->diagnosis->mpi.ranks[i];
        if (still->calls[i] && study->job->mpi.processes[i].node == node) {
            spinning++;
            rate =
                fmax(rate, study->mpi.cpu_s[i] / (other->end_s - other->start_s + other->setup_s));
        }
    }
    /* Where waiting ranks sleep too, the load says nothing of how much of a core a rank gets. */
    if (load < spinning - 0.5 || !(rate > 0))
        rate = 1;

    double without_core_s = lived_s - study->mpi.cpu_s[process] / fmin(rate, 1);
    return load <= spinning + 0.3 && !(gpu >= 1) && !(in_files >= 0.1) &&
           !(without_core_s < 0.5 * (still->launch->end_s - still->since_s));
}

/* The ranks that are not blocked, if none of them will come. Those that are named come first. */
static int find_absent(const struct standstill *still, bool *named, struct mpi_hang *hang,
                       struct error *error)
{
    size_t gone = 0;
    bool any_unnamed = false;

    for (size_t i = still->first; i < still->end; i++) {
        if (awaited_by(still, i) >= 0)
            named[awaited_by(still, i)] = true;
        else
            any_unnamed |= still->calls[i] != NULL;
    }
    for (size_t i = still->first; i < still->end; i++) {
        if (still->calls[i] || !(named[i] || any_unnamed))
            continue;

        int absent = is_gone(still, i) ? 1 : is_asleep(still, i, error);
        if (absent <= 0)
            return absent;
        gone += is_gone(still, i);
        hang->culprits[hang->culprit_count++] = (int32_t)i;
    }
    if (hang->culprit_count)
        hang->kind = gone == hang->culprit_count ? HANG_GONE : HANG_ASLEEP;
    return 0;
}

/* With every rank inside MPI, the ones in the rarest call are most likely the ones that erred.
 * Gives whether the calls may just be a transfer that takes long. */
static bool find_odd_ones(const struct standstill *still, size_t *counts, struct mpi_hang *hang)
{
    size_t fewest = SIZE_MAX;
    bool may_progress = false, threaded = false;

    for (size_t i = still->first; i < still->end; i++) {
        counts[still->calls[i]->region]++;
        threaded |= is_threaded(still, i);
    }
    for (size_t i = still->first; i < still->end; i++) {
        size_t count = counts[still->calls[i]->region];
        enum mpi_role role = role_of(still, still->calls[i]);
        fewest = count < fewest ? count : fewest;
        if (role == ROLE_BARRIER || role == ROLE_RECEIVE || role == ROLE_PROBE)
            continue;
        may_progress |=
            is_collective(role) ? count > 1 && role != ROLE_COMMUNICATOR : awaited_by(still, i) < 0;
    }
    for (size_t i = still->first; i < still->end && 2 * fewest <= still->blocked; i++)
        if (counts[still->calls[i]->region] == fewest)
            hang->culprits[hang->culprit_count++] = (int32_t)i;
    hang->kind = HANG_MISMATCH;
    return threaded || (may_progress && fewest == still->blocked);
}

/* The longest that a blocked rank has usually spent in the call that it is in now. */
static double usual_wait_s(const struct standstill *still)
{
    const struct mpi_summary *summary = &still->study->diagnosis->mpi;
    double usual_s = 0;

    for (const struct mpi_entry *entry = summary->details.items;
         entry < summary->details.items + summary->details.count; entry++) {
        const struct mpi_pending *call = still->calls[entry->process];
        if (call && (size_t)entry->process >= still->first && (size_t)entry->process < still->end &&
            call->region == entry->region && call->site == entry->site && entry->tally.count > 1) {
            double now_s = summary->ranks[entry->process].end_s - (double)call->since_ns / 1e9;
            usual_s = fmax(usual_s, (entry->tally.time_s - now_s) / (entry->tally.count - 1));
        }
    }
    return usual_s;
}

/* A job that has been killed gets the benefit of less doubt: somebody has given up on it. */
static bool is_long_enough(const struct standstill *still, const struct mpi_hang *hang,
                           bool may_progress)
{
    double run_s = still->launch->end_s - still->launch->start_s;
    double least_s = still->study->job->state == JOB_RUNNING ? 10 : 2;

    if (hang->length_s < 5 * usual_wait_s(still))
        return false;
    if (hang->kind == HANG_CYCLE || hang->kind == HANG_GONE)
        return hang->length_s >= (still->study->job->state == JOB_RUNNING ? 2 : 1);
    if (hang->kind == HANG_MISMATCH)
        least_s = may_progress ? 3 * least_s : 2;
    return hang->length_s >= 600 || (hang->length_s >= least_s && hang->length_s >= 0.2 * run_s);
}

static void measure(struct standstill *still, struct mpi_hang *hang)
{
    bool in_cycle = hang->kind == HANG_CYCLE;
    size_t count = in_cycle ? hang->culprit_count : still->launch->rank_count;

    hang->since_s = 0;
    for (size_t i = 0; i < count; i++) {
        const struct mpi_pending *call =
            still->calls[in_cycle ? (size_t)hang->culprits[i] : still->first + i];
        if (call)
            hang->since_s = fmax(hang->since_s, (double)call->since_ns / 1e9);
    }
    still->since_s = hang->since_s;
    hang->length_s = still->launch->end_s - hang->since_s;
}

static int examine(struct standstill *still, struct mpi_hang *hang, struct error *error)
{
    struct arena *scratch = &still->study->scratch;
    const struct job_mpi *mpi = &still->study->job->mpi;
    size_t *walk = arena_alloc(scratch, mpi->process_count, sizeof(*walk));
    size_t *counts = arena_alloc(scratch, mpi->region_count, sizeof(*counts));
    bool *named = arena_alloc(scratch, mpi->process_count, sizeof(*named));
    bool may_progress = false;

    if (!(hang->culprits = arena_alloc(scratch, still->launch->rank_count, sizeof(int32_t))) ||
        scratch->failed)
        return error_no_memory(error);
    if (find_cycle(still, walk, hang))
        hang->kind = HANG_CYCLE;
    measure(still, hang);
    if (hang->kind == HANG_NONE && still->blocked == still->launch->rank_count)
        may_progress = find_odd_ones(still, counts, hang);
    else if (hang->kind == HANG_NONE && hang->length_s > 0 &&
             find_absent(still, named, hang, error) < 0)
        return -1;
    if (!is_long_enough(still, hang, may_progress))
        hang->kind = HANG_NONE;
    return 0;
}

int hang_find(struct study *study, struct error *error)
{
    const struct mpi_summary *summary = &study->diagnosis->mpi;
    const struct job_mpi *mpi = &study->job->mpi;
    const struct mpi_pending **calls;

    /* The others wait for a node that is lost through no fault of the program's. */
    if (!summary->pending_count || study->job->state == JOB_NODE_FAIL)
        return 0;
    if (!(calls = arena_alloc(&study->scratch, mpi->process_count, sizeof(struct mpi_pending *))))
        return error_no_memory(error);
    for (size_t i = 0; i < summary->pending_count; i++)
        if (blocks(study, &summary->pending[i]))
            calls[summary->pending[i].process] = &summary->pending[i];
    for (size_t i = 0; i < summary->launch_count; i++) {
        const struct mpi_launch *launch = &summary->launches[i];
        struct standstill still = {study, launch, launch->first_process,
                                   launch->first_process + launch->rank_count, .calls = calls};
        struct mpi_hang hang = {.launch = launch, .calls = calls};
        for (size_t process = still.first; process < still.end; process++)
            still.blocked += calls[process] != NULL;
        if (still.blocked && examine(&still, &hang, error) < 0)
            return -1;
        if (hang.kind != HANG_NONE && hang.length_s > study->hang.length_s)
            study->hang = hang;
    }
    return 0;
}
