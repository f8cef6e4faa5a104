#include "store/timeline.h"

#include <math.h>
#include <signal.h>
#include <string.h>

#include "base/units.h"
#include "store/liveness.h"

enum {
    MAX_WARNINGS_OF_A_KIND = 3
};

/* How far a launched part may reach past the job before its clock is in doubt. A part that the
 * leading recorder did not launch, as under `srun sonde run`, may truly start much sooner. */
static const double LAUNCHED_MARGIN_S = 3, PEER_MARGIN_S = 120;
/* Slurm looks at limits every 30 s, and then allows KillWait. */
static const double MAX_OVERRUN_S = 180;
/* How long a launcher may take to give up after a rank or a node has gone. */
static const double MAX_AFTERMATH_S = 120;

/* Warns of the first few cases in full, and of the number of the others. */
struct tally {
    struct job *job;
    size_t count;
};

static bool has_room(struct tally *tally)
{
    return tally->count++ < MAX_WARNINGS_OF_A_KIND;
}

static void warn_of_rest(const struct tally *tally, const char *what)
{
    if (tally->count > MAX_WARNINGS_OF_A_KIND)
        job_warn(tally->job, "%zu more %s.", tally->count - MAX_WARNINGS_OF_A_KIND, what);
}

/* The least move that makes the part's place possible, or 0. */
static double needed_move_s(const struct timeline *timeline, const struct outline *outline)
{
    const struct outline *lead = timeline->lead;
    bool launched = lead->watch.launchers > 0;
    double margin_s = launched ? LAUNCHED_MARGIN_S : PEER_MARGIN_S;
    double late_s =
        (launched && outline->ended ? outline_end_s(outline) : outline->offset_s) - lead->length_s;

    if (outline->offset_s < -margin_s)
        return -outline->offset_s;
    /* A recorder that outstays the job started with it, unlike one whose clock is ahead. */
    return lead->ended && late_s > margin_s && outline->length_s < lead->length_s + margin_s
               ? -fmin(launched ? late_s : outline->offset_s, outline->offset_s)
               : 0;
}

static void correct_clocks(const struct timeline *timeline)
{
    struct outline *end = timeline->outlines + timeline->count;
    struct tally moved = {.job = timeline->job};

    for (struct outline *outline = timeline->outlines; outline < end; outline++)
        if (outline->launch && isnan(outline->launch->start_s) &&
            needed_move_s(timeline, outline) == 0)
            outline->launch->start_s = outline->offset_s + outline->launch_start_s;
    for (struct outline *outline = timeline->outlines; outline < end; outline++) {
        double move_s = needed_move_s(timeline, outline);
        if (move_s == 0)
            continue;
        /* The ranks of one launch start at about the same time. */
        if (outline->launch && isfinite(outline->launch->start_s - outline->launch_start_s))
            move_s = outline->launch->start_s - outline->launch_start_s - outline->offset_s;
        outline->offset_s += move_s;
        if (has_room(&moved))
            job_warn(timeline->job, "The clock of %s is about %s %s; its times were moved to fit.",
                     outline->part->header.node, units_duration(fabs(move_s)).text,
                     move_s < 0 ? "ahead" : "behind");
    }
    warn_of_rest(&moved, "parts were moved likewise");
}

void timeline_align(const struct timeline *timeline)
{
    const struct outline *lead = timeline->lead, *first = timeline->outlines;
    struct outline *end = timeline->outlines + timeline->count;
    struct job *job = timeline->job;

    for (const struct outline *outline = first; !lead && outline < end; outline++)
        first = outline->origin_unix_ns < first->origin_unix_ns ? outline : first;
    job->start_unix_s = (double)first->part->header.origin.unix_ns / 1e9;
    for (struct outline *outline = timeline->outlines; outline < end; outline++)
        outline->offset_s =
            (double)(int64_t)((uint64_t)outline->origin_unix_ns - (uint64_t)first->origin_unix_ns) /
            1e9;
    if (lead)
        correct_clocks(timeline);

    bool lead_ended = lead && lead->ended;
    job->duration_s = lead_ended ? job->duration_s : 0;
    for (const struct outline *outline = timeline->outlines; outline < end; outline++)
        if (!lead_ended || (outline != lead && !lead->watch.launchers))
            job->duration_s = fmax(job->duration_s, outline_end_s(outline));
}

/* What SIGKILL can cost: a second, or the interval between samples at that age. */
static double unwritten_s(const struct job *job)
{
    return fmin(fmax(job->duration_s / 500, 2), 30);
}

static bool was_ended_by_scheduler(const struct job *job)
{
    return job->state == JOB_TIMEOUT || job->state == JOB_CANCELLED ||
           (job->state == JOB_NODE_FAIL && job->scheduler && strcmp(job->scheduler, "slurm") == 0);
}

bool timeline_is_cut_short(const struct timeline *timeline, const struct outline *outline)
{
    const struct job *job = timeline->job;

    if (outline->ended || job->state == JOB_RUNNING)
        return false;
    return outline_end_s(outline) < job->duration_s - unwritten_s(job) ||
           (timeline->lead && timeline->lead->ended && !was_ended_by_scheduler(job));
}

static bool reached_deadline(const struct job *job, const struct allocation_note *note)
{
    double overrun_s = job->start_unix_s + job->duration_s - note->deadline_unix_s;
    bool broke_off = job->state == JOB_INTERRUPTED;
    bool signalled = job->exit_code == 128 + SIGTERM || job->exit_code == 128 + SIGKILL;

    return (broke_off || (signalled && (job->state == JOB_KILLED || job->state == JOB_FAILED))) &&
           overrun_s >= (broke_off ? -unwritten_s(job) : 0) && overrun_s <= MAX_OVERRUN_S;
}

static void blame_memory(const struct timeline *timeline)
{
    struct job *job = timeline->job;
    struct tally kills = {.job = job};

    for (size_t i = 0; i < timeline->count; i++) {
        const struct outline *outline = &timeline->outlines[i];
        double kill_s = outline->offset_s + outline->watch.oom_kill_s;
        bool ended_badly = job->state == JOB_FAILED || job->state == JOB_INTERRUPTED ||
                           (job->state == JOB_KILLED && job->signal == SIGKILL);
        if (isnan(kill_s))
            continue;
        if (ended_badly && kill_s >= job->duration_s - MAX_AFTERMATH_S)
            job->state = JOB_OUT_OF_MEMORY;
        if ((timeline->count > 1 || job->state != JOB_OUT_OF_MEMORY) && has_room(&kills))
            job_warn(job, "On %s, the kernel killed a process for lack of memory after %s.",
                     outline->part->header.node, units_duration(kill_s).text);
    }
    warn_of_rest(&kills, "nodes ran out of memory");
}

/* Recorders outlive their ranks, so one that went down with them, just before the job failed and
 * while the others did not, went down with its node. Slurm kills recorders too, but then it says
 * what happened. */
static bool lost_a_node(const struct timeline *timeline)
{
    const struct job *job = timeline->job;
    size_t lost = 0;

    if (job->state != JOB_FAILED || (job->scheduler && strcmp(job->scheduler, "slurm") == 0))
        return false;
    for (size_t i = 1; i < timeline->count; i++) {
        const struct outline *outline = &timeline->outlines[i];
        lost += !outline->ended && !outline->torn && outline->watch.living_ranks > 0 &&
                outline_end_s(outline) >= job->duration_s - MAX_AFTERMATH_S &&
                strcmp(outline->part->header.node, timeline->lead->part->header.node) != 0;
    }
    return lost > 0 && 2 * lost <= timeline->count;
}

static bool is_live(const struct outline *outline)
{
    return !outline->ended && part_is_live(&outline->part->header, outline->part->modified_unix_s);
}

static void warn_of_losses(const struct timeline *timeline)
{
    struct job *job = timeline->job;
    struct tally torn = {.job = job}, unended = {.job = job};

    for (size_t i = 0; i < timeline->count; i++) {
        const struct outline *outline = &timeline->outlines[i];
        struct quantity last = units_duration(fmax(outline_end_s(outline), 0));
        const char *node = outline->part->header.node;
        /* A live recorder may be in the middle of a write. */
        if (outline->ended || (job->state == JOB_RUNNING && is_live(outline)))
            continue;
        if (outline->torn) {
            if (has_room(&torn))
                job_warn(job, "The part from %s is cut or damaged: all after %s is lost.", node,
                         last.text);
        } else if (timeline_is_cut_short(timeline, outline) && has_room(&unended)) {
            job_warn(job, "The part from %s stops after %s, with no end mark.", node, last.text);
        }
    }
    warn_of_rest(&torn, "parts are cut or damaged");
    warn_of_rest(&unended, "parts stop early");
}

void timeline_judge_ending(const struct timeline *timeline, const struct allocation_note *note)
{
    const struct outline *lead = timeline->lead;
    struct job *job = timeline->job;
    bool lead_ended = lead && lead->ended, live = false;

    job->complete = lead_ended;
    for (size_t i = 0; i < timeline->count; i++) {
        job->complete &= timeline->outlines[i].ended;
        live = live || (!lead_ended && is_live(&timeline->outlines[i]));
    }
    if (!lead_ended)
        job->state = live ? JOB_RUNNING : JOB_INTERRUPTED;
    job->awaits_ending = !lead_ended && note->can_ask;
    if (!isnan(note->time_limit_s))
        job->time_limit_s = note->time_limit_s;
    if (reached_deadline(job, note))
        job->state = JOB_TIMEOUT;
    blame_memory(timeline);
    if (lead_ended && lost_a_node(timeline))
        job->state = JOB_NODE_FAIL;
    warn_of_losses(timeline);
}
