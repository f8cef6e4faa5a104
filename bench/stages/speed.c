/* stages SAMPLES: prints the CPU seconds that stages, periods and shapes take for a job of eight
 * signals, asked for as a digest does: of each stage, and of the whole. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "analysis/signal/period.h"
#include "analysis/signal/shapes.h"
#include "analysis/signal/stages.h"

enum {
    SIGNAL_COUNT = 8,
    STAGE_COUNT = 5,
    CHECKPOINT_COUNT = 200
};

/* Each signal has steps and autocorrelated noise; one also leaks, and one has checkpoints. */
static void make_signal(double *values, size_t length, size_t which)
{
    size_t period = length / CHECKPOINT_COUNT + 1;
    double noise = 0;
    for (size_t i = 0; i < length; i++) {
        size_t stage = i * STAGE_COUNT / length;
        noise = 0.1 * (double)which * noise + 4 * (drand48() + drand48() - 1);
        values[i] = 20 * (double)((stage * (which + 1)) % 3) + noise;
        if (which == 0)
            values[i] += 50 * (double)i / (double)length;
        if (which == 1 && i % period <= period / 10)
            values[i] += 80;
    }
}

static int describe(const struct signal *signals, size_t begin, size_t end)
{
    for (size_t s = 0; s < SIGNAL_COUNT; s++) {
        struct signal slice = signal_slice(&signals[s], begin, end);
        struct cycle cycle;
        bool is_whole = slice.length == signals[s].length;
        int periodic = is_whole ? period_find_long(&slice, &cycle) : period_find(&slice, &cycle);
        struct shape_limits limits = {NAN, NAN, periodic == 1};
        unsigned shapes = 0;
        if (periodic < 0 || shapes_find(&slice, &limits, &shapes) < 0)
            return -1;
    }
    return 0;
}

static int analyse(const struct signal *signals)
{
    struct segment *segments = NULL;
    size_t count = 0;
    clock_t started = clock();
    int result = stages_find(signals, SIGNAL_COUNT, &segments, &count);
    for (size_t k = 0; k < count && result == 0; k++)
        result = describe(signals, segments[k].begin, segments[k].end);
    if (result == 0)
        result = describe(signals, 0, signals[0].length);
    if (result == 0)
        printf("%f %zu\n", (double)(clock() - started) / CLOCKS_PER_SEC, count);
    free(segments);
    return result;
}

int main(int argc, char **argv)
{
    size_t length = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (length == 0) {
        fputs("usage: stages SAMPLES\n", stderr);
        return 2;
    }
    double *values = calloc(length, SIGNAL_COUNT * sizeof *values);
    struct signal signals[SIGNAL_COUNT];
    for (size_t s = 0; values && s < SIGNAL_COUNT; s++) {
        make_signal(values + s * length, length, s);
        signals[s] = (struct signal){values + s * length, length, 0};
    }
    int result = values ? analyse(signals) : -1;
    if (result < 0)
        fputs("stages: out of memory\n", stderr);
    free(values);
    return result < 0;
}
