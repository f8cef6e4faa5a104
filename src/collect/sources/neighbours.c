/* The time that the job's CPUs give to other work. */
#include <math.h>

#include "base/text.h"
#include "collect/scan.h"
#include "collect/source.h"

/* /proc/stat goes by ticks and the job's clocks do not, so the job can seem this far ahead of each
 * CPU for a while. */
static const double MAX_LEAD_S = 0.1;

struct neighbours {
    struct kept_file file;
    double last_s, balance_s, other_s;
};

/* The time for which the job's CPUs were busy or stolen, or NaN. */
static double read_busy_s(struct neighbours *neighbours, struct survey *survey)
{
    /* user, nice, system, idle, iowait, irq, softirq, steal */
    static const bool is_busy[] = {true, true, true, false, false, true, true, true};
    const char *line = root_read(&survey->root, &neighbours->file, "proc/stat");
    double ticks = 0, cpus = 0;

    while ((line = scan_next_line(line)) && text_starts_with(line, "cpu")) {
        const char *cursor = line + 3;
        if (!cpu_list_has(&survey->cores.allowed, scan_number(&cursor)))
            continue;
        cpus++;
        for (size_t i = 0; i < sizeof(is_busy); i++)
            ticks += (double)(larger(scan_number(&cursor), 0) * is_busy[i]);
    }
    return cpus == survey->cores.cpus ? ticks * (double)survey->root.tick_ns / 1e9 : NAN;
}

static const char *neighbours_open(void *state, struct survey *survey)
{
    struct neighbours *neighbours = state;
    const char *reason = survey_why_no_cores(survey);

    neighbours->last_s = NAN;
    if (!reason && isnan(read_busy_s(neighbours, survey)))
        return "/proc/stat does not list the job's CPUs";
    return reason;
}

static void neighbours_read(void *state, struct survey *survey, double *values)
{
    struct neighbours *neighbours = state;
    const struct cores *cores = &survey->cores;
    int64_t ours_ns = survey->job_cpu_ns + survey_recorder_ns(survey, TALLY_CPU_NS);
    double now_s = read_busy_s(neighbours, survey) - (double)ours_ns / 1e9;

    if (!isnan(now_s - neighbours->last_s)) {
        /* Under a quota, others first fill the CPUs that the job could not use anyway. */
        double spare = cores->usable < cores->physical ? cores->cpus - cores->usable : 0;
        double due_s = neighbours->balance_s + now_s - neighbours->last_s;
        double spare_s = spare * survey->interval_s;

        neighbours->other_s += fmax(due_s - spare_s, 0);
        neighbours->balance_s = fmax(fmin(due_s - spare_s, 0), -MAX_LEAD_S * cores->cpus);
    }
    neighbours->last_s = now_s;
    values[0] = isnan(now_s) ? NAN : neighbours->other_s;
}

static void neighbours_close(void *state, struct survey *survey)
{
    struct neighbours *neighbours = state;

    root_release(&survey->root, &neighbours->file);
}

const struct source neighbours_source = {
    .name = "Other work",
    .remedy = "In a container, give it the host's /proc/stat.",
    .channels = {{METRIC_CPU_OTHER, SERIES_JOB, SERIES_COUNTER, 1e-3, .core_seconds = true}},
    .channel_count = 1,
    .state_bytes = sizeof(struct neighbours),
    .open = neighbours_open,
    .read = neighbours_read,
    .close = neighbours_close,
};
