#include "agent/node_meter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/log.h"
#include "base/clock.h"
#include "collect/scan.h"
#include "store/description.h"

/* NTP slews both clocks alike, so any difference is a step. Under a sample's length it is harmless.
 */
static const int64_t CLOCK_STEP_NS = SECOND_NS / 2;
static const int64_t OWN_MEMORY_EVERY_NS = 30 * SECOND_NS;

enum own_value {
    OWN_USER,
    OWN_SYSTEM,
    OWN_IOWAIT,
    OWN_MEMORY_USED,
    OWN_AGENT_CPU,
    OWN_AGENT_MEMORY,
    OWN_COUNT
};

/* The numbers on the first line of proc/stat. */
enum {
    TICKS_USER,
    TICKS_NICE,
    TICKS_SYSTEM,
    TICKS_IDLE,
    TICKS_IOWAIT,
    TICKS_IRQ,
    TICKS_SOFTIRQ,
    TICKS_COUNT
};

static struct channel own_channel(const char *name, enum series_kind kind, double factor,
                                  double quantum)
{
    return (struct channel){
        .name = name, .scope = SERIES_NODE, .kind = kind, .factor = factor, .quantum = quantum};
}

static void add_own_channels(struct node_meter *meter)
{
    struct channel *own = meter->channels + meter->machine_count;
    double share = 100 / meter->cores.physical;

    own[OWN_USER] = own_channel("cpu_user", SERIES_COUNTER, share, 0.01);
    own[OWN_SYSTEM] = own_channel("cpu_system", SERIES_COUNTER, share, 0.01);
    /* Each idle hardware thread can wait, and the metric ends at 100%. */
    own[OWN_IOWAIT] = own_channel("cpu_iowait", SERIES_COUNTER, 100 / meter->cores.cpus, 0.01);
    own[OWN_MEMORY_USED] = own_channel("memory_used", SERIES_TRAILING, 1, 1 << 20);
    own[OWN_AGENT_CPU] = own_channel(AGENT_CPU_METRIC, SERIES_COUNTER, 100, 1e-5);
    own[OWN_AGENT_MEMORY] = own_channel(AGENT_MEMORY_METRIC, SERIES_TRAILING, 1, 4096);
}

static int open_stream(struct node_meter *meter)
{
    return stream_open(&meter->stream, meter->channels, meter->channel_count, moment_now_ns(),
                       clock_unix_ns() / 1000);
}

int node_meter_open(struct node_meter *meter, struct root *root,
                    const struct machine_options *options, struct error *error)
{
    *meter = (struct node_meter){.root = root, .machine = machine_create(options, error)};
    if (!meter->machine)
        return -1;

    const struct channel *channels = machine_channels(meter->machine, &meter->machine_count);
    meter->channel_count = meter->machine_count + OWN_COUNT;
    meter->channels = calloc(meter->channel_count, sizeof(*meter->channels));
    meter->values = calloc(meter->channel_count, sizeof(*meter->values));
    if (!meter->channels || !meter->values)
        return error_no_memory(error);
    cores_find_online(&meter->cores, root);
    if (!(meter->cores.physical > 0))
        return error_set(error, "%s is no machine's root: it lacks sys/devices/system/cpu/online",
                         options->root);
    meter->memory_total_bytes =
        number_or_nan(scan_value(root_read(root, NULL, "proc/meminfo"), "MemTotal:"));
    for (size_t i = 0; i < meter->machine_count; i++)
        meter->channels[i] = channels[i];
    for (size_t i = 0; i < meter->channel_count; i++)
        meter->values[i] = NAN;
    add_own_channels(meter);
    return open_stream(meter) < 0 ? error_no_memory(error) : 0;
}

void node_meter_close(struct node_meter *meter)
{
    if (!meter->root)
        return;
    root_release(meter->root, &meter->stat_file);
    root_release(meter->root, &meter->own_memory_file);
    stream_close(&meter->stream);
    machine_destroy(meter->machine);
    free(meter->channels);
    free(meter->values);
}

static void read_cpu(struct node_meter *meter, double *own)
{
    const char *cursor = scan_after(root_read(meter->root, &meter->stat_file, "proc/stat"), "cpu ");
    double time_s[TICKS_COUNT];

    for (int i = 0; i < TICKS_COUNT; i++)
        time_s[i] = number_or_nan(scan_number(&cursor)) * seconds_of(meter->root->tick_ns);
    own[OWN_USER] = time_s[TICKS_USER] + time_s[TICKS_NICE];
    own[OWN_SYSTEM] = time_s[TICKS_SYSTEM] + time_s[TICKS_IRQ] + time_s[TICKS_SOFTIRQ];
    own[OWN_IOWAIT] = time_s[TICKS_IOWAIT];
}

/* The path is absolute, because the agent is on this machine whatever root it reads. */
static void read_own_cost(struct node_meter *meter, int64_t now_ns, double *own)
{
    struct helper_cost helpers = machine_helper_cost(meter->machine);

    own[OWN_AGENT_CPU] = seconds_of(moment_of(CLOCK_PROCESS_CPUTIME_ID) + helpers.cpu_ns);
    if (meter->own_memory_ns && now_ns - meter->own_memory_ns < OWN_MEMORY_EVERY_NS)
        return;
    meter->own_memory_ns = now_ns;
    const char *status = root_read(meter->root, &meter->own_memory_file, "/proc/self/status");
    own[OWN_AGENT_MEMORY] =
        number_or_nan(scan_value(status, "RssAnon:")) + (double)helpers.memory_bytes;
}

void node_meter_sample(struct node_meter *meter, int64_t now_ns)
{
    double *own = meter->values + meter->machine_count;

    read_cpu(meter, own);
    machine_read(meter->machine, meter->values);
    struct machine_memory memory = machine_memory(meter->machine);
    own[OWN_MEMORY_USED] =
        number_or_nan(memory.anonymous_bytes) + number_or_nan(memory.shared_bytes);
    read_own_cost(meter, now_ns, own);
    stream_add(&meter->stream, now_ns, meter->values);
    for (const char *news; (news = machine_news(meter->machine));)
        log_line("%s", news);
}

bool node_meter_clock_stepped(const struct node_meter *meter)
{
    int64_t before_ns = moment_now_ns(), unix_ns = clock_unix_ns(), after_ns = moment_now_ns();
    int64_t expected_ns = meter->stream.origin_ns + (unix_ns - meter->stream.origin_unix_us * 1000);

    return expected_ns < before_ns - CLOCK_STEP_NS || expected_ns > after_ns + CLOCK_STEP_NS;
}

void node_meter_restart(struct node_meter *meter)
{
    stream_close(&meter->stream);
    open_stream(meter);
}

void node_meter_describe(struct node_meter *meter, struct buffer *note)
{
    struct job *job = job_create();
    struct node *node = job ? job_node(job, "") : NULL;

    meter->as_of_unix_s = fmax((double)clock_unix_ns() / 1e9, meter->as_of_unix_s + 1e-3);
    fields_put_text(note, "source", "agent");
    fields_put_number(note, "as_of_unix_s", meter->as_of_unix_s);
    if (node && machine_describe(meter->machine, job, node) == 0) {
        description_put_node(note, node);
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            note_put_unavailable(note, (enum metric_id)metric, job->unavailable[metric]);
    } else {
        note->failed = true;
    }
    job_destroy(job);
}
