/* Features of ranks that are stuck. */
#include <math.h>
#include <stdlib.h>

#include "analysis/features/feature.h"

enum {
    MOST_GROUPS = 4
};

static double hang_time(const struct scope *scope, int unused)
{
    const struct study *study = scope->study;
    double sum_s = 0, end_s = study->hang.since_s + study->hang.length_s;

    (void)unused;
    if (!study->diagnosis->mpi.has_calls)
        return NAN;
    if (study->hang.kind == HANG_NONE || !scope->stage_count)
        return study->hang.kind == HANG_NONE ? 0 : study->hang.length_s;
    for (size_t i = 0; i < scope->stage_count; i++)
        sum_s += fmax(fmin(scope_stage(scope, i)->end_s, end_s) -
                          fmax(scope_stage(scope, i)->start_s, study->hang.since_s),
                      0);
    return sum_s;
}

static double hang_is(const struct scope *scope, int kind)
{
    return scope->study->hang.kind == (enum hang_kind)kind;
}

static int by_value(const void *left, const void *right)
{
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;

    return (a > b) - (a < b);
}

static void name_culprits(const struct scope *scope, int unused, struct buffer *out)
{
    const struct mpi_hang *hang = &scope->study->hang;
    int32_t *sorted = calloc(hang->culprit_count + 1, sizeof(*sorted));

    (void)unused;
    out->failed |= !sorted;
    if (!sorted)
        return;
    for (size_t i = 0; i < hang->culprit_count; i++)
        sorted[i] = hang->culprits[i];
    qsort(sorted, hang->culprit_count, sizeof(*sorted), by_value);
    mpi_add_ranks(out, &scope->study->job->mpi, sorted, hang->culprit_count);
    free(sorted);
}

static void find_culprit_nodes(const struct scope *scope, int unused, bool *picked)
{
    const struct study *study = scope->study;

    (void)unused;
    for (size_t i = 0; study->job->node_count > 1 && i < study->hang.culprit_count; i++) {
        const struct node *node = study->job->mpi.processes[study->hang.culprits[i]].node;
        if (node)
            picked[node->index] = true;
    }
}

/* The first culprit's call, or else that of the first rank that is blocked. */
static const struct mpi_pending *first_call(const struct mpi_hang *hang)
{
    if (hang->kind == HANG_NONE)
        return NULL;
    if (hang->culprit_count && hang->calls[hang->culprits[0]])
        return hang->calls[hang->culprits[0]];
    for (size_t i = 0; i < hang->launch->rank_count; i++)
        if (hang->calls[hang->launch->first_process + i])
            return hang->calls[hang->launch->first_process + i];
    return NULL;
}

static void name_call(const struct scope *scope, int unused, struct buffer *out)
{
    const struct mpi_pending *call = first_call(&scope->study->hang);

    (void)unused;
    if (call)
        mpi_add_place(out, &scope->study->job->mpi, call->region, call->site);
}

static double all_in_role(const struct scope *scope, int role)
{
    const struct mpi_hang *hang = &scope->study->hang;

    for (size_t i = 0; hang->kind == HANG_CYCLE && i < hang->culprit_count; i++)
        if (scope->study->job->mpi.regions[hang->calls[hang->culprits[i]]->region].role !=
            (enum mpi_role)role)
            return 0;
    return hang->kind == HANG_CYCLE;
}

/* "ranks 0-2 wait in MPI_Barrier at a.c:7; rank 3 waits for rank 0 in MPI_Recv at a.c:9" */
static void describe_calls(const struct scope *scope, int unused, struct buffer *out)
{
    const struct mpi_summary *summary = &scope->study->diagnosis->mpi;
    const struct mpi_hang *hang = &scope->study->hang;
    const struct job_mpi *mpi = &scope->study->job->mpi;
    struct arena *scratch = &scope->study->scratch;
    bool *told = arena_alloc(scratch, summary->pending_count, sizeof(*told));
    int32_t *group = arena_alloc(scratch, summary->pending_count, sizeof(*group));
    size_t left = 0, groups = 0;

    (void)unused;
    for (size_t i = 0; told && group && hang->kind != HANG_NONE && i < summary->pending_count;
         i++) {
        const struct mpi_pending *call = &summary->pending[i];
        told[i] = hang->calls[call->process] != call ||
                  (size_t)call->process - hang->launch->first_process >= hang->launch->rank_count;
        left += !told[i];
    }
    for (size_t i = 0; left && groups < MOST_GROUPS; i++) {
        if (told[i])
            continue;

        struct mpi_pending shared = summary->pending[i];
        /* A few ranks are told one by one, with their peers. */
        size_t count =
            mpi_gather_pending(summary, mpi, told, &shared, left + groups <= MOST_GROUPS, group);
        buffer_add(out, groups++ ? "; " : "");
        mpi_add_ranks(out, mpi, group, count);
        buffer_add(out, count == 1 ? " waits" : " wait");
        if (shared.peer != MPI_NONE) {
            buffer_add(out, " for ");
            mpi_add_process(out, mpi, shared.peer);
        }
        if (shared.peer != MPI_NONE && shared.tag >= 0)
            buffer_printf(out, " (tag %d)", shared.tag);
        buffer_add(out, " in ");
        mpi_add_place(out, mpi, shared.region, shared.site);
        left -= count;
    }
    if (left)
        buffer_printf(out, "; `sonde mpi` lists the other %zu", left);
}

const struct feature mpi_hang_features[] = {
    {"hang_time", "s", "For how long the ranks have been stuck, or 0.", .number = hang_time,
     NO_PROFILE},
    {"deadlock", "", "1 if some of them wait for each other in a circle, or 0.", .number = hang_is,
     .argument = HANG_CYCLE, NO_METRIC},
    {"deadlock_in_sends", "", "1 if all of those are in blocking sends, or 0.",
     .number = all_in_role, .argument = ROLE_SEND, NO_METRIC},
    {"hang_on_sleeper", "", "1 if they wait for ranks that do nothing outside MPI, or 0.",
     .number = hang_is, .argument = HANG_ASLEEP, NO_METRIC},
    {"hang_on_leaver", "", "1 if they wait for ranks that have ended, or 0.", .number = hang_is,
     .argument = HANG_GONE, NO_METRIC},
    {"hang_ranks", "", "The ranks in the circle, those waited for, or those in the rarest call.",
     FEATURE_RANK, .text = name_culprits},
    {"hang_nodes", "", "Of several nodes, theirs.", FEATURE_NODES,
     .pick_nodes = find_culprit_nodes},
    {"hang_call", "", "The call and site that the first is stuck in.", FEATURE_SITE,
     .text = name_call},
    {"hang_calls", "", "Which rank waits for which, and where.", FEATURE_TEXT,
     .text = describe_calls},
    {0},
};
