/* Features of where a launcher put the ranks. They describe the node whose threads are most
 * crowded. */
#include <math.h>
#include <string.h>

#include "analysis/features/feature.h"

/* Ranks of one launch on one node that are all bound to the same cores. */
struct pile {
    const struct placement *first;
    double ranks, threads;
};

static bool shares_cores(const struct placement *a, const struct placement *b)
{
    return a->launch == b->launch && a->node == b->node && a->cpus && b->cpus &&
           strcmp(a->cpus, b->cpus) == 0;
}

static double crowding_of(struct pile pile)
{
    return pile.first
               ? pile.threads / (pile.first->cores * fmax(pile.first->node->threads_per_core, 1))
               : 0;
}

/* Placements are in order of node, so a pile is found among its first rank's neighbours. */
static struct pile worst_pile(const struct job_launch *launch)
{
    const struct placement *end = launch->placements + launch->placement_count;
    struct pile worst = {0};

    for (const struct placement *first = launch->placements; first < end; first++) {
        struct pile pile = {first, 0, 0};
        if (!(first->cores < first->node->cores))
            continue;
        for (const struct placement *other = first; other < end && other->node == first->node;
             other++) {
            if (shares_cores(first, other)) {
                pile.ranks++;
                pile.threads += fmax(other->threads, 1);
            }
        }
        if (crowding_of(pile) > fmax(crowding_of(worst), 1))
            worst = pile;
    }
    return worst;
}

enum pile_figure {
    RANKS,
    THREADS,
    CORES
};

static double pile_figure(const struct scope *scope, int what)
{
    struct pile pile = worst_pile(&scope->study->job->launch);

    if (!pile.first)
        return what == RANKS ? 0 : NAN;
    return what == RANKS ? pile.ranks : what == THREADS ? pile.threads : pile.first->cores;
}

static void name_cpus(const struct scope *scope, int unused, struct buffer *out)
{
    struct pile pile = worst_pile(&scope->study->job->launch);

    (void)unused;
    buffer_add(out, pile.first ? pile.first->cpus : "");
}

static void name_rank(const struct scope *scope, int unused, struct buffer *out)
{
    struct pile pile = worst_pile(&scope->study->job->launch);

    (void)unused;
    if (pile.first)
        buffer_printf(out, "%d", pile.first->rank);
}

static void find_node(const struct scope *scope, int unused, bool *picked)
{
    struct pile pile = worst_pile(&scope->study->job->launch);

    (void)unused;
    if (pile.first)
        picked[pile.first->node->index] = true;
}

static void name_fix(const struct scope *scope, int unused, struct buffer *out)
{
    const struct job_launch *launch = &scope->study->job->launch;
    struct pile pile = worst_pile(launch);

    (void)unused;
    if (!pile.first)
        return;
    double each = fmin(ceil(pile.threads / pile.ranks), floor(pile.first->node->cores));
    if (launch->launcher == LAUNCHER_OPEN_MPI)
        buffer_printf(out, "mpirun --map-by slot:PE=%.0f --bind-to core", each);
    else if (launch->launcher == LAUNCHER_MPICH)
        buffer_printf(out, "mpiexec -bind-to core:%.0f", each);
    else if (launch->launcher == LAUNCHER_SRUN)
        buffer_printf(out, "srun --cpus-per-task=%.0f --cpu-bind=cores", each);
}

const struct feature binding_features[] = {
    {"piled_ranks", "",
     "Ranks bound to the same few cores, with more threads than those can run, or 0.",
     .number = pile_figure, .argument = RANKS, NO_METRIC},
    {"piled_threads", "", "Their busy threads.", .number = pile_figure, .argument = THREADS,
     NO_METRIC},
    {"piled_cores", "", "The cores that they are bound to.", .number = pile_figure,
     .argument = CORES, NO_METRIC},
    {"piled_cpus", "", "Those, as a list of CPUs.", FEATURE_TEXT, .text = name_cpus},
    {"piled_rank", "", "The first of those ranks.", FEATURE_RANK, .text = name_rank},
    {"piled_node", "", "Its node.", FEATURE_NODES, .pick_nodes = find_node},
    {"binding_fix", "", "The launch options that give each thread a core.", FEATURE_TEXT,
     .text = name_fix},
    {0},
};
