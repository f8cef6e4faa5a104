#include "model/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "model/account.h"

const struct node_figure node_figures[] = {
    {"cores", offsetof(struct node, cores)},
    {"threads_per_core", offsetof(struct node, threads_per_core)},
    {"sockets", offsetof(struct node, sockets)},
    {"gpus", offsetof(struct node, gpus)},
    {"memory_limit_bytes", offsetof(struct node, memory_limit_bytes)},
    {"memory_total_bytes", offsetof(struct node, memory_total_bytes)},
    {"peak_flops", offsetof(struct node, peak_flops)},
    {"peak_memory_bytes_per_s", offsetof(struct node, peak_memory_bytes_per_s)},
    {"net_link_bytes_per_s", offsetof(struct node, net_link_bytes_per_s)},
    {"fabric_link_bytes_per_s", offsetof(struct node, fabric_link_bytes_per_s)},
    {"memory_peak_bytes", offsetof(struct node, memory_peak_bytes)},
};
const size_t node_figure_count = ARRAY_LENGTH(node_figures);

static const char *const state_names[JOB_STATE_COUNT] = {
    [JOB_UNKNOWN] = "unknown",     [JOB_RUNNING] = "running",
    [JOB_COMPLETED] = "completed", [JOB_FAILED] = "failed",
    [JOB_KILLED] = "killed",       [JOB_CANCELLED] = "cancelled",
    [JOB_TIMEOUT] = "timeout",     [JOB_OUT_OF_MEMORY] = "out_of_memory",
    [JOB_NODE_FAIL] = "node_fail", [JOB_INTERRUPTED] = "interrupted",
};

double *node_figure(struct node *node, const struct node_figure *figure)
{
    return (double *)((char *)node + figure->offset);
}

void node_forget_figures(struct node *node)
{
    for (size_t i = 0; i < node_figure_count; i++)
        *node_figure(node, &node_figures[i]) = NAN;
}

struct job *job_create(void)
{
    struct job *job = calloc(1, sizeof(*job));

    if (job) {
        job->start_unix_s = job->duration_s = job->time_limit_s = NAN;
        job->exit_code = job->signal = NAN;
        job->complete = true;
    }
    return job;
}

void job_destroy(struct job *job)
{
    if (!job)
        return;
    HASH_CLEAR(hh, job->nodes_by_name);
    for (size_t i = 0; i < job->node_count; i++) {
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            free(job->nodes[i]->series[j]->samples);
        free(job->nodes[i]->series);
    }
    for (struct job_source *source = job->sources, *next; source; source = next) {
        next = source->next;
        source->destroy(source->source);
        free(source);
    }
    free(job->nodes);
    free(job->programs);
    free(job->launch.variables);
    free(job->launch.placements);
    mpi_release(&job->mpi);
    free(job->warnings);
    arena_release(&job->arena);
    free(job);
}

struct node *job_node(struct job *job, const char *name)
{
    struct node *node, **slot;

    HASH_FIND_STR(job->nodes_by_name, name, node);
    if (node)
        return node;
    if (!(node = arena_alloc(&job->arena, 1, sizeof(*node))) ||
        !(slot = ARRAY_APPEND(job->nodes, job->node_count)))
        return NULL;
    *slot = node;
    node->name = arena_text(&job->arena, name);
    node->index = job->node_count - 1;
    node_forget_figures(node);
    HASH_ADD_KEYPTR(hh, job->nodes_by_name, node->name, strlen(node->name), node);
    return HASH_ADDED(node) ? node : NULL;
}

struct series *node_series(const struct node *node, const char *name, const char *device)
{
    for (size_t i = 0; i < node->series_count; i++) {
        struct series *series = node->series[i];
        bool same_device = device && series->device ? strcmp(device, series->device) == 0
                                                    : device == series->device;
        if (same_device && strcmp(series->name, name) == 0)
            return series;
    }
    return NULL;
}

struct series *job_series(struct job *job, struct node *node, const char *name, const char *device)
{
    struct series *series = node_series(node, name, device), **slot;

    if (series)
        return series;
    if (!(series = arena_alloc(&job->arena, 1, sizeof(*series))) ||
        !(slot = ARRAY_APPEND(node->series, node->series_count)))
        return NULL;
    enum metric_id id = metric_find(name);
    bool foreign = id == METRIC_FOREIGN;
    *series = (struct series){
        .name = foreign ? arena_text(&job->arena, name) : metric_catalogue[id].name,
        .unit = foreign ? "" : metric_catalogue[id].unit,
        .metric = id,
        .node = node,
        .device = arena_text(&job->arena, device),
        .factor = 1,
    };
    return *slot = series;
}

struct program *job_program(struct job *job, const char *name)
{
    for (size_t i = 0; i < job->program_count; i++)
        if (strcmp(job->programs[i].name, name) == 0)
            return &job->programs[i];

    struct program *program = ARRAY_APPEND(job->programs, job->program_count);
    if (program)
        program->name = arena_text(&job->arena, name);
    return program;
}

void job_warn(struct job *job, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    size_t index = 0;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    while (index < job->warning_count && strcmp(job->warnings[index], buffer_text(&text)) != 0)
        index++;
    if (index == job->warning_count) {
        const char **slot = text.failed ? NULL : ARRAY_APPEND(job->warnings, job->warning_count);
        if (slot)
            *slot = arena_text(&job->arena, buffer_text(&text));
        job->arena.failed |= !slot;
    }
    buffer_release(&text);
}

int job_adopt(struct job *job, void *source, void (*destroy)(void *source))
{
    struct job_source *entry = malloc(sizeof(*entry));

    if (!entry) {
        destroy(source);
        return -1;
    }
    *entry = (struct job_source){job->sources, source, destroy};
    job->sources = entry;
    return 0;
}

bool job_finished(const struct job *job)
{
    return job->complete && (job->state == JOB_COMPLETED || job->state == JOB_UNKNOWN);
}

double job_cores(const struct job *job)
{
    double cores = 0;

    if (!job->node_count)
        return job->accounts ? account_cores(job->accounts) : NAN;
    for (size_t i = 0; i < job->node_count; i++)
        cores += job->nodes[i]->cores;
    return cores;
}

double job_node_total(const struct job *job)
{
    if (job->node_count && job->nodes[0]->name[0])
        return (double)job->node_count;
    return job->accounts ? job->accounts->nodes : NAN;
}

bool job_is_only_accounted(const struct job *job)
{
    if (!job->accounts || job->io.visit || job->io.area_count || job->mpi.process_count)
        return false;
    for (size_t i = 0; i < job->node_count; i++)
        if (job->nodes[i]->series_count)
            return false;
    return true;
}

const char *node_status_name(enum node_status status)
{
    static const char *const names[NODE_STATUS_COUNT] = {[NODE_MEASURED] = "measured",
                                                         [NODE_RAN_NOTHING] = "ran_nothing",
                                                         [NODE_UNMEASURED] = "unmeasured",
                                                         [NODE_CUT_SHORT] = "cut_short"};

    return names[status];
}

const char *job_state_name(enum job_state state)
{
    return state_names[state];
}

enum job_state job_state_find(const char *name)
{
    for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
        if (strcmp(state_names[state], name) == 0)
            return state;
    return JOB_UNKNOWN;
}
