#include "collect/footprint.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "collect/scan.h"

/* Each of the two budgets gains this share of the time that passes. */
static const double BUDGET_SHARE = 0.001, FIRST_BUDGET_S = 0.02, FULL_BUDGET_S = 0.1;
/* What smaps_rollup costs, with pages of 4 KiB. */
static const double WALK_S = 1e-4, WALK_S_PER_BYTE = 1e-11;

enum {
    NEGLIGIBLE_BYTES = 4 << 20,
    WALKS_PER_SAMPLE = 8,
    /* A child of vfork, whose pages seem its own though they are its parent's, makes fewer. */
    SPAWN_FAULTS = 256,
};

/* The processes that stem from one exec. Only they can share anonymous pages. */
struct family {
    int64_t stack_address, largest_bytes;
};

void footprint_start(struct footprint *footprint)
{
    *footprint = (struct footprint){.anonymous_budget_s = FIRST_BUDGET_S,
                                    .shared_budget_s = FIRST_BUDGET_S,
                                    .lowest_node_shared_bytes = INT64_MAX};
}

void footprint_release(struct footprint *footprint)
{
    free(footprint->families);
}

static double walk_cost_s(const struct process *process)
{
    const struct process_memory *memory = &process->memory;

    return WALK_S + WALK_S_PER_BYTE * (double)(memory->anonymous_bytes + memory->shared_bytes +
                                               memory->file_bytes);
}

static const char *walk_pages(const struct tree *tree, const struct process *process)
{
    return root_read(tree->root, NULL, "proc/%d/smaps_rollup", process->pid);
}

static bool may_share_much(const struct tree *tree, const struct process *process)
{
    if (!process->stat.forked || process->memory.anonymous_bytes < NEGLIGIBLE_BYTES)
        return false;
    if (process->stat.usage.own[TALLY_MINOR_FAULTS] >= SPAWN_FAULTS)
        return true;

    const struct process *parent = tree_find(tree, process->stat.parent);
    return process->first_sample < tree->sample && !(parent && parent->held_threads > 0);
}

static struct process *longest_unmeasured(const struct tree *tree)
{
    struct process *found = NULL;

    for (struct process *process = NULL; (process = tree_next(tree, process));)
        if (process->memory.measured_sample <
                (found ? found->memory.measured_sample : tree->sample) &&
            may_share_much(tree, process))
            found = process;
    return found;
}

/* Shared memory is among the dirty pages too, so each of the two differences is a lower bound. */
static void measure_inherited(const struct tree *tree, struct process *process)
{
    struct process_memory *memory = &process->memory;
    const char *text = walk_pages(tree, process);
    int64_t anonymous = scan_value(text, "Anonymous:");

    memory->measured_sample = tree->sample;
    memory->inherited_bytes =
        anonymous < 0 ? -1
                      : larger(larger(anonymous - scan_value(text, "Private_Dirty:"), 0),
                               scan_value(text, "Shared_Dirty:") - memory->shared_bytes);
}

static void measure_forks(struct footprint *footprint, const struct tree *tree)
{
    for (int walks = 0; walks < WALKS_PER_SAMPLE; walks++) {
        struct process *process = longest_unmeasured(tree);
        /* A process too large for a full budget is measured on credit. */
        if (!process || footprint->anonymous_budget_s < fmin(walk_cost_s(process), FULL_BUDGET_S))
            return;
        footprint->anonymous_budget_s -= walk_cost_s(process);
        measure_inherited(tree, process);
    }
}

static int64_t inherited_bytes(const struct tree *tree, const struct process *process)
{
    const struct process_memory *memory = &process->memory;

    if (memory->measured_sample && memory->inherited_bytes >= 0)
        return smaller(memory->inherited_bytes, memory->anonymous_bytes);
    /* A fork gets a page of its own only through a fault. */
    int64_t pages = memory->anonymous_bytes / tree->root->page_bytes;
    return larger(pages - process->stat.usage.own[TALLY_MINOR_FAULTS], 0) * tree->root->page_bytes;
}

/* Finds the process's family among the first `count`, or adds it. NULL when out of memory. */
static struct family *find_family(struct footprint *footprint, const struct process *process,
                                  size_t *count)
{
    for (size_t i = *count; process->stat.forked && i-- > 0;)
        if (footprint->families[i].stack_address == process->stat.stack_address)
            return &footprint->families[i];
    if (*count == footprint->family_capacity &&
        !ARRAY_APPEND(footprint->families, footprint->family_capacity))
        return NULL;
    footprint->families[*count] = (struct family){process->stat.stack_address, 0};
    return &footprint->families[(*count)++];
}

/* A page counts for the eldest process that maps it. Unlike proportional shares, that stays true
 * between measurements as workers come and go, and never needs a walk of the parent. */
static int64_t sum_anonymous(struct footprint *footprint, const struct tree *tree)
{
    size_t family_count = 0;
    int64_t sum = 0;

    for (const struct process *process = NULL; (process = tree_next(tree, process));) {
        struct family *family = find_family(footprint, process, &family_count);

        add_bounded(&sum, process->memory.anonymous_bytes);
        if (family) {
            sum -= smaller(inherited_bytes(tree, process), family->largest_bytes);
            family->largest_bytes = larger(family->largest_bytes, process->memory.anonymous_bytes);
        }
    }
    return sum;
}

static bool is_close(int64_t bytes, int64_t other_bytes)
{
    return llabs(bytes - other_bytes) <= bytes / 100;
}

/* Proportional shares add up only if they are taken together, while no process maps more. -1 if
 * one does, or a share is missing. */
static int64_t measure_shared(const struct tree *tree, int64_t resident_before)
{
    int64_t sum = 0, resident_after = 0;

    for (const struct process *process = NULL; (process = tree_next(tree, process));) {
        if (process->memory.shared_bytes == 0)
            continue;
        int64_t share = scan_value(walk_pages(tree, process), "Pss_Shmem:");
        if (share < 0)
            return -1;
        add_bounded(&sum, share);
    }
    for (struct process *process = NULL; (process = tree_next(tree, process));)
        add_bounded(&resident_after, larger(scan_value(root_read(tree->root, &process->status_file,
                                                                 "proc/%d/status", process->pid),
                                                       "RssShmem:"),
                                            0));
    return is_close(resident_before, resident_after) ? sum : -1;
}

static int64_t sum_shared(struct footprint *footprint, const struct tree *tree, int64_t node_bytes)
{
    int64_t sum = 0, largest = 0;
    double cost_s = 0;

    for (const struct process *process = NULL; (process = tree_next(tree, process));) {
        add_bounded(&sum, process->memory.shared_bytes);
        largest = larger(largest, process->memory.shared_bytes);
        cost_s += process->memory.shared_bytes > 0 ? walk_cost_s(process) : 0;
    }
    bool measured = is_close(sum, footprint->shared_sum_bytes);
    bool steady = is_close(sum, footprint->last_shared_sum_bytes);
    footprint->last_shared_sum_bytes = sum;
    if (!measured && steady && sum - largest >= NEGLIGIBLE_BYTES &&
        cost_s <= footprint->shared_budget_s) {
        footprint->shared_budget_s -= cost_s;
        footprint->shared_bytes = measure_shared(tree, sum);
        footprint->shared_sum_bytes = sum;
        measured = true;
    }

    /* Failing that, the node's growth tells how much lies between the two bounds. */
    int64_t estimate = measured && footprint->shared_bytes >= 0
                           ? footprint->shared_bytes
                           : node_bytes - footprint->lowest_node_shared_bytes;
    return larger(smaller(estimate, sum), largest);
}

int64_t footprint_measure(struct footprint *footprint, const struct tree *tree, double interval_s,
                          int64_t node_shared_bytes, int64_t own_bytes)
{
    double gain_s = BUDGET_SHARE * interval_s;

    footprint->anonymous_budget_s = fmin(footprint->anonymous_budget_s + gain_s, FULL_BUDGET_S);
    footprint->shared_budget_s = fmin(footprint->shared_budget_s + gain_s, FULL_BUDGET_S);
    if (node_shared_bytes >= 0)
        footprint->lowest_node_shared_bytes =
            smaller(footprint->lowest_node_shared_bytes, node_shared_bytes);
    measure_forks(footprint, tree);
    return sum_anonymous(footprint, tree) +
           larger(sum_shared(footprint, tree, node_shared_bytes) - own_bytes, 0);
}
