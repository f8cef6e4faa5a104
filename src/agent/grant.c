#include "agent/grant.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"
#include "collect/scan.h"

enum {
    MAX_TEXT_BYTES = 255,
    MAX_NODE_LIST_BYTES = 4096,
};

/* Slurm puts the end of a job with no limit a year ahead. */
static const double UNLIMITED_S = 364 * 86400.0;
static const double MEBIBYTE = 1 << 20;

struct environment {
    const char *start, *end;
};

static const char *text(struct environment environment, const char *name)
{
    size_t length = strlen(name);

    for (const char *entry = environment.start; entry < environment.end; entry += strlen(entry) + 1)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=' && entry[length + 1])
            return entry + length + 1;
    return NULL;
}

/* -1 unless the whole value is a number. */
static int64_t number(struct environment environment, const char *name)
{
    const char *cursor = text(environment, name);
    int64_t value = scan_number(&cursor);

    return value >= 0 && !*cursor ? value : -1;
}

/* NaN for 0 too, which as a memory request means all that the node has. */
static double amount(struct environment environment, const char *name)
{
    int64_t value = number(environment, name);

    return value > 0 ? (double)value : NAN;
}

static char *copy(const char *value)
{
    return value ? strndup(value, MAX_TEXT_BYTES) : NULL;
}

static char *read_alias(struct environment environment)
{
    int64_t array = number(environment, "SLURM_ARRAY_JOB_ID");
    int64_t task = number(environment, "SLURM_ARRAY_TASK_ID");
    char alias[48];

    snprintf(alias, sizeof(alias), "%lld_%lld", (long long)array, (long long)task);
    return array >= 0 && task >= 0 ? strdup(alias) : NULL;
}

static long position_in(const char *node_list, const char *node)
{
    struct buffer names = {0};
    long count = node_list ? hostlist_expand(&names, node_list) : 0, position = 0;
    const char *name = buffer_text(&names);

    for (; position < count && strcmp(name, node) != 0; position++)
        name += strlen(name) + 1;
    buffer_release(&names);
    return position < count ? position : -1;
}

/* From a list such as "72(x2),36". */
static double count_at(const char *cursor, int64_t position)
{
    for (int64_t count; position >= 0 && (count = scan_number(&cursor)) > 0; cursor++) {
        int64_t times = 1;

        if (strncmp(cursor, "(x", 2) == 0) {
            cursor += 2;
            times = scan_number(&cursor);
            cursor += *cursor == ')';
        }
        if (position < times)
            return (double)count;
        position -= times;
        if (times < 1 || *cursor != ',')
            break;
    }
    return NAN;
}

void grant_clear(struct grant *grant)
{
    *grant = (struct grant){
        .restarts = -1, .cpus = NAN, .gpus = NAN, .memory_bytes = NAN, .time_limit_s = NAN};
}

void grant_release(struct grant *grant)
{
    free(grant->id);
    free(grant->alias);
    free(grant->name);
    free(grant->partition);
    free(grant->account);
    free(grant->node_list);
    grant_clear(grant);
}

bool grant_read(struct grant *grant, const char *strings, size_t bytes, const char *id,
                const char *node)
{
    struct environment environment = {strings, strings + bytes};
    const char *own_id = text(environment, "SLURM_JOB_ID");
    const char *node_list = text(environment, "SLURM_JOB_NODELIST");

    if (!own_id || number(environment, "SLURM_JOB_ID") < 0 || (id && strcmp(id, own_id) != 0))
        return false;

    /* In a step, SLURM_CPUS_ON_NODE counts only the step's. */
    double cpus =
        count_at(text(environment, "SLURM_JOB_CPUS_PER_NODE"), position_in(node_list, node));
    double node_bytes = amount(environment, "SLURM_MEM_PER_NODE") * MEBIBYTE;
    double limit_s =
        amount(environment, "SLURM_JOB_END_TIME") - amount(environment, "SLURM_JOB_START_TIME");
    if (isnan(cpus))
        cpus = amount(environment, "SLURM_CPUS_ON_NODE");
    *grant = (struct grant){
        .id = copy(own_id),
        .alias = read_alias(environment),
        .name = copy(text(environment, "SLURM_JOB_NAME")),
        .partition = copy(text(environment, "SLURM_JOB_PARTITION")),
        .account = copy(text(environment, "SLURM_JOB_ACCOUNT")),
        .node_list =
            node_list && strlen(node_list) < MAX_NODE_LIST_BYTES ? strdup(node_list) : NULL,
        .restarts = larger(number(environment, "SLURM_RESTART_COUNT"), 0),
        .cpus = cpus,
        .gpus = amount(environment, "SLURM_GPUS_ON_NODE"),
        .memory_bytes = isnan(node_bytes)
                            ? amount(environment, "SLURM_MEM_PER_CPU") * MEBIBYTE * cpus
                            : node_bytes,
        .memory_is_default = isnan(node_bytes),
        .time_limit_s = limit_s > 0 && limit_s < UNLIMITED_S ? limit_s : NAN,
    };
    return true;
}
