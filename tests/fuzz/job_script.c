#include "fuzz/job_script.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "fuzz/fuzz.h"
#include "model/account.h"
#include "model/cluster.h"

enum {
    BUDGET = 9000,
    MOST_NODES = 40,
    MOST_SERIES = 30, /* of a node */
};

unsigned script_byte(struct script *script)
{
    return script->at < script->end ? *script->at++ : 0;
}

int32_t script_index(struct script *script, int32_t lowest, size_t limit)
{
    return lowest + (int32_t)script_byte(script) % ((int32_t)limit - lowest);
}

double script_number(struct script *script)
{
    static const double odd[] = {NAN,  INFINITY, -INFINITY, DBL_MAX, -DBL_MAX, DBL_TRUE_MIN,
                                 1e99, -1e99,    1e19,      1e-30,   0x1p63,   1e39};
    unsigned digits = script_byte(script), power = script_byte(script);

    if (power >= 240)
        return odd[(power - 240) % ARRAY_LENGTH(odd)];
    return (power < 200 ? 1.0 : -1.0) * digits * pow(10, (int)(power % 20) - 6);
}

int64_t script_count(struct script *script)
{
    double number = fabs(script_number(script));

    return number < 0x1p63 ? (int64_t)number : INT64_MAX;
}

const char *script_text(struct script *script)
{
    const char *text = (const char *)script->at;
    size_t length =
        script->at < script->end ? strnlen(text, (size_t)(script->end - script->at)) : 0;

    script->at += length;
    script_byte(script);
    return arena_printf(&script->job->arena, "%.*s", (int)length, length ? text : "");
}

static struct node *last_node(struct script *script)
{
    struct job *job = script->job;

    return job->node_count ? job->nodes[job->node_count - 1] : job_node(job, "n1");
}

static void set_ending(struct script *script)
{
    struct job *job = script->job;
    unsigned flags = script_byte(script);

    job->state = (enum job_state)script_index(script, 0, JOB_STATE_COUNT);
    job->complete = !(flags & 1);
    job->shares_nodes = flags & 2;
    job->memory_is_default = flags & 4;
    job->mpi.trace_is_cut = job->io.truncated = flags & 8;
}

static void set_number(struct script *script)
{
    struct job *job = script->job;
    double *numbers[] = {&job->duration_s, &job->start_unix_s, &job->time_limit_s,
                         &job->exit_code,  &job->signal,       &job->io.side_threads_s};
    double *number = numbers[script_index(script, 0, ARRAY_LENGTH(numbers))];

    *number = script_number(script);
}

static void set_text(struct script *script)
{
    struct job *job = script->job;
    const char **texts[] = {&job->id,
                            &job->name,
                            &job->command,
                            &job->scheduler,
                            &job->partition,
                            &job->user,
                            &job->launch.modules,
                            &job->io.unavailable,
                            &job->mpi.unavailable,
                            &job->unavailable[METRIC_FLOPS]};
    const char **text = texts[script_index(script, 0, ARRAY_LENGTH(texts))];

    *text = script_text(script);
}

static void add_warning(struct script *script)
{
    job_warn(script->job, "%s", script_text(script));
}

/* It is like the node before it. */
static void add_node(struct script *script)
{
    struct job *job = script->job;
    struct node *before = job->node_count ? last_node(script) : NULL;
    struct node *node = job->node_count < MOST_NODES ? job_node(job, script_text(script)) : before;

    require(node);
    node->status = (enum node_status)script_index(script, 0, NODE_STATUS_COUNT);
    for (size_t i = 0; before && i < node_figure_count; i++)
        *node_figure(node, &node_figures[i]) = *node_figure(before, &node_figures[i]);
}

static void set_node_figure(struct script *script)
{
    const struct node_figure *figure = &node_figures[script_index(script, 0, node_figure_count)];

    *node_figure(last_node(script), figure) = script_number(script);
}

static void add_series(struct script *script)
{
    struct node *node = last_node(script);
    int32_t metric = script_index(script, 0, METRIC_COUNT + 1);
    unsigned flags = script_byte(script);
    const char *name = metric < METRIC_COUNT ? metric_catalogue[metric].name : script_text(script);
    const char *device = flags & 1 ? script_text(script) : NULL;

    if (node->series_count == MOST_SERIES)
        return;
    struct series *series = script->series = job_series(script->job, node, name, device);
    if (series->metric == METRIC_FOREIGN)
        series->unit = script_text(script);
    series->scope = flags & 2 ? SERIES_NODE : SERIES_JOB;
    series->kind = (enum series_kind)(flags / 4 % 3);
    series->step_s = script_number(script);
    if (flags & 128) {
        series->factor = script_number(script);
        series->offset_s = script_number(script);
    }
    script->time_s = 0;
}

/* A stretch with a slope, pulses and noise. Each sample comes a step after the last. */
static void add_samples(struct script *script)
{
    struct series *series = script->series;
    unsigned count = script_byte(script), period = script_byte(script) + 1;
    unsigned high = script_byte(script), noise = script_byte(script), random = count;
    double step_s = script_number(script), level = script_number(script);
    double slope = script_number(script), height = script_number(script);

    for (unsigned i = 0; series && i < count && script->budget-- > 0; i++) {
        random = random * 1664525 + 1013904223;
        double value = level * (1 + noise * 1e-5 * (random >> 22)) + slope * i +
                       (i % period < high ? height : 0);
        if (series->kind == SERIES_COUNTER && series->sample_count && i)
            value = series->samples[series->sample_count - 1].value + value * step_s;
        require(series_append(series, script->time_s, value) == 0);
        script->time_s += step_s;
    }
}

static void add_program(struct script *script)
{
    struct program *program = job_program(script->job, script_text(script));

    program->user_s = script_number(script);
    program->system_s = script_number(script);
    program->processes = 1;
}

static void add_placement(struct script *script)
{
    struct job_launch *launch = &script->job->launch;
    struct placement *placement = ARRAY_APPEND(launch->placements, launch->placement_count);

    launch->launcher = (enum launcher)script_index(script, 0, LAUNCHER_COUNT);
    placement->node = last_node(script);
    placement->launch = script_index(script, 0, 2);
    placement->rank = script_index(script, 0, 8);
    placement->pid = placement->rank + 1;
    placement->cpus = script_text(script);
    placement->cores = script_number(script);
    placement->threads = script_number(script);
    placement->cpu_s = script_number(script);
}

static void add_variable(struct script *script)
{
    struct job_launch *launch = &script->job->launch;
    struct variable *variable = ARRAY_APPEND(launch->variables, launch->variable_count);

    variable->name = script_text(script);
    variable->value = script_text(script);
}

static void set_account(struct script *script)
{
    size_t member = (size_t)script_index(script, 0, account_number_count + METRIC_COUNT);
    struct account account;
    struct error error;

    account_clear(&account);
    if (member < account_number_count)
        ACCOUNT_NUMBER(&account, member) = script_number(script);
    else
        account.averages[member - account_number_count] = script_number(script);
    require(account_describe(&account, script->job, &error) == 0);
}

static void destroy_cluster(void *cluster)
{
    cluster_release(cluster);
    free(cluster);
}

/* Of two partitions, the first of which is the job's. */
static void describe_cluster(struct script *script)
{
    struct cluster *cluster = calloc(1, sizeof(*cluster));

    require(cluster && job_adopt(script->job, cluster, destroy_cluster) == 0);
    for (int i = 0; i < 2; i++) {
        struct partition *partition = cluster_partition(cluster, script_text(script));
        partition->special = (enum special_resource)script_index(script, 0, SPECIAL_COUNT);
        for (size_t k = 0; k < partition_figure_count; k++)
            PARTITION_FIGURE(partition, k) = script_number(script);
    }
    script->job->partition = cluster->partitions[0].name;
    cluster_describe_job(cluster, script->job);
}

static void add_case(struct script *script)
{
    struct job *job = script->job;

    job->cases = arena_alloc(&job->arena, job->case_count = 1, sizeof(*job->cases));
    job->cases->sign = script_text(script);
    job->cases->id = job->cases->cause = job->cases->fix = script_text(script);
    job->cases->traits = script_text(script);
}

static void run_commands(struct script *script);

/* Runs the next bytes several times. */
static void repeat(struct script *script)
{
    unsigned times = script_byte(script);
    size_t bytes = script_byte(script);
    const uint8_t *start = script->at, *end = script->end;

    script->end = bytes < (size_t)(end - start) ? start + bytes : end;
    while (times--) {
        script->at = start;
        run_commands(script);
    }
    script->end = end;
}

static const struct script_command job_commands[] = {
    {'E', set_ending},       {'J', set_number},      {'T', set_text},     {'W', add_warning},
    {'N', add_node},         {'F', set_node_figure}, {'S', add_series},   {'V', add_samples},
    {'P', add_program},      {'L', add_placement},   {'X', add_variable}, {'A', set_account},
    {'C', describe_cluster}, {'K', add_case},        {'R', repeat},       {0},
};

static void run_commands(struct script *script)
{
    while (script->at < script->end && script->budget-- > 0) {
        char letter = (char)script_byte(script);
        for (const struct script_command *command = letter < 'a' ? job_commands : call_commands;
             command->letter; command++)
            if (command->letter == letter)
                command->run(script);
    }
}

struct job *job_from_script(const uint8_t *data, size_t size)
{
    struct script script = {data, data + size, job_create(), .budget = BUDGET};

    require(script.job);
    script_start_calls(&script);
    run_commands(&script);
    require(!script.job->arena.failed);
    return script.job;
}
