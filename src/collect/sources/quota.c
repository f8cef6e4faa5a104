/* How often the tightest CPU quota over the job pauses it. */
#include <math.h>

#include "collect/scan.h"
#include "collect/source.h"

static double read_throttled_periods(struct kept_file *file, struct survey *survey)
{
    const char *text = cgroup_read(&survey->root, &survey->cgroups.quota_holder, file, "cpu.stat");

    return number_or_nan(scan_value(text, "nr_throttled "));
}

static const char *quota_open(void *state, struct survey *survey)
{
    if (isnan(survey->cgroups.quota_cores))
        return "no CPU quota applies";
    return isnan(read_throttled_periods(state, survey)) ? "the cgroup's cpu.stat cannot be read"
                                                        : NULL;
}

static void quota_read(void *state, struct survey *survey, double *values)
{
    values[0] = read_throttled_periods(state, survey) * survey->cgroups.quota_period_s * 100;
}

static void quota_close(void *state, struct survey *survey)
{
    root_release(&survey->root, state);
}

const struct source quota_source = {
    .name = "CPU quota",
    .remedy = "Without a quota nothing is held back, so nothing is missing.",
    .channels = {{METRIC_CPU_THROTTLED, SERIES_JOB, SERIES_COUNTER, .quantum = 0.01}},
    .channel_count = 1,
    .state_bytes = sizeof(struct kept_file),
    .open = quota_open,
    .read = quota_read,
    .close = quota_close,
};
