#include "record/meter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/probe_memory.h"
#include "record/summary.h"
#include "store/liveness.h"

enum {
    /* What SIGKILL can cost, at the price of one small write a second to a shared file system. */
    FLUSH_US = 1000000,
    /* Descriptions are larger than samples and change slowly: they may lag by 1% of the job's age.
     */
    DESCRIPTIONS_PER_AGE = 100,
    MAX_DESCRIPTION_US = 300000000,
    /* A sample that is later than this, and than two intervals, was not just slow to be scheduled.
     */
    MIN_GAP_US = 500000,
};

static void name_run(struct part_header *header)
{
    uint64_t words[2] = {(uint64_t)clock_unix_ns(), (uint64_t)getpid()}, noise[2];

    if (getrandom(noise, sizeof(noise), GRND_NONBLOCK) == sizeof(noise)) {
        words[0] = noise[0];
        words[1] = noise[1];
    }
    snprintf(header->run_id, sizeof(header->run_id), "%016llx%016llx", (unsigned long long)words[0],
             (unsigned long long)words[1]);
}

int meter_open(struct meter *meter, const char *folder, const struct allocation *allocation,
               double interval_s, struct error *error)
{
    struct part_header fresh;

    name_run(&fresh);
    return meter_join(meter, folder, fresh.run_id, true, allocation, interval_s, error);
}

int meter_join(struct meter *meter, const char *folder, const char *run_id, bool leads,
               const struct allocation *allocation, double interval_s, struct error *error)
{
    struct part_header *header = &meter->header;

    *meter = (struct meter){.allocation = allocation, .pace.fixed_us = llround(interval_s * 1e6)};
    header->leads = leads;
    header->allocated = allocation->is_on_node;
    header->recorder = process_identify_self();
    header->heartbeat_s = (double)pace_longest_us(&meter->pace) / 1e6;
    snprintf(header->run_id, sizeof(header->run_id), "%s", run_id);
    if (allocation->node)
        snprintf(header->node, sizeof(header->node), "%s", allocation->node);
    else
        gethostname(header->node, sizeof(header->node) - 1);
    return (meter->writer = part_writer_create(folder, header, error)) ? 0 : -1;
}

void meter_release(struct meter *meter)
{
    if (meter->sampler)
        sampler_destroy(meter->sampler);
    witness_destroy(meter->witness);
    traffic_release(&meter->traffic);
    part_writer_destroy(meter->writer);
    free(meter->values);
}

int64_t meter_age_us(const struct meter *meter)
{
    return (clock_monotonic_ns() - meter->header.origin.monotonic_ns) / 1000;
}

/* A job that holds just this node, as the sampler sees it now. NULL when out of memory. */
static struct job *observe(const struct meter *meter)
{
    struct job *seen = job_create();
    struct node *node = seen ? job_node(seen, meter->header.node) : NULL;

    if (!node || (meter->sampler && sampler_describe(meter->sampler, seen, node) < 0)) {
        job_destroy(seen);
        return NULL;
    }
    if (meter->traffic.harvest)
        exits_name_children(harvest_exits(meter->traffic.harvest), seen);
    return seen;
}

static int add_channel(struct meter *meter, const struct channel *channel, double core_ratio,
                       struct error *error)
{
    enum metric_id id = metric_find(channel->name);
    const struct metric *metric = id == METRIC_FOREIGN ? NULL : &metric_catalogue[id];
    struct series series = {.name = channel->name,
                            .unit = metric ? metric->unit : "",
                            .device = channel->device,
                            .scope = channel->scope,
                            .kind = channel->kind,
                            .factor = channel->factor};

    if (metric && metric->scale == SCALE_CORE_PERCENT && channel->scope == SERIES_JOB &&
        core_ratio > 1)
        series.factor *= core_ratio;
    meter->value_count++;
    return part_writer_add_channel(meter->writer, &series, channel->quantum, error);
}

static int add_channels(struct meter *meter, struct node *node, struct error *error)
{
    size_t count;
    const struct channel *channels = sampler_channels(meter->sampler, &count);
    double usable_cores = node->cores;

    allocation_limit_node(meter->allocation, node);
    meter->pace.cores = node->cores;
    for (size_t i = 0; i < count; i++)
        if (add_channel(meter, &channels[i], usable_cores / node->cores, error) < 0)
            return -1;
    /* The probes' figures take the place of the sampler's of the same name. */
    for (size_t i = 0; meter->traffic.harvest && i < TRAFFIC_CHANNEL_COUNT; i++) {
        size_t place = 0;
        while (place < count && strcmp(channels[place].name, traffic_channels[i].name) != 0)
            place++;
        meter->traffic_places[i] = place < count ? place : meter->value_count;
        if (place == count && add_channel(meter, &traffic_channels[i], 1, error) < 0)
            return -1;
    }
    return 0;
}

static int start_sampler(struct meter *meter, struct error *error)
{
    struct sampler_options options = {.root = "/",
                                      .hardware_root = getenv(HARDWARE_ROOT_VARIABLE),
                                      .skip = meter->skip,
                                      .ancestor = getpid(),
                                      .find_probe =
                                          meter->traffic.preload ? traffic_find_probe_cb : NULL,
                                      .context = &meter->traffic};
    size_t count;

    meter->witness =
        witness_create(meter->writer, meter->allocation, meter->header.leads, &options.helper);
    if (!(meter->sampler = sampler_create(&options, error)))
        return -1;
    sampler_channels(meter->sampler, &count);
    if (!(meter->values = calloc(count + TRAFFIC_CHANNEL_COUNT, sizeof(*meter->values))))
        return error_no_memory(error);
    sampler_read(meter->sampler, meter->values);
    return 0;
}

static struct io_status io_status(struct meter *meter)
{
    return meter->traffic.harvest ? traffic_status(&meter->traffic)
                                  : (struct io_status){.unavailable = meter->no_probe_reason,
                                                       .warning = meter->no_probe_warning};
}

static void begin(struct meter *meter, const struct harvest_options *probes)
{
    meter->header.origin = anchor_now();
    part_writer_begin(meter->writer, &meter->header);
    if (probes) {
        struct harvest_options options = *probes;
        options.origin = meter->header.origin;
        if (!(meter->traffic.harvest = harvest_create(meter->writer, &options)))
            meter->no_probe_reason = "the recorder was out of memory";
    }
    if (!meter->traffic.harvest) {
        struct io_status io = io_status(meter);
        io_writer_add_status(meter->writer, &io);
    }
}

void meter_start_unsampled(struct meter *meter, const struct harvest_options *probes)
{
    begin(meter, probes);
    meter->sample_due_us = INT64_MAX;
}

int meter_start(struct meter *meter, const struct harvest_options *probes, struct error *error)
{
    int status = start_sampler(meter, error);

    begin(meter, probes);
    witness_begin(meter->witness);
    if (status == 0) {
        struct job *seen = observe(meter);
        status = seen ? add_channels(meter, seen->nodes[0], error) : error_no_memory(error);
        job_destroy(seen);
    }
    if (status < 0 && meter->sampler) {
        sampler_destroy(meter->sampler);
        meter->sampler = NULL;
    }
    part_writer_add_sample(meter->writer, 0, meter->sampler ? meter->values : NULL);
    witness_update(meter->witness, meter->sampler, 0);
    meter->sample_due_us = pace_next_us(&meter->pace, 0, 0);
    meter->cpu_us = pace_own_cpu_us();
    return status < 0 ? error_prefix(error, "nothing can be measured") : 0;
}

/* Its cost has a budget of its own, and must not slow the sampling. */
static void poll_probes(struct meter *meter, void (*poll)(struct harvest *))
{
    int64_t before_us = pace_own_cpu_us();

    poll(meter->traffic.harvest);
    meter->cpu_us += pace_own_cpu_us() - before_us;
}

static void read_probes(struct meter *meter, int64_t age_us, void (*poll)(struct harvest *))
{
    double values[TRAFFIC_CHANNEL_COUNT];

    poll_probes(meter, poll);
    traffic_sample(&meter->traffic, meter->sampler, (double)age_us / 1e6, values);
    for (size_t i = 0; meter->sampler && i < TRAFFIC_CHANNEL_COUNT; i++)
        meter->values[meter->traffic_places[i]] = values[i];
}

static void take_sample(struct meter *meter, int64_t age_us, void (*poll)(struct harvest *))
{
    int64_t interval_us = meter->pace.interval_us;

    if (meter->sampler && meter->traffic.preload)
        sampler_leave_out(meter->sampler, probe_memory_bytes(meter->traffic.preload->workspace.fd));
    if (meter->sampler)
        sampler_read(meter->sampler, meter->values);
    int64_t read_us = meter_age_us(meter);
    if (read_us - age_us > interval_us) /* held up in the middle */
        age_us = read_us;
    if (meter->traffic.harvest)
        read_probes(meter, read_us, poll);
    /* Without this mark, a gauge's value would stand for all the time that Sonde was stopped. */
    if (age_us - meter->sample_due_us > MIN_GAP_US + 2 * interval_us)
        part_writer_add_sample(meter->writer, age_us - interval_us, NULL);
    part_writer_add_sample(meter->writer, age_us, meter->sampler ? meter->values : NULL);
    meter->sampled_us = age_us;
    if (witness_update(meter->witness, meter->sampler, (double)age_us / 1e6))
        meter->flush_due_us = 0;
}

int64_t meter_work(struct meter *meter)
{
    const struct harvest *harvest = meter->traffic.harvest;
    int64_t age_us = meter_age_us(meter);

    if (age_us >= meter->sample_due_us) {
        take_sample(meter, pace_round_us(&meter->pace, age_us), harvest_poll);
        int64_t cpu_us = pace_own_cpu_us();
        meter->sample_due_us =
            pace_next_us(&meter->pace, meter->sampled_us, cpu_us - meter->cpu_us);
        meter->cpu_us = cpu_us;
    } else if (harvest && age_us >= harvest_due_us(harvest)) {
        poll_probes(meter, harvest_poll);
    }
    return harvest && harvest_due_us(harvest) < meter->sample_due_us ? harvest_due_us(harvest)
                                                                     : meter->sample_due_us;
}

static void describe_node(struct meter *meter)
{
    struct anchor anchor = anchor_now();
    struct job *seen = observe(meter);

    part_writer_add_anchor(meter->writer, &anchor);
    witness_write(meter->witness, true);
    if (seen) {
        seen->unavailable[METRIC_IO_META] = seen->unavailable[METRIC_IO_TIME] =
            io_status(meter).unavailable;
        if (meter->traffic.harvest && meter->sampler)
            seen->unavailable[METRIC_IO_READ] = seen->unavailable[METRIC_IO_WRITE] = NULL;
        allocation_limit_node(meter->allocation, seen->nodes[0]);
        part_writer_describe_node(meter->writer, seen, seen->nodes[0]);
    }
    job_destroy(seen);
}

static void flush_probes(struct meter *meter)
{
    if (meter->traffic.harvest)
        harvest_flush(meter->traffic.harvest, io_status(meter));
}

int meter_flush(struct meter *meter, struct error *error)
{
    int64_t age_us = meter_age_us(meter), sampled_us = meter->sampled_us;

    if (age_us < meter->flush_due_us)
        return 0;
    /* The margin keeps a write from missing its turn by a hair. */
    meter->flush_due_us = age_us + FLUSH_US - FLUSH_US / 40;
    if (sampled_us >= meter->description_due_us) {
        int64_t lag_us = sampled_us / DESCRIPTIONS_PER_AGE;
        meter->description_due_us =
            sampled_us + 1 + (lag_us < MAX_DESCRIPTION_US ? lag_us : MAX_DESCRIPTION_US);
        describe_node(meter);
    }
    witness_write(meter->witness, false);
    flush_probes(meter);
    return part_writer_flush(meter->writer, error);
}

void meter_abandon(struct meter *meter)
{
    struct error error;

    take_sample(meter, meter_age_us(meter), harvest_finish);
    flush_probes(meter);
    part_writer_flush(meter->writer, &error);
}

int meter_end(struct meter *meter, struct job *job, int status, struct error *error)
{
    part_writer_lift_bound(meter->writer);
    take_sample(meter, meter_age_us(meter), harvest_finish);
    flush_probes(meter);
    job->duration_s = (double)meter->sampled_us / 1e6;
    summary_end(job, status, meter->sampler && sampler_saw_oom_kill(meter->sampler));
    describe_node(meter);
    witness_explain_ending(meter->witness, job);
    part_writer_describe_job(meter->writer, job);
    part_writer_end(meter->writer);
    return part_writer_flush(meter->writer, error);
}
