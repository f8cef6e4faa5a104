#include "model/job.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"

struct job_source {
    struct job_source *next;
    void *source;
    void (*destroy)(void *source);
};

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
    for (size_t i = 0; i < node_figure_count; i++)
        *node_figure(node, &node_figures[i]) = NAN;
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

static void fill_text(const char **text, const char *other)
{
    if (!*text)
        *text = other;
}

static void fill_number(double *number, double other)
{
    if (isnan(*number))
        *number = other;
}

static void merge_description(struct job *job, const struct job *other)
{
    fill_text(&job->id, other->id);
    fill_text(&job->name, other->name);
    fill_text(&job->command, other->command);
    fill_text(&job->cluster, other->cluster);
    fill_text(&job->partition, other->partition);
    fill_text(&job->user, other->user);
    fill_text(&job->account, other->account);
    fill_text(&job->scheduler, other->scheduler);
    fill_number(&job->start_unix_s, other->start_unix_s);
    fill_number(&job->exit_code, other->exit_code);
    fill_number(&job->signal, other->signal);
    fill_number(&job->time_limit_s, other->time_limit_s);
    if (job->state == JOB_UNKNOWN)
        job->state = other->state;
    job->complete &= other->complete;
    job->shares_nodes |= other->shares_nodes;
    for (size_t id = 0; id < METRIC_COUNT; id++)
        fill_text(&job->unavailable[id], other->unavailable[id]);
    for (size_t i = 0; i < other->warning_count; i++)
        job_warn(job, "%s", other->warnings[i]);
}

static int merge_node(struct job *job, struct node *other, double offset_s)
{
    struct node *node = job_node(job, other->name);

    if (!node)
        return -1;
    if (!node->series_count)
        node->status = other->status;
    for (size_t i = 0; i < node_figure_count; i++)
        fill_number(node_figure(node, &node_figures[i]), *node_figure(other, &node_figures[i]));
    for (size_t i = 0; i < other->series_count; i++) {
        struct series *moved = other->series[i], *series;
        if (node_series(node, moved->name, moved->device)) {
            job_warn(job, "Several inputs hold %s for the same node; the first was used.",
                     moved->name);
            continue;
        }
        if (!(series = job_series(job, node, moved->name, moved->device)))
            return -1;
        *series = *moved;
        series->node = node;
        series->offset_s += offset_s;
        moved->samples = NULL;
    }
    return 0;
}

/* Makes the job's time cover a part that starts `offset_s` after it. Gives the part's new offset.
 */
static double widen(struct job *job, double offset_s, double duration_s)
{
    /* A job whose end is known has its true times; a mere table only has those of its rows. */
    if (job->state != JOB_UNKNOWN && job->duration_s > 0)
        return offset_s;
    double shift_s = fmax(-offset_s, 0);
    for (size_t i = 0; i < job->node_count; i++)
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            job->nodes[i]->series[j]->offset_s += shift_s;
    job->io.offset_s += shift_s;
    job->start_unix_s -= shift_s;
    job->duration_s = fmax(job->duration_s, offset_s + duration_s) + shift_s;
    return offset_s + shift_s;
}

static void merge_io(struct job *job, const struct job *other, double offset_s)
{
    struct job_io own = job->io;

    /* Two profiles of one run saw the same calls, so adding them up would count each twice. */
    if (own.visit && other->io.visit)
        job_warn(job, "Several inputs hold file records; those of the first were used.");
    if (!own.visit && other->io.visit) {
        job->io = other->io;
        job->io.offset_s += offset_s;
    }
    const struct job_io *with_areas = own.area_count ? &own : &other->io;
    job->io.areas = with_areas->areas;
    job->io.area_count = with_areas->area_count;
    job->io.servers = with_areas->servers;
    job->io.server_count = with_areas->server_count;
}

static int merge_contents(struct job *job, struct job *other, double offset_s)
{
    struct job_source **end = &job->sources;

    while (*end)
        end = &(*end)->next;
    *end = other->sources;
    other->sources = NULL;

    offset_s = widen(job, offset_s, other->duration_s);
    merge_description(job, other);
    merge_io(job, other, offset_s);
    for (size_t i = 0; i < other->node_count; i++)
        if (merge_node(job, other->nodes[i], offset_s) < 0)
            return -1;
    if (!job->launch.placement_count && !job->launch.variable_count) {
        job->launch = other->launch;
        other->launch = (struct job_launch){0};
        for (size_t i = 0; i < job->launch.placement_count; i++)
            job->launch.placements[i].node = job_node(job, job->launch.placements[i].node->name);
    }
    for (size_t i = 0; i < other->program_count; i++) {
        struct program *program = job_program(job, other->programs[i].name);
        if (!program)
            return -1;
        if (program->processes == 0)
            *program = other->programs[i];
    }
    return 0;
}

/* Parts of one job can have different ids, but then they do not both measure its CPU use. */
static bool are_different_runs(const struct job *job, const struct job *other)
{
    const char *name = metric_catalogue[METRIC_CPU_USER].name;

    return job->id && other->id && strcmp(job->id, other->id) != 0 && job->node_count &&
           other->node_count && node_series(job->nodes[0], name, NULL) &&
           node_series(other->nodes[0], name, NULL);
}

int job_merge(struct job *job, struct job *other, struct error *error)
{
    /* Clocks and sampling grids differ, but parts of one job cannot lie this far apart. */
    static const double max_distance_s = 60;
    double offset_s = other->start_unix_s - job->start_unix_s;
    int status;

    if (are_different_runs(job, other)) {
        status = error_set(
            error,
            "is another job, %s and not %s; `sonde compare` and `sonde stages --each` take several",
            other->id, job->id);
    } else if (offset_s > job->duration_s + max_distance_s ||
               offset_s + other->duration_s < -max_distance_s) {
        status = error_set(
            error, "is not part of the same job: it starts at %s, and the other at %s",
            clock_format_utc(other->start_unix_s).text, clock_format_utc(job->start_unix_s).text);
    } else {
        status = merge_contents(job, other, isnan(offset_s) ? 0 : offset_s);
        arena_absorb(&job->arena, &other->arena);
        if (status < 0 || job->arena.failed)
            status = error_no_memory(error);
    }
    job_destroy(other);
    return status;
}

bool job_finished(const struct job *job)
{
    return job->complete && (job->state == JOB_COMPLETED || job->state == JOB_UNKNOWN);
}

double job_cores(const struct job *job)
{
    double cores = job->node_count ? 0 : NAN;

    for (size_t i = 0; i < job->node_count; i++)
        cores += job->nodes[i]->cores;
    return cores;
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
