#include "record/slurm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "model/slurm_words.h"

enum {
    PATIENCE_MS = 2000,
    MAX_ID_DIGITS = 10,
};

/* Between the controller's clock and a node's. Munge itself tolerates a few minutes. */
static const double MAX_SKEW_S = 5;
/* Slurm's tasks get KillWait, 30 s by default, after the job's official end. */
static const double MAX_AFTERLIFE_S = 300;

static bool is_word(const char *text, const char *word)
{
    return text_starts_with(text, word) && strchr(" \n|", text[strlen(word)]);
}

/* How a job's own command ended is for the recording to say. */
static struct slurm_job read_state(const char *text)
{
    const struct slurm_state *found = slurm_find_state(text);
    bool is_over = found && found->is_final;
    bool by_slurm = is_over && found->state != JOB_COMPLETED && found->state != JOB_FAILED;

    return (struct slurm_job){NAN, NAN, NAN, by_slurm ? found->state : JOB_UNKNOWN, is_over};
}

static bool is_plain_id(const char *id)
{
    return id && *id && !id[strspn(id, "0123456789")] && strlen(id) <= MAX_ID_DIGITS;
}

void slurm_ask(struct inquiry *inquiry, const char *id)
{
    if (is_plain_id(id))
        inquiry_start(inquiry, (const char *const[]){"scontrol", "show", "job", id, NULL});
}

/* The lines below the job's first, which holds its name. An array's id brings all its tasks. */
static const char *find_details(const char *answer, const char *id)
{
    for (const char *line = answer, *end; (end = strchr(line, '\n')); line = end + 1)
        if (text_starts_with(line, "JobId=") && is_word(line + strlen("JobId="), id))
            return end;
    return NULL;
}

static const char *value_of(const char *details, const char *key)
{
    const char *found = strstr(details, key);

    return found ? found + strlen(key) : "";
}

static double read_time(const char *text)
{
    char *end;
    long long unix_s = strtoll(text, &end, 10);

    return unix_s > 0 && strchr(" \n|", *end) ? (double)unix_s : NAN;
}

bool slurm_read_job(const char *answer, const char *id, struct slurm_job *job)
{
    const char *details = find_details(answer, id);

    if (!details)
        return false;
    const char *state = value_of(details, " JobState="), *reason = value_of(details, " Reason=");
    double limit_s;
    slurm_scan_duration(value_of(details, " TimeLimit="), &limit_s);
    *job = read_state(state);
    job->time_limit_s = slurm_real_limit_s(limit_s);
    job->start_unix_s = read_time(value_of(details, " StartTime="));
    job->end_unix_s = read_time(value_of(details, " EndTime="));
    if (!is_word(state, "COMPLETING"))
        return true;
    job->ending = slurm_ending_of_reason(reason);
    /* A job that is requeued has lost its end time, and one that is preempted says when. */
    if (is_word(reason, "None") && job->end_unix_s >= job->start_unix_s &&
        isnan(read_time(value_of(details, " PreemptTime="))))
        job->ending = JOB_CANCELLED;
    return true;
}

/* Ids are used again, by a requeued job and by other clusters. */
static bool held(const struct slurm_job *job, double unix_s)
{
    return job->start_unix_s - MAX_SKEW_S <= unix_s && unix_s <= job->end_unix_s + MAX_SKEW_S;
}

bool slurm_read_accounts(const char *answer, double unix_s, struct slurm_job *job)
{
    bool found = false;

    for (const char *line = answer, *end; (end = strchr(line, '\n')); line = end + 1) {
        const char *first = memchr(line, '|', (size_t)(end - line));
        const char *second = first ? memchr(first + 1, '|', (size_t)(end - first - 1)) : NULL;
        if (!second)
            continue;
        struct slurm_job run = read_state(line);
        run.start_unix_s = read_time(first + 1);
        run.end_unix_s = read_time(second + 1);
        if (held(&run, unix_s)) {
            *job = run;
            found = true;
        }
    }
    return found;
}

static bool look_up(const struct job *job, struct slurm_job *found)
{
    const char *const sacct[] = {"sacct", "-nPXD", "-oState,Start,End", "-j", job->id, NULL};
    struct inquiry inquiry = {0};

    slurm_ask(&inquiry, job->id);
    bool known = inquiry_read(&inquiry, PATIENCE_MS) &&
                 slurm_read_job(buffer_text(&inquiry.answer), job->id, found) &&
                 held(found, job->start_unix_s);
    if (!known) { /* the controller forgets a job after five minutes */
        inquiry_start(&inquiry, sacct);
        known = inquiry_read(&inquiry, PATIENCE_MS) &&
                slurm_read_accounts(buffer_text(&inquiry.answer), job->start_unix_s, found);
    }
    inquiry_release(&inquiry);
    return known;
}

void slurm_explain_ending(struct job *job)
{
    struct slurm_job found;

    if (!job->awaits_ending || !is_plain_id(job->id) || !look_up(job, &found))
        return;
    /* A script that ends, and leaves Sonde in the background, passes through COMPLETING too. */
    if (!found.is_over && (found.ending == JOB_UNKNOWN || found.ending == JOB_CANCELLED))
        return;
    bool ended_together =
        fabs(job->start_unix_s + job->duration_s - found.end_unix_s) <= MAX_AFTERLIFE_S;
    if (found.ending != JOB_UNKNOWN && ended_together)
        job->state = found.ending;
    else if (job->state == JOB_RUNNING)
        job->state = JOB_INTERRUPTED;
}
