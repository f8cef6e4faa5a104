/* For how long any of the node's threads was stalled: the kernel's pressure stall information. */
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "collect/scan.h"
#include "collect/source.h"

static const char *const RESOURCES[] = {"cpu", "memory", "io"};

struct pressure {
    struct kept_file files[ARRAY_LENGTH(RESOURCES)];
};

static void pressure_read(void *state, struct survey *survey, double *values)
{
    struct pressure *pressure = state;

    for (size_t i = 0; i < ARRAY_LENGTH(RESOURCES); i++) {
        const char *line = scan_after(
            root_read(survey->hardware, &pressure->files[i], "proc/pressure/%s", RESOURCES[i]),
            "some ");
        const char *total = line ? memmem(line, strcspn(line, "\n"), "total=", 6) : NULL;

        /* From microseconds to seconds times percent. */
        values[i] = total ? number_or_nan(scan_field(total + 6, 0)) / 1e4 : NAN;
    }
}

static const char *pressure_open(void *state, struct survey *survey)
{
    double values[ARRAY_LENGTH(RESOURCES)];

    pressure_read(state, survey, values);
    return isnan(values[0]) ? "/proc/pressure cannot be read" : NULL;
}

static void pressure_close(void *state, struct survey *survey)
{
    struct pressure *pressure = state;

    for (size_t i = 0; i < ARRAY_LENGTH(RESOURCES); i++)
        root_release(survey->hardware, &pressure->files[i]);
}

const struct source pressure_source = {
    .name = "Pressure",
    .key = "pressure",
    .remedy = "It needs Linux 4.20 or RHEL 8, and on some kernels psi=1 on the command line.",
    .channels = {{METRIC_CPU_PRESSURE, SERIES_NODE, SERIES_COUNTER, .quantum = 0.1},
                 {METRIC_MEMORY_PRESSURE, SERIES_NODE, SERIES_COUNTER, .quantum = 0.1},
                 {METRIC_IO_PRESSURE, SERIES_NODE, SERIES_COUNTER, .quantum = 0.1}},
    .channel_count = ARRAY_LENGTH(RESOURCES),
    .state_bytes = sizeof(struct pressure),
    .open = pressure_open,
    .read = pressure_read,
    .close = pressure_close,
};
