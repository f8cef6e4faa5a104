/* Laying an account over a job. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "model/account.h"
#include "model/numbers.h"

/* A recording sees a signal, or breaks off; only the scheduler knows why. */
static void fill_ending(struct job *job, const struct account *account)
{
    bool is_open =
        job->state == JOB_UNKNOWN || job->state == JOB_RUNNING || job->state == JOB_INTERRUPTED;
    bool by_scheduler = account->state == JOB_TIMEOUT || account->state == JOB_CANCELLED ||
                        account->state == JOB_OUT_OF_MEMORY || account->state == JOB_NODE_FAIL;

    if (account->state == JOB_UNKNOWN ||
        (account->state == JOB_RUNNING && job->state != JOB_UNKNOWN))
        return;
    if (is_open || (by_scheduler && job->state != JOB_COMPLETED))
        job->state = account->state;
    job->awaits_ending = false;
    fill_number(&job->exit_code, account->exit_code);
    fill_number(&job->signal, account->signal);
}

static void fill_description(struct job *job, const struct account *account)
{
    fill_text(&job->id, account->id);
    fill_text(&job->name, account->name);
    fill_text(&job->command, account->command);
    fill_text(&job->cluster, account->cluster);
    fill_text(&job->partition, account->partition);
    fill_text(&job->user, account->user);
    fill_text(&job->account, account->account);
    fill_text(&job->scheduler, account->scheduler);
    fill_number(&job->start_unix_s, account->start_unix_s);
    fill_number(&job->duration_s, account_duration_s(account));
    fill_number(&job->time_limit_s, account->time_limit_s);
    fill_ending(job, account);
    job->shares_nodes |= account->shares_nodes == 1;
    if (!isnan(account->memory_limit_bytes) && account_asked_for_memory(account) != 1)
        job->memory_is_default = true;
}

void account_outline(struct account *account, struct job *job)
{
    *job = (struct job){.accounts = account, .complete = account->state != JOB_RUNNING};
    job->start_unix_s = job->duration_s = job->time_limit_s = job->exit_code = job->signal = NAN;
    fill_description(job, account);
}

static int compare_short_names(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    size_t a_length = hostlist_short_length(a), b_length = hostlist_short_length(b);

    return a_length == b_length ? memcmp(a, b, a_length) : a_length < b_length ? -1 : 1;
}

/* Names to look up without regard to their domains. */
struct name_set {
    const char **names;
    size_t count;
    struct buffer text;
};

static bool set_holds(const struct name_set *set, const char *name)
{
    return set->count &&
           bsearch(&name, set->names, set->count, sizeof(*set->names), compare_short_names);
}

static void sort_set(struct name_set *set)
{
    if (set->count)
        qsort(set->names, set->count, sizeof(*set->names), compare_short_names);
}

/* A malformed list gives an empty set. */
static int set_of_list(struct name_set *set, const char *list)
{
    long count = list ? hostlist_expand(&set->text, list) : 0;

    if (count <= 0)
        return set->text.failed ? -1 : 0;
    if (!(set->names = calloc((size_t)count, sizeof(*set->names))))
        return -1;
    for (const char *name = set->text.data; count--; name += strlen(name) + 1)
        set->names[set->count++] = name;
    sort_set(set);
    return 0;
}

static int set_of_nodes(struct name_set *set, const struct job *job)
{
    if (!(set->names = calloc(job->node_count + 1, sizeof(*set->names))))
        return -1;
    for (; set->count < job->node_count; set->count++)
        set->names[set->count] = job->nodes[set->count]->name;
    sort_set(set);
    return 0;
}

static void release_set(struct name_set *set)
{
    free(set->names);
    buffer_release(&set->text);
}

static int add_missing_nodes(struct job *job, const struct name_set *allocated,
                             const struct name_set *used, const struct name_set *known)
{
    const char *name = allocated->text.data;

    /* Under other names, the measured nodes would be there twice. */
    for (size_t i = 0; i < known->count; i++)
        if (!set_holds(allocated, known->names[i]))
            return 0;
    for (size_t i = 0; i < allocated->count; i++, name += strlen(name) + 1) {
        if (set_holds(known, name))
            continue;
        struct node *node = job_node(job, name);
        if (!node)
            return -1;
        node->status = used->count && !set_holds(used, name) ? NODE_RAN_NOTHING : NODE_UNMEASURED;
    }
    return 0;
}

static int add_nodes(struct job *job, const struct account *account)
{
    struct name_set allocated = {0}, used = {0}, known = {0};
    bool failed = set_of_list(&allocated, account->node_list) < 0 ||
                  set_of_list(&used, account->used_node_list) < 0 ||
                  set_of_nodes(&known, job) < 0 ||
                  add_missing_nodes(job, &allocated, &used, &known) < 0;

    release_set(&allocated);
    release_set(&used);
    release_set(&known);
    return failed ? -1 : 0;
}

/* Accounts do not say how an allocation was spread, so each node gets an even share. */
static void share_allocation(struct job *job, const struct account *account)
{
    double threads = account->threads_per_core;

    if (!job->node_count || !job->nodes[0]->name[0])
        return;
    fill_number(&threads, job->nodes[0]->threads_per_core);
    for (size_t i = 0; i < job->node_count; i++) {
        struct node *node = job->nodes[i];
        fill_number(&node->threads_per_core, threads);
        fill_number(&node->cores, account->cpus / account->nodes / (threads > 1 ? threads : 1));
        fill_number(&node->gpus, account->gpus / account->nodes);
        fill_number(&node->memory_limit_bytes, account->memory_limit_bytes / account->nodes);
    }
}

int account_describe(const struct account *account, struct job *job, struct error *error)
{
    struct account *copy = arena_alloc(&job->arena, 1, sizeof(*copy));

    if (!copy)
        return error_no_memory(error);
    *copy = *account;
    for (size_t i = 0; i < account_text_count; i++)
        ACCOUNT_TEXT(copy, i) = arena_text(&job->arena, ACCOUNT_TEXT(copy, i));
    if (job->accounts)
        account_fill(copy, job->accounts);
    job->accounts = copy;
    fill_description(job, copy);
    if (job_is_only_accounted(job))
        job->complete = job->state != JOB_RUNNING;
    if (add_nodes(job, copy) < 0 || job->arena.failed)
        return error_no_memory(error);
    share_allocation(job, copy);
    return 0;
}
