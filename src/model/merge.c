/* Joins the parts of one job that come from several inputs. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "model/account.h"
#include "model/job.h"
#include "model/numbers.h"

/* An I/O log knows no nodes. If it has series, they are on one with no name. */
static bool has_nodes(const struct job *job)
{
    return job->node_count && job->nodes[0]->name[0];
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
    if (job->state != JOB_UNKNOWN && job->duration_s > 0 && has_nodes(job))
        return offset_s;
    double shift_s = fmax(-offset_s, 0);
    for (size_t i = 0; i < job->node_count; i++)
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            job->nodes[i]->series[j]->offset_s += shift_s;
    job->io.offset_s += shift_s;
    mpi_shift(&job->mpi, llround(shift_s * 1e9));
    job->start_unix_s -= shift_s;
    job->duration_s = fmax(job->duration_s, offset_s + duration_s) + shift_s;
    return offset_s + shift_s;
}

static bool same_text(const char *first, const char *second)
{
    return first && second && strcmp(first, second) == 0;
}

/* Each process of a job outside MPI, and each launch in a script, leaves a log of its own. */
static bool is_further_log(const struct job *job, const struct job *other)
{
    return job->io.visit && other->io.visit && !has_nodes(job) && !has_nodes(other) &&
           (job->start_unix_s != other->start_unix_s || job->duration_s != other->duration_s ||
            !same_text(job->command, other->command));
}

static void merge_io(struct job *job, const struct job *other, double offset_s, bool further_log)
{
    struct job_io own = job->io, added = other->io;

    added.offset_s += offset_s;
    if (further_log)
        io_chain(&job->io, &added, &job->arena);
    else if (own.visit && added.visit) /* two profiles of one run saw the same calls */
        job_warn(job, "Several inputs hold file records of the same processes; one was used.");
    else if (added.visit)
        job->io = added;
    const struct job_io *with_areas = own.area_count ? &own : &other->io;
    job->io.areas = with_areas->areas;
    job->io.area_count = with_areas->area_count;
    job->io.servers = with_areas->servers;
    job->io.server_count = with_areas->server_count;
}

static void merge_mpi(struct job *job, struct job *other, double offset_s)
{
    if (!other->mpi.process_count)
        return;
    if (job->mpi.process_count) {
        job_warn(job, "Several inputs hold MPI calls or states; the first was used.");
        return;
    }
    mpi_release(&job->mpi);
    job->mpi = other->mpi;
    other->mpi = (struct job_mpi){0};
    mpi_shift(&job->mpi, llround(offset_s * 1e9));
    for (size_t i = 0; i < job->mpi.process_count; i++)
        if (job->mpi.processes[i].node)
            job->mpi.processes[i].node = job_node(job, job->mpi.processes[i].node->name);
}

/* Series of devices are added up, which is what those of several logs need. */
static void as_devices(struct job *job, size_t number)
{
    for (size_t i = 0; job->node_count && i < job->nodes[0]->series_count; i++)
        if (!job->nodes[0]->series[i]->device)
            job->nodes[0]->series[i]->device = arena_printf(&job->arena, "log %zu", number);
}

static int merge_contents(struct job *job, struct job *other, double offset_s)
{
    struct job_source **end = &job->sources;

    while (*end)
        end = &(*end)->next;
    *end = other->sources;
    other->sources = NULL;

    bool further_log = is_further_log(job, other);
    offset_s = widen(job, offset_s, other->duration_s);
    merge_description(job, other);
    merge_io(job, other, offset_s, further_log);
    if (further_log) {
        as_devices(job, 0);
        as_devices(other, job->io.chained);
    }
    /* What a log's series show is in those of the nodes too. */
    for (size_t i = 0; i < other->node_count && (has_nodes(other) || !has_nodes(job)); i++)
        if (merge_node(job, other->nodes[i], offset_s) < 0)
            return -1;
    merge_mpi(job, other, offset_s);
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
    int status;

    if (!job_is_only_accounted(other) &&
        (job_is_only_accounted(job) || (has_nodes(other) && !has_nodes(job)))) {
        struct job log = *job;
        *job = *other;
        *other = log;
    }
    double offset_s = other->start_unix_s - job->start_unix_s;

    if (are_different_runs(job, other)) {
        status = error_set(
            error,
            "is another job, %s and not %s; `sonde compare` and `sonde stages --each` take several",
            other->id, job->id);
    } else if (!(is_further_log(job, other) && same_text(job->id, other->id)) &&
               (offset_s > job->duration_s + max_distance_s ||
                offset_s + other->duration_s < -max_distance_s)) {
        status = error_set(
            error, "is not part of the same job: it starts at %s, and the other at %s",
            clock_format_utc(other->start_unix_s).text, clock_format_utc(job->start_unix_s).text);
    } else if (job_is_only_accounted(other)) {
        status = account_describe(other->accounts, job, error);
    } else {
        status = merge_contents(job, other, isnan(offset_s) ? 0 : offset_s);
        arena_absorb(&job->arena, &other->arena);
        if (status < 0 || job->arena.failed)
            status = error_no_memory(error);
    }
    job_destroy(other);
    return status;
}
