/* rates FIRST_SEED JOBS: makes up jobs with known stages, samples each at four rates, the adaptive
 * one by the agent's own code, and analyses the samples as a server would. For each rate and
 * planted stage it prints: rate, job, stage, kind, whether it was found, and how far its start was
 * missed. For each rate and job it prints: rate, job, "job", samples, and stages that match no
 * planted one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/cadence.h"
#include "analysis/analysis.h"
#include "base/array.h"
#include "model/thin.h"
#include "store/sketch.h"

enum {
    TICKS_PER_S = 10,
    MAX_STAGES = 7,
    CORES = 16,
};

static const double SHORTEST_STAGE_S = 60, LONGEST_STAGE_S = 1800;
static const double SHORTEST_PERIOD_S = 5, LONGEST_PERIOD_S = 120, LEAST_CYCLES = 8;
/* A stage counts as found if one of the digest's overlaps it by this much, and has its period. */
static const double LEAST_OVERLAP = 0.8, PERIOD_TOLERANCE = 0.1;

struct behaviour {
    const char *name;
    double user, system; /* shares of the cores */
    double read_bytes_per_s, write_bytes_per_s, leak_bytes_per_s;
    bool cycles; /* between this and writing */
};

static const struct behaviour behaviours[] = {
    {"compute", 0.95, 0.01, 0, 0, 0, false}, {"serial", 0.07, 0.005, 0, 0, 0, false},
    {"read", 0.2, 0.1, 3e8, 0, 0, false},    {"write", 0.1, 0.15, 0, 2e8, 0, false},
    {"leak", 0.6, 0.03, 0, 0, 2e7, false},   {"periodic", 0.95, 0.01, 0, 0, 0, true},
};
static const struct behaviour *const WRITING = &behaviours[3];

struct planted {
    const struct behaviour *behaviour;
    double start_s, end_s, period_s;
};

enum {
    VALUE_CPU_USER,
    VALUE_CPU_SYSTEM,
    VALUE_LOAD,
    VALUE_MEMORY_USED,
    VALUE_IO_READ,
    VALUE_IO_WRITE,
    VALUE_COUNT
};

static const struct channel channels[VALUE_COUNT] = {
    {.name = "cpu_user", .kind = SERIES_COUNTER, .factor = 100.0 / CORES},
    {.name = "cpu_system", .kind = SERIES_COUNTER, .factor = 100.0 / CORES},
    {.name = "load", .kind = SERIES_COUNTER, .factor = 1},
    {.name = "memory_used", .kind = SERIES_TRAILING, .factor = 1},
    {.name = "io_read", .kind = SERIES_COUNTER, .factor = 1},
    {.name = "io_write", .kind = SERIES_COUNTER, .factor = 1},
};

struct truth {
    struct planted stages[MAX_STAGES + 1]; /* up to one with no behaviour */
    size_t stage_count, tick_count;
    double (*ticks)[VALUE_COUNT]; /* raw values */
};

static double between(double low, double high)
{
    return low * pow(high / low, drand48());
}

static double normal(void)
{
    return sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
}

static void plan_stages(struct truth *truth)
{
    const struct behaviour *last = NULL;
    double start_s = 0;

    truth->stage_count = 3 + (size_t)lrand48() % (MAX_STAGES - 2);
    for (size_t i = 0; i < truth->stage_count; i++) {
        const struct behaviour *behaviour;
        double length_s = between(SHORTEST_STAGE_S, LONGEST_STAGE_S), period_s = NAN;

        do
            behaviour = &behaviours[(size_t)lrand48() % ARRAY_LENGTH(behaviours)];
        while (behaviour == last);
        if (behaviour->cycles) {
            period_s = between(SHORTEST_PERIOD_S, LONGEST_PERIOD_S);
            length_s = period_s * fmax(round(length_s / period_s), LEAST_CYCLES);
        }
        truth->stages[i] = (struct planted){behaviour, start_s, start_s + length_s, period_s};
        start_s += length_s;
        last = behaviour;
    }
    truth->tick_count = (size_t)(start_s * TICKS_PER_S);
}

/* Levels scatter from tick to tick, and wander over some seconds. Files' traffic does so more. */
static void fill_ticks(struct truth *truth)
{
    const struct planted *stage = truth->stages;
    double cpu_wander = 0, io_wander = 0, memory_bytes = 4e9, tick_s = 1.0 / TICKS_PER_S;

    for (size_t i = 1; i <= truth->tick_count; i++) {
        double time_s = (double)i * tick_s, *now = truth->ticks[i];
        const double *before = truth->ticks[i - 1];

        if (time_s > stage->end_s && stage[1].behaviour)
            stage++;
        bool writes = fmod(time_s - stage->start_s, stage->period_s) > 0.7 * stage->period_s;
        const struct behaviour *doing = writes ? WRITING : stage->behaviour;
        cpu_wander = 0.97 * cpu_wander + 0.25 * normal();
        io_wander = 0.97 * io_wander + 0.25 * normal();
        double core_s = CORES * tick_s * fmax(1 + 0.01 * cpu_wander + 0.03 * normal(), 0);
        double io_s = tick_s * fmax(1 + 0.05 * io_wander + 0.2 * normal(), 0);

        memory_bytes += doing->leak_bytes_per_s * tick_s;
        now[VALUE_CPU_USER] = before[VALUE_CPU_USER] + doing->user * core_s;
        now[VALUE_CPU_SYSTEM] = before[VALUE_CPU_SYSTEM] + doing->system * core_s;
        now[VALUE_LOAD] = now[VALUE_CPU_USER] + now[VALUE_CPU_SYSTEM];
        now[VALUE_IO_READ] = before[VALUE_IO_READ] + doing->read_bytes_per_s * io_s;
        now[VALUE_IO_WRITE] = before[VALUE_IO_WRITE] + doing->write_bytes_per_s * io_s;
        now[VALUE_MEMORY_USED] = memory_bytes + 2e6 * normal();
    }
}

static void need(bool condition, const char *problem)
{
    if (!condition) {
        fprintf(stderr, "rates: %s\n", problem);
        exit(EXIT_FAILURE);
    }
}

/* As a server keeps a job's samples. */
static void store(struct job *job, struct series *raw, const char *name)
{
    struct series *stored = job_series(job, job->nodes[0], name, NULL);
    struct series_cursor cursor;
    struct thinner thinner;
    struct error error;

    need(stored, "out of memory");
    thinner_start(&thinner, stored, job->duration_s, sketch_samples(SKETCH_FULL, VALUE_COUNT));
    series_cursor_start(&cursor, raw);
    for (struct span span; series_cursor_next(&cursor, &span, &error) > 0;)
        need(thinner_add(&thinner, span) == 0, "out of memory");
    need(thinner_finish(&thinner) == 0, "out of memory");
    free(raw->samples);
}

/* An `interval_ns` of 0 adapts. Gives the number of samples. */
static size_t sample(const struct truth *truth, int64_t interval_ns, struct job *job)
{
    struct series *series = calloc(VALUE_COUNT, sizeof(*series));
    struct node *node = job_node(job, "node");
    struct cadence cadence;
    size_t count = 0;

    need(series && node && cadence_open(&cadence, channels, VALUE_COUNT) == 0, "out of memory");
    node->cores = CORES;
    job->duration_s = (double)truth->tick_count / TICKS_PER_S;
    for (size_t i = 0; i < VALUE_COUNT; i++)
        series[i] = (struct series){.metric = metric_find(channels[i].name),
                                    .node = node,
                                    .kind = channels[i].kind,
                                    .factor = channels[i].factor};
    for (size_t tick = 0;; count++) {
        int64_t time_ns = (int64_t)tick * SECOND_NS / TICKS_PER_S;

        for (size_t i = 0; i < VALUE_COUNT; i++)
            need(series_append(&series[i], seconds_of(time_ns), truth->ticks[tick][i]) == 0,
                 "out of memory");
        cadence_observe(&cadence, time_ns, truth->ticks[tick]);
        if (tick == truth->tick_count)
            break;
        time_ns = cadence_due_ns(time_ns, interval_ns ? interval_ns : cadence.interval_ns);
        tick = (size_t)(time_ns * TICKS_PER_S / SECOND_NS);
        if (tick > truth->tick_count)
            tick = truth->tick_count;
    }
    for (size_t i = 0; i < VALUE_COUNT; i++)
        store(job, &series[i], channels[i].name);
    free(series);
    cadence_close(&cadence);
    return count + 1;
}

static double overlap(const struct planted *planted, const struct stage *stage)
{
    return (fmin(planted->end_s, stage->end_s) - fmax(planted->start_s, stage->start_s)) /
           (fmax(planted->end_s, stage->end_s) - fmin(planted->start_s, stage->start_s));
}

static void score(const struct truth *truth, const struct rules *rules, long seed, const char *rate,
                  int64_t interval_ns)
{
    struct job *job = job_create();
    struct error error = {"out of memory"};

    need(job, error.text);
    size_t samples = sample(truth, interval_ns, job), matched = 0;
    struct diagnosis *diagnosis = analysis_diagnose(job, rules, &error);
    need(diagnosis, error.text);
    for (size_t i = 0; i < truth->stage_count; i++) {
        const struct planted *planted = &truth->stages[i];
        const struct stage *best = diagnosis->stages;

        for (size_t j = 1; j < diagnosis->stage_count; j++)
            if (overlap(planted, &diagnosis->stages[j]) > overlap(planted, best))
                best = &diagnosis->stages[j];
        bool is_there = overlap(planted, best) >= LEAST_OVERLAP;
        bool has_period = !planted->behaviour->cycles ||
                          fabs(best->period.length_s / planted->period_s - 1) <= PERIOD_TOLERANCE;
        matched += is_there;
        printf("%s %ld %zu %s %d %.1f\n", rate, seed, i, planted->behaviour->name,
               is_there && has_period, fabs(best->start_s - planted->start_s));
    }
    printf("%s %ld job %zu %zu\n", rate, seed, samples, diagnosis->stage_count - matched);
    diagnosis_destroy(diagnosis);
    job_destroy(job);
}

int main(int argc, char **argv)
{
    struct error error;
    struct rules *rules = rules_create(&error);

    need(argc == 3, "usage: rates FIRST_SEED JOBS");
    need(rules, error.text);
    long first = strtol(argv[1], NULL, 10), count = strtol(argv[2], NULL, 10);
    for (long seed = first; seed < first + count; seed++) {
        struct truth truth = {.stages[0].behaviour = behaviours};

        srand48(seed * 7919);
        plan_stages(&truth);
        need((truth.ticks = calloc(truth.tick_count + 1, sizeof(*truth.ticks))), "out of memory");
        fill_ticks(&truth);
        score(&truth, rules, seed, "100ms", SECOND_NS / 10);
        score(&truth, rules, seed, "1s", SECOND_NS);
        score(&truth, rules, seed, "10s", 10 * SECOND_NS);
        score(&truth, rules, seed, "adaptive", 0);
        free(truth.ticks);
    }
    rules_destroy(rules);
    return EXIT_SUCCESS;
}
