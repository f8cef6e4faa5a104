#include "formats/accounting/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "formats/bounds.h"

struct change {
    double unix_s, bytes;
};

enum step_kind step_kind_of(const char *label)
{
    if (strcmp(label, "batch") == 0 || strncmp(label, "interactiv", 9) == 0)
        return STEP_SCRIPT;
    return strcmp(label, "extern") == 0 ? STEP_EXTERN : STEP_TASKS;
}

static double or_zero(double value)
{
    return isnan(value) ? 0 : value;
}

static void add_memory(struct steps *steps, const struct step *step)
{
    double sum_bytes = step->peak_sum_bytes, peak_bytes = step->task_peak_bytes;

    steps->task_peak_bytes = fmax(steps->task_peak_bytes, peak_bytes);
    if (step->kind != STEP_TASKS) {
        steps->script_bytes += or_zero(peak_bytes);
        return;
    }
    if (!(peak_bytes > 0) && !(sum_bytes > 0))
        return;
    double node_bytes = sum_bytes / step->nodes;
    if (!(sum_bytes > 0)) {
        sum_bytes = peak_bytes * step->tasks;
        node_bytes = peak_bytes * ceil(step->tasks / step->nodes);
        steps->peak_is_bound |= step->tasks > step->nodes;
    }
    steps->lacks_tasks |= isnan(node_bytes);
    steps->node_peak_bytes = fmax(steps->node_peak_bytes, fmax(node_bytes, peak_bytes));
    if (step->end_unix_s > step->start_unix_s && !isnan(sum_bytes)) {
        const struct change changes[] = {{step->start_unix_s, sum_bytes},
                                         {step->end_unix_s, -sum_bytes}};
        buffer_append(&steps->changes, changes, sizeof(changes));
    }
}

static void add_nodes(struct steps *steps, const struct step *step)
{
    steps->most_nodes = fmax(steps->most_nodes, step->kind == STEP_SCRIPT ? 1 : step->nodes);
    steps->lacks_nodes |=
        (!step->node_list && step->kind == STEP_TASKS) || steps->lists.length > MAX_STEP_LIST_BYTES;
    if (!step->node_list || steps->lists.length > MAX_STEP_LIST_BYTES ||
        (steps->lists.length && !strcmp(steps->lists.data + steps->last_list, step->node_list)))
        return;
    buffer_add(&steps->lists, steps->lists.length ? "," : "");
    steps->last_list = steps->lists.length;
    buffer_add(&steps->lists, step->node_list);
}

void steps_add(struct steps *steps, const struct step *step)
{
    double cpu_s = or_zero(fmax(step->cpu_s, step->sampled_cpu_s));

    if (++steps->count > MAX_JOB_STEPS) {
        steps->is_partial = true;
        return;
    }
    steps->ran_out_of_memory |= step->ran_out_of_memory;
    steps->cpu_s += cpu_s;
    steps->user_s += step->user_s;
    steps->system_s += step->system_s;
    add_memory(steps, step);
    if (step->kind == STEP_EXTERN)
        steps->extern_cpu_s += cpu_s;
    else
        add_nodes(steps, step);
}

const char *steps_doubt(const struct steps *steps)
{
    if (steps->count > MAX_JOB_STEPS)
        return "a job has more than the limit of 1048576 steps, so their use was left out";
    if (steps->lacks_nodes && steps->lists.length > MAX_STEP_LIST_BYTES)
        return "the node lists of a job's steps are over the limit of 16 MiB, and were left out";
    return NULL;
}

/* A step that starts in the second in which another ends follows it. */
static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;

    if (a->unix_s != b->unix_s)
        return a->unix_s < b->unix_s ? -1 : 1;
    return (a->bytes > b->bytes) - (a->bytes < b->bytes);
}

static double most_at_once_bytes(struct steps *steps)
{
    struct change *changes = (struct change *)steps->changes.data;
    size_t count = steps->changes.length / sizeof(*changes);
    double bytes = 0, most_bytes = 0;

    if (count > 2)
        qsort(changes, count, sizeof(*changes), compare_changes);
    for (size_t i = 0; i < count; i++)
        most_bytes = fmax(most_bytes, bytes += changes[i].bytes);
    return most_bytes;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Gives the number of nodes in all the steps' lists together, or NaN. */
static double unite_lists(struct steps *steps)
{
    struct buffer text = {0};
    long count = hostlist_expand(&text, steps->lists.data);
    const char **names = count > 0 ? calloc((size_t)count, sizeof(*names)) : NULL;
    const char *name = text.data;
    size_t distinct = 0;

    for (long i = 0; names && i < count; i++, name += strlen(name) + 1)
        names[i] = name;
    if (names)
        qsort(names, (size_t)count, sizeof(*names), compare_names);
    for (long i = 0; names && i < count; i++)
        if (!distinct || strcmp(names[distinct - 1], names[i]) != 0)
            names[distinct++] = names[i];
    hostlist_format(&steps->used_list, names, distinct);
    free(names);
    buffer_release(&text);
    return distinct ? (double)distinct : NAN;
}

static void fold_nodes(struct steps *steps, struct account *account)
{
    /* An empty extern step takes milliseconds. */
    bool worked_outside_steps = steps->extern_cpu_s > 1 + 0.01 * steps->cpu_s;
    double used = steps->most_nodes;

    buffer_clear(&steps->used_list);
    if (used >= account->nodes) {
        account->nodes_used = account->nodes;
        return;
    }
    if (used == 0 || steps->lacks_nodes || worked_outside_steps || account->state == JOB_RUNNING)
        return;
    if (steps->last_list)
        used = unite_lists(steps);
    else
        buffer_add(&steps->used_list, buffer_text(&steps->lists));
    account->nodes_used = used > account->nodes ? account->nodes : used;
    if (used < account->nodes && steps->used_list.length)
        account->used_node_list = steps->used_list.data;
}

static void fold_use(struct steps *steps, struct account *account)
{
    if (steps->cpu_s > 0 && !(account->cpu_s >= steps->cpu_s))
        account->cpu_s = steps->cpu_s;
    if (!(account->user_s + account->system_s > 0) && steps->user_s + steps->system_s > 0) {
        account->user_s = steps->user_s;
        account->system_s = steps->system_s;
    }
    if (!(steps->task_peak_bytes > 0 || steps->node_peak_bytes > 0))
        return;
    account->task_peak_bytes = steps->task_peak_bytes > 0 ? steps->task_peak_bytes : NAN;
    if (steps->lacks_tasks)
        return;
    double nodes = isnan(account->nodes_used) ? account->nodes : account->nodes_used;
    account->memory_peak_bytes =
        steps->script_bytes + fmax(steps->node_peak_bytes, most_at_once_bytes(steps) / nodes);
    account->memory_peak_is_bound = steps->peak_is_bound;
}

int steps_fold(struct steps *steps, struct account *account)
{
    if (steps->ran_out_of_memory && (account->state == JOB_FAILED || account->state == JOB_KILLED))
        account->state = JOB_OUT_OF_MEMORY;
    if (steps->count && !steps->is_partial && account->never_ran != 1) {
        fold_nodes(steps, account);
        if (account->state != JOB_RUNNING)
            fold_use(steps, account);
    }
    return steps->changes.failed || steps->lists.failed || steps->used_list.failed ? -1 : 0;
}

void steps_clear(struct steps *steps)
{
    buffer_clear(&steps->changes);
    buffer_clear(&steps->lists);
    *steps = (struct steps){
        .changes = steps->changes, .lists = steps->lists, .used_list = steps->used_list};
}

void steps_release(struct steps *steps)
{
    buffer_release(&steps->changes);
    buffer_release(&steps->lists);
    buffer_release(&steps->used_list);
}
