/* How many of the job's threads want a core, and how often they get one. */
#include "collect/source.h"

static const char *scheduler_open(void *state, struct survey *survey)
{
    const char *reason = survey_why_no_cores(survey);

    (void)state;
    if (!reason && !survey->tree.thread_totals.has_schedstat)
        return "the kernel keeps no scheduler statistics for threads";
    return reason;
}

static void scheduler_read(void *state, struct survey *survey, double *values)
{
    const struct thread_totals *totals = &survey->tree.thread_totals;

    (void)state;
    /* The job's CPU time stands for the threads' run time: it includes those never seen. */
    values[0] = (double)(survey->job_cpu_ns + totals->queued_ns) / 1e9;
    values[1] = (double)totals->switches;
}

const struct source scheduler_source = {
    .name = "Scheduler",
    .remedy = "Use a kernel built with CONFIG_SCHED_INFO, as those of the main distributions are.",
    .channels = {{METRIC_LOAD, SERIES_JOB, SERIES_COUNTER, .quantum = 1e-4},
                 {METRIC_CONTEXT_SWITCHES, SERIES_JOB, SERIES_COUNTER, .quantum = 1}},
    .channel_count = 2,
    .open = scheduler_open,
    .read = scheduler_read,
};
