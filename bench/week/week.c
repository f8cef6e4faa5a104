/* Records a week in the current folder, twice, without waiting between samples. First the real
 * meter samples this machine once a minute, which shows any growth in memory. Then the same
 * channels get the values of a busy 64-core job, which shows the size of a record. Prints the peak
 * resident bytes, and the second record's samples and series. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "record/meter.h"
#include "store/merge.h"

static const int64_t WEEK_US = 7 * 86400 * 1000000LL;
static const double CORES = 64, WAKE_UP_JITTER_US = 3000;

/* By unit, with a normal deviation from one sample to the next. No series is constant. */
static const struct {
    const char *unit;
    double mean, deviation;
} levels[] = {
    {"%", 60, 3}, {"B/s", 2e7, 5e6}, {"1/s", 3000, 600}, {"B", 4e10, 2e7}, {NULL, 64, 1},
};

static double noisy_value(const char *unit)
{
    size_t i = 0;

    while (levels[i].unit && strcmp(levels[i].unit, unit) != 0)
        i++;
    double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
    return fmax(levels[i].mean + levels[i].deviation * normal, 0);
}

static int sample_machine(struct meter *meter, struct error *error)
{
    meter->pace.fixed_us = 60000000;
    while (meter->sample_due_us < WEEK_US) {
        meter->header.origin.monotonic_ns -= (meter->sample_due_us - meter_age_us(meter)) * 1000;
        meter_work(meter);
        if (meter_flush(meter, error) < 0)
            return -1;
    }
    return 0;
}

static size_t sample_count, channel_count;

static int invent_samples(struct meter *meter, struct error *error)
{
    const struct channel *channels = sampler_channels(meter->sampler, &channel_count);

    for (int64_t last_us = 0; meter->sample_due_us < WEEK_US; sample_count++) {
        int64_t late_us = (int64_t)(drand48() * WAKE_UP_JITTER_US);
        int64_t age_us = pace_round_us(&meter->pace, meter->sample_due_us + late_us);
        for (size_t i = 0; i < channel_count; i++) {
            const char *unit = metric_catalogue[metric_find(channels[i].name)].unit;
            double raw = noisy_value(unit) / channels[i].factor;
            raw *= *unit == '%' ? CORES / meter->pace.cores : 1;
            meter->values[i] = channels[i].kind == SERIES_COUNTER
                                   ? fmax(meter->values[i], 0) + raw * (age_us - last_us) / 1e6
                                   : raw;
        }
        part_writer_add_sample(meter->writer, age_us, meter->values);
        meter->sampled_us = last_us = age_us;
        meter->sample_due_us = pace_next_us(&meter->pace, age_us, 0);
        if (meter_flush(meter, error) < 0)
            return -1;
    }
    meter->header.origin.monotonic_ns -= WEEK_US * 1000;
    return 0;
}

static void record(const char *record_path, const char *parts_path,
                   int (*fill)(struct meter *meter, struct error *error))
{
    struct merge_request request = {.parts_path = parts_path, .record_path = record_path};
    struct allocation allocation = scheduler_allocation();
    struct job *job = job_create();
    struct error error = {"out of memory"};
    struct meter meter;

    mkdir(parts_path, 0777);
    if (!job || meter_open(&meter, parts_path, &allocation, 0, &error) < 0 ||
        meter_start(&meter, NULL, &error) < 0 || fill(&meter, &error) < 0 ||
        meter_end(&meter, job, 0, &error) < 0 || merge_to_record(&request, &error) < 0) {
        error_print(&error);
        exit(EXIT_FAILURE);
    }
    meter_release(&meter);
    job_destroy(job);
}

/* getrusage() would give the peak of whoever started this program, if that was higher. */
static long peak_bytes(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long kibibytes = 0;

    while (status && fgets(line, sizeof(line), status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            kibibytes = strtol(line + 6, NULL, 10);
    if (status)
        fclose(status);
    return kibibytes * 1024;
}

int main(void)
{
    record("machine.sonde", "machine.sonde.parts", sample_machine);
    record("busy.sonde", "busy.sonde.parts", invent_samples);
    printf("%ld %zu %zu\n", peak_bytes(), sample_count, channel_count);
    return 0;
}
