/* merge generate NODES: writes the parts of a one-hour job of 32 ranks a node into job.sonde.parts.
 * merge merge: makes job.sonde of them, as `sonde run` does at its end.
 *
 * The parts have this machine's channels, at the recorder's own pace, with its writes once a second
 * and its descriptions. No series is constant. Node 77 does a tenth of the work of the others. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/meter.h"
#include "store/launch_codec.h"
#include "store/merge.h"

#define PARTS "job.sonde.parts"

enum {
    CORES = 32,
    BODIES = 16,
    SLOW_NODE = 77,
    MAX_CHANNELS = 128,
};

static const int64_t HOUR_US = 3600000000, START_UNIX_NS = 1700000000000000000;
static struct error error = {"out of memory"};
static struct channel channels[MAX_CHANNELS];
static size_t channel_count, sample_count;

static void check(bool succeeded)
{
    if (!succeeded) {
        error_print(&error);
        exit(EXIT_FAILURE);
    }
}

static void list_channels(void)
{
    struct sampler *sampler =
        sampler_create(&(struct sampler_options){.root = "/", .ancestor = getpid()}, &error);

    check(sampler);
    const struct channel *sampled = sampler_channels(sampler, &channel_count);
    memcpy(channels, sampled, channel_count * sizeof(*channels));
    channels[channel_count++] = traffic_channels[TRAFFIC_META];
    channels[channel_count++] = traffic_channels[TRAFFIC_TIME];
    for (size_t i = 0; i < channel_count; i++)
        if (metric_catalogue[metric_find(channels[i].name)].scale == SCALE_CORE_PERCENT)
            channels[i].factor = 100.0 / CORES;
    sampler_destroy(sampler);
}

static double noisy_value(const char *name, double work)
{
    enum metric_id id = metric_find(name);
    const char *unit = metric_catalogue[id].unit;
    double noise = drand48() + drand48() - 1;

    if (id == METRIC_CPU_USER)
        return (90 + 5 * noise) * work;
    if (strcmp(unit, "B") == 0)
        return id == METRIC_SWAP ? 1e6 + 1e5 * noise : 4e10 + 4e7 * noise;
    if (strcmp(unit, "B/s") == 0)
        return (id == METRIC_SWAP_TRAFFIC ? 1e4 : 2e7) * (1 + noise / 2);
    return *unit == '%' ? 1 + noise : *unit ? 300 + 150 * noise : (CORES - 1 + noise) * work;
}

static void add_note(struct part_writer *writer, enum frame_type type, struct buffer *payload)
{
    part_writer_add_note(writer, type, bytes_of(payload));
    buffer_release(payload);
}

static void describe(struct part_writer *writer, int64_t age_us, double work)
{
    static const char *const programs[] = {"solver", "bash", "orted"};
    struct job *job = job_create();
    struct node *node = job ? job_node(job, "any") : NULL;
    struct buffer times = {0};

    if (!node)
        abort();
    node->cores = CORES;
    node->threads_per_core = 1;
    node->memory_total_bytes = 128e9;
    job->unavailable[METRIC_FLOPS] = "no hardware counters on this machine";
    for (size_t i = 0; i < 3; i++)
        job_program(job, programs[i])->user_s = i ? 0.1 : 0.9 * work * CORES * age_us / 1e6;
    part_writer_add_anchor(
        writer, &(struct anchor){3 * age_us * 1000, age_us * 1000, START_UNIX_NS + age_us * 1000});
    for (uint64_t rank = 0; rank < CORES; rank++) {
        bytes_put_varint(&times, rank);
        bytes_put_varint(&times, (uint64_t)(0.9 * work * age_us / 1000));
    }
    add_note(writer, FRAME_PLACEMENT_TIMES, &times);
    part_writer_describe_node(writer, job, node);
    job_destroy(job);
}

static void add_samples(struct part_writer *writer, double work)
{
    double values[MAX_CHANNELS] = {0};
    struct pace pace = {.cores = CORES};
    int64_t flush_us = 0, describe_us = 0;

    sample_count = 0;
    for (int64_t age_us = 0, last_us = 0; last_us < HOUR_US; sample_count++) {
        for (size_t i = 0; i < channel_count; i++) {
            double raw = noisy_value(channels[i].name, work) / channels[i].factor;
            values[i] = channels[i].kind == SERIES_COUNTER
                            ? values[i] + raw * (age_us - last_us) / 1e6
                            : raw;
        }
        part_writer_add_sample(writer, age_us, values);
        if (age_us >= flush_us) {
            flush_us = age_us + 975000;
            if (age_us >= describe_us) {
                describe_us = age_us + age_us / 100;
                describe(writer, age_us, work);
            }
            check(part_writer_flush(writer, &error) == 0);
        }
        last_us = age_us;
        age_us = pace_round_us(&pace, pace_next_us(&pace, age_us, 0) + lrand48() % 3000);
    }
}

static struct part_header header_of(int node)
{
    struct part_header header = {
        .run_id = "generated", .leads = node == 0, .origin.unix_ns = START_UNIX_NS};

    snprintf(header.node, sizeof(header.node), "n%04d", node);
    return header;
}

/* All that follows a part's first frames. Nodes share these, since they take longer to invent than
 * to merge. */
static struct buffer make_body(double work)
{
    struct part_header header = header_of(0);
    struct part_writer *writer = part_writer_create(PARTS, &header, &error);
    struct buffer body = {0};
    char piece[4096];

    check(writer);
    for (size_t i = 0; i < channel_count; i++) {
        struct series series = {.name = channels[i].name,
                                .scope = channels[i].scope,
                                .kind = channels[i].kind,
                                .factor = channels[i].factor};
        check(part_writer_add_channel(writer, &series, channels[i].quantum, &error) == 0);
    }
    add_samples(writer, work);
    part_writer_end(writer);
    check(part_writer_flush(writer, &error) == 0);

    FILE *in = fopen(part_writer_path(writer), "r");
    check(in);
    for (size_t length; (length = fread(piece, 1, sizeof(piece), in));)
        buffer_append(&body, piece, length);
    fclose(in);
    unlink(part_writer_path(writer));
    part_writer_destroy(writer);
    return body;
}

static void describe_job(struct part_writer *writer, int nodes)
{
    struct job *job = job_create();
    struct buffer payload = {0};
    char list[32];

    check(job);
    snprintf(list, sizeof(list), "n[0000-%04d]", nodes - 1);
    job->id = "1";
    job->command = "mpirun ./solver";
    job->scheduler = "slurm";
    job->state = JOB_COMPLETED;
    job->duration_s = HOUR_US / 1e6;
    part_writer_describe_job(writer, job);
    job_destroy(job);
    launch_codec_put_allocation(
        &payload, &(struct allocation_note){list, NULL, false, NAN, NAN, NAN, 7200, NAN, false});
    add_note(writer, FRAME_ALLOCATION, &payload);
    launch_codec_put_watch(&payload, &(struct watch){1, 0, NAN});
    add_note(writer, FRAME_WATCH, &payload);
}

static void write_part(int node, int nodes, const struct buffer *body)
{
    struct part_header header = header_of(node);
    struct part_writer *writer = part_writer_create(PARTS, &header, &error);
    struct buffer payload = {0};

    check(writer);
    part_writer_begin(writer, &header);
    if (header.leads)
        describe_job(writer, nodes);
    launch_codec_put_launch(&payload,
                            &(struct launch_note){"1", LAUNCHER_OPEN_MPI, nodes * CORES, 0});
    add_note(writer, FRAME_LAUNCH, &payload);
    for (int core = 0; core < CORES; core++) {
        char cpus[16];
        snprintf(cpus, sizeof(cpus), "%d", core);
        fields_put_integer(&payload, "serial", core);
        fields_put_text(&payload, "key", "1");
        launch_codec_put_placement(
            &payload, &(struct placement){0, node * CORES + core, 900 + core, NULL, cpus, 1, 1, 0});
        add_note(writer, FRAME_PLACEMENT, &payload);
    }
    check(part_writer_flush(writer, &error) == 0);

    FILE *out = fopen(part_writer_path(writer), "a");
    error_format(&error, "cannot write %s", part_writer_path(writer));
    check(out && fwrite(body->data, body->length, 1, out) == 1 && fclose(out) == 0);
    part_writer_destroy(writer);
}

static void generate(int nodes)
{
    struct buffer bodies[BODIES + 1];

    mkdir(PARTS, 0777);
    list_channels();
    for (int i = 0; i <= BODIES; i++)
        bodies[i] = make_body(i < BODIES ? 1 : 0.1);
    for (int node = 0; node < nodes; node++)
        write_part(node, nodes, &bodies[node == SLOW_NODE ? BODIES : node % BODIES]);
    for (int i = 0; i <= BODIES; i++)
        buffer_release(&bodies[i]);
    printf("%zu %zu\n", sample_count, channel_count);
}

int main(int count, char **words)
{
    if (count == 3 && strcmp(words[1], "generate") == 0)
        generate((int)strtol(words[2], NULL, 10));
    else if (count == 2 && strcmp(words[1], "merge") == 0)
        check(merge_to_record(&(struct merge_request){PARTS, "job.sonde", NULL, true}, &error) ==
              0);
    else
        return 2;
    return 0;
}
