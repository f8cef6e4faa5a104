/* The data that the job's processes read and write. */
#include "collect/source.h"

static const char *io_open(void *state, struct survey *survey)
{
    struct process *recorder = &survey->tree.recorder;

    (void)state;
    if (survey->tree.unavailable)
        return survey->tree.unavailable;
    process_read_io(&survey->root, recorder);
    return recorder->io_readable ? NULL : "/proc/PID/io cannot be read";
}

static void io_read(void *state, struct survey *survey, double *values)
{
    (void)state;
    for (int tally = TALLY_FIRST_IO; tally < TALLY_COUNT; tally++)
        values[tally - TALLY_FIRST_IO] = (double)survey->tree.ledger.totals[tally];
}

const struct source io_source = {
    .name = "Reads and writes",
    .remedy = "Use a kernel built with CONFIG_TASK_IO_ACCOUNTING.",
    .channels = {{METRIC_IO_READ, SERIES_JOB, SERIES_COUNTER, .quantum = 1},
                 {METRIC_IO_WRITE, SERIES_JOB, SERIES_COUNTER, .quantum = 1},
                 {METRIC_DISK_READ, SERIES_JOB, SERIES_COUNTER, .quantum = 512},
                 {METRIC_DISK_WRITE, SERIES_JOB, SERIES_COUNTER, .quantum = 512}},
    .channel_count = 4,
    .open = io_open,
    .read = io_read,
};
