#include "store/merge_run.h"

#include <math.h>
#include <string.h>

#include "store/description.h"
#include "store/merge_part.h"
#include "store/roll.h"

struct run {
    struct timeline *timeline;
    struct run_outline outline;
    struct merge merge;
    struct stitch stitch;
    struct roll roll;
    struct outline *first; /* of those that are copied */
    bool is_accounted_for; /* each process that the job started on another node is in a part */
};

static const char *node_of(const struct outline *outline)
{
    return outline->part->header.node;
}

static struct outline *end_of_node(const struct timeline *timeline, struct outline *first)
{
    struct outline *end = first + 1;

    while (end < timeline->outlines + timeline->count && strcmp(node_of(end), node_of(first)) == 0)
        end++;
    return end;
}

/* A login node that merely runs srun would look like an idle node of the job. */
static bool leads_from_outside(const struct timeline *timeline)
{
    const struct outline *lead = timeline->lead;

    if (!lead || lead->part->header.allocated || lead->launch || timeline->count == 1)
        return false;
    for (size_t i = 1; i < timeline->count; i++)
        if (!timeline->outlines[i].part->header.allocated ||
            strcmp(node_of(&timeline->outlines[i]), node_of(lead)) == 0)
            return false;
    return true;
}

static int read_outlines(struct run *run, struct error *error)
{
    struct timeline *timeline = run->timeline;
    struct job *job = timeline->job;
    int64_t launchers = 0;

    if (!timeline->lead)
        job_warn(job, "The part that describes the job and its ending is absent.");
    for (size_t i = 0; i < timeline->count; i++) {
        struct outline *outline = &timeline->outlines[i];
        if (outline_read(outline, outline == timeline->lead, &run->outline, error) < 0)
            return -1;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes the array for the lead */
        launchers += outline->watch.launchers;
    }
    launches_settle(&run->outline.launches, job);
    timeline_align(timeline);
    run->is_accounted_for = timeline->lead && timeline->lead->watched &&
                            launches_count_whole(&run->outline.launches) >= launchers;
    run->first = timeline->outlines;
    if (leads_from_outside(timeline))
        job_warn(job, "%s only started the job, and is left out.", node_of(run->first++));
    return roll_open(&run->roll, launch_codec_read_allocation(bytes_of(&run->outline.allocation)),
                     job, error);
}

static int copy_node(struct run *run, struct outline *first, struct outline *end,
                     struct error *error)
{
    const struct outline *lead = run->timeline->lead;
    struct merge *merge = &run->merge;
    struct node *node = merge->node = job_node(merge->job, node_of(first));

    if (!node)
        return error_no_memory(error);
    for (struct outline *outline = first; outline < end; outline++)
        for (const struct node_figure *figure = node_figures;
             figure < node_figures + node_figure_count; figure++)
            *node_figure(node, figure) =
                fmax(*node_figure(node, figure), *node_figure(&outline->node, figure));
    roll_attend(&run->roll, node, first == lead);

    bool joined_each_launch =
        lead && lead->watch.launchers > 0 && end - first - (first == lead) >= lead->watch.launchers;
    merge->is_whole = run->is_accounted_for || joined_each_launch;
    merge->stitch = end - first > 1 ? &run->stitch : NULL;
    for (struct outline *outline = first; outline < end; outline++)
        if (merge_part(merge, outline, error) < 0)
            return -1;
    return stitch_finish(&run->stitch,
                         &(struct stitch_request){merge->database, &merge->series_count,
                                                  merge->is_whole ? merge->job->duration_s : 0},
                         error);
}

/* A node with no part has no outlines. */
static int store_node(struct run *run, struct node *node, const struct outline *first,
                      const struct outline *end, struct error *error)
{
    struct buffer row = {0};
    bool complete = first < end;

    for (const struct outline *outline = first; outline < end; outline++) {
        complete &= outline->ended;
        if (timeline_is_cut_short(run->timeline, outline))
            node->status = NODE_CUT_SHORT;
    }
    description_put_node(&row, node);
    fields_put_integer(&row, "node", (int64_t)node->index);
    fields_put_text(&row, "name", node->name);
    fields_put_text(&row, "boot_id", first < end ? first->part->header.recorder.boot_id : NULL);
    fields_put_integer(&row, "complete", complete);
    fields_put_text(&row, "status", node_status_name(node->status));
    int status = database_insert(run->merge.database, TABLE_NODES, bytes_of(&row), error);
    buffer_release(&row);
    return status;
}

static int store_nodes(struct run *run, struct error *error)
{
    struct timeline *timeline = run->timeline;
    struct outline *first = run->first, *all_end = timeline->outlines + timeline->count;
    struct job *job = timeline->job;
    /* Inside a step, the list is of nodes that all have a task. */
    bool rest_is_unused = run->is_accounted_for && !run->roll.note.of_step;

    if (roll_add_absent(&run->roll, job, rest_is_unused ? NODE_RAN_NOTHING : NODE_UNMEASURED) < 0)
        return error_no_memory(error);
    for (size_t i = 0; i < job->node_count; i++) {
        struct outline *end = first < all_end ? end_of_node(timeline, first) : first;
        if (store_node(run, job->nodes[i], first, end, error) < 0)
            return -1;
        first = end;
    }
    return 0;
}

static int store_job(struct run *run, struct error *error)
{
    struct database *database = run->merge.database;
    struct job *job = run->timeline->job;
    struct buffer row = {0};

    description_put_job(&row, job);
    fields_put_text(&row, "run_id", run->first->part->header.run_id);
    fields_put_text(&row, "written_by", SONDE_VERSION);
    row.failed |= job->arena.failed;
    int status = launches_finish(&run->outline.launches, database, &row, error);
    if (status == 0)
        status = database_insert(database, TABLE_JOB, bytes_of(&row), error);
    for (size_t i = 0; status == 0 && i < job->warning_count; i++) {
        buffer_clear(&row);
        fields_put_text(&row, "text", job->warnings[i]);
        status = database_insert(database, TABLE_WARNINGS, bytes_of(&row), error);
    }
    buffer_release(&row);
    return status;
}

static void warn_of_lost_samples(const struct merge *merge)
{
    if (merge->losers == 1)
        job_warn(merge->job, "%lld samples from %s were lost while its part could not be written.",
                 (long long)merge->lost_samples, merge->first_loser->name);
    else if (merge->losers)
        job_warn(merge->job, "%lld samples were lost while %lld parts could not be written.",
                 (long long)merge->lost_samples, (long long)merge->losers);
}

static int fill(struct run *run, struct error *error)
{
    struct timeline *timeline = run->timeline;
    struct outline *all_end = timeline->outlines + timeline->count;

    if (read_outlines(run, error) < 0)
        return -1;
    for (struct outline *first = run->first, *end; first < all_end; first = end)
        if (copy_node(run, first, end = end_of_node(timeline, first), error) < 0)
            return -1;
    timeline_judge_ending(timeline, &run->roll.note);
    warn_of_lost_samples(&run->merge);
    if (store_nodes(run, error) < 0 || merge_io_finish(&run->merge.io, timeline->job, error) < 0 ||
        merge_mpi_finish(&run->merge.mpi, timeline->job, error) < 0 || store_job(run, error) < 0)
        return -1;
    return database_finish(run->merge.database, error);
}

int merge_run(struct database *database, struct timeline *timeline, struct error *error)
{
    struct run run = {
        .timeline = timeline,
        .outline.job = timeline->job,
        .merge = {.database = database,
                  .job = timeline->job,
                  .launches = &run.outline.launches,
                  .io.database = database,
                  .mpi.gathering.tables.database = database},
    };
    int status = fill(&run, error);

    merge_io_release(&run.merge.io);
    merge_mpi_release(&run.merge.mpi);
    stitch_release(&run.stitch);
    roll_release(&run.roll);
    launches_release(&run.outline.launches);
    buffer_release(&run.outline.allocation);
    return status;
}
