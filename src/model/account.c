#include "model/account.h"

#include <math.h>

#include "base/array.h"
#include "model/numbers.h"

const struct account_member account_texts[] = {
    {"cluster", offsetof(struct account, cluster)},
    {"id", offsetof(struct account, id)},
    {"alias", offsetof(struct account, alias)},
    {"name", offsetof(struct account, name)},
    {"command", offsetof(struct account, command)},
    {"partition", offsetof(struct account, partition)},
    {"user", offsetof(struct account, user)},
    {"account", offsetof(struct account, account)},
    {"scheduler", offsetof(struct account, scheduler)},
    {"node_list", offsetof(struct account, node_list)},
    {"used_node_list", offsetof(struct account, used_node_list)},
};
const struct account_member account_numbers[] = {
    {"submit_unix_s", offsetof(struct account, submit_unix_s)},
    {"start_unix_s", offsetof(struct account, start_unix_s)},
    {"end_unix_s", offsetof(struct account, end_unix_s)},
    {"duration_s", offsetof(struct account, duration_s)},
    {"time_limit_s", offsetof(struct account, time_limit_s)},
    {"exit_code", offsetof(struct account, exit_code)},
    {"signal", offsetof(struct account, signal)},
    {"nodes", offsetof(struct account, nodes)},
    {"gpus", offsetof(struct account, gpus)},
    {"cpus", offsetof(struct account, cpus)},
    {"memory_limit_bytes", offsetof(struct account, memory_limit_bytes)},
    {"memory_is_default", offsetof(struct account, memory_is_default)},
    {"shares_nodes", offsetof(struct account, shares_nodes)},
    {"cpu_s", offsetof(struct account, cpu_s)},
    {"user_s", offsetof(struct account, user_s)},
    {"system_s", offsetof(struct account, system_s)},
    {"memory_peak_bytes", offsetof(struct account, memory_peak_bytes)},
    {"nodes_used", offsetof(struct account, nodes_used)},
    {"never_ran", offsetof(struct account, never_ran)},
    {"threads_per_core", offsetof(struct account, threads_per_core)},
    {"memory_peak_is_bound", offsetof(struct account, memory_peak_is_bound)},
    {"task_peak_bytes", offsetof(struct account, task_peak_bytes)},
};
const size_t account_text_count = ARRAY_LENGTH(account_texts);
const size_t account_number_count = ARRAY_LENGTH(account_numbers);

void account_clear(struct account *account)
{
    *account = (struct account){0};
    for (size_t i = 0; i < account_number_count; i++)
        ACCOUNT_NUMBER(account, i) = NAN;
    for (size_t id = 0; id < METRIC_COUNT; id++)
        account->averages[id] = NAN;
}

void account_fill(struct account *account, const struct account *other)
{
    for (size_t i = 0; i < account_text_count; i++)
        fill_text(&ACCOUNT_TEXT(account, i), ACCOUNT_TEXT(other, i));
    for (size_t i = 0; i < account_number_count; i++)
        fill_number(&ACCOUNT_NUMBER(account, i), ACCOUNT_NUMBER(other, i));
    for (size_t id = 0; id < METRIC_COUNT; id++)
        fill_number(&account->averages[id], other->averages[id]);
    if (account->state == JOB_UNKNOWN)
        account->state = other->state;
}

double account_duration_s(const struct account *account)
{
    return isnan(account->duration_s) ? account->end_unix_s - account->start_unix_s
                                      : account->duration_s;
}

double account_cores(const struct account *account)
{
    return account->threads_per_core > 1 ? account->cpus / account->threads_per_core
                                         : account->cpus;
}

double account_average(const struct account *account, enum metric_id metric)
{
    bool of_gpus = metric == METRIC_GPU_UTIL || metric == METRIC_GPU_MEMORY;

    if (of_gpus ? account->gpus == 0 : account->shares_nodes == 1)
        return NAN;
    return account->averages[metric];
}

double account_asked_for_memory(const struct account *account)
{
    /* Sites divide a node's memory among its CPUs, which seldom comes to more. */
    static const double LARGEST_DEFAULT_CPU_BYTES = 4 * 0x1p30;

    if (isnan(account->memory_limit_bytes))
        return NAN;
    if (!isnan(account->memory_is_default))
        return account->memory_is_default == 0;
    return account->memory_limit_bytes > LARGEST_DEFAULT_CPU_BYTES * account->cpus ? 1 : NAN;
}
