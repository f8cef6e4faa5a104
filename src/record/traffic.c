#include "record/traffic.h"

#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "collect/scan.h"

enum {
    /* Less is what programs read while they start. */
    NOTABLE_BYTES = 1 << 20,
    /* How much more than it was given the kernel may plausibly write, in whole pages. */
    MAX_AMPLIFICATION = 100,
    BYTES_PER_META_CALL = 8192,
};

const struct channel traffic_channels[TRAFFIC_CHANNEL_COUNT] = {
    [TRAFFIC_READ] = {"io_read", .kind = SERIES_COUNTER, .factor = 1, .quantum = 1},
    [TRAFFIC_WRITE] = {"io_write", .kind = SERIES_COUNTER, .factor = 1, .quantum = 1},
    [TRAFFIC_META] = {"io_meta", .kind = SERIES_COUNTER, .factor = 1, .quantum = 1},
    [TRAFFIC_TIME] = {"io_time", .kind = SERIES_COUNTER, .factor = 100, .quantum = 1e-5},
    [TRAFFIC_MPI_TIME] = {"mpi_time", .kind = SERIES_COUNTER, .factor = 100, .quantum = 1e-5},
};

enum probe_presence traffic_find_probe_cb(void *context, pid_t pid)
{
    const struct traffic *traffic = context;
    enum probe_presence presence =
        traffic->harvest ? harvest_presence(traffic->harvest, pid) : PROBE_UNKNOWN;

    if (presence == PROBE_UNKNOWN)
        presence = preload_look_into(traffic->preload, pid);
    return presence == PROBE_UNKNOWN && pid == traffic->command && traffic->obstacle ? PROBE_ABSENT
                                                                                     : presence;
}

/* A program with no probe may end before any sample. Its bytes then look like a pipe's, except
 * that those of a pipe never dirty a page on a disk. */
static int64_t stray_written_bytes(const struct sampler_io *kernel,
                                   const struct probe_totals *probes)
{
    int64_t calls = smaller(probes->meta_calls, kernel->disk_written_bytes / BYTES_PER_META_CALL);
    int64_t bytes = kernel->disk_written_bytes - calls * BYTES_PER_META_CALL;

    return bytes >= NOTABLE_BYTES && bytes / MAX_AMPLIFICATION > probes->written_bytes ? bytes : 0;
}

static void add_unseen(struct traffic *traffic, const struct sampler_io *kernel,
                       const struct harvest_sums *sums)
{
    const struct sampler_io *last = &traffic->last_kernel;
    const int64_t probe_bytes[2] = {sums->totals.read_bytes, sums->totals.written_bytes};
    bool found_no_room = sums->unmeasured_processes > traffic->last_sums.unmeasured_processes;

    for (int way = 0; way < 2; way++) {
        traffic->unseen_bytes[way] += found_no_room
                                          ? kernel->bytes[way] - last->bytes[way]
                                          : kernel->unprobed_bytes[way] - last->unprobed_bytes[way];
        int64_t bytes =
            larger(traffic->unseen_bytes[way],
                   way == TRAFFIC_WRITE ? stray_written_bytes(kernel, &sums->totals) : 0);
        /* A process with no probe is also charged with the short children that it reaps. */
        bytes = smaller(bytes, kernel->bytes[way] - probe_bytes[way]);
        traffic->added_bytes[way] = larger(traffic->added_bytes[way], bytes);
    }
}

static void note_thread_cb(void *context, pid_t thread, double busy_s)
{
    crew_note_cpu(context, thread, busy_s);
}

static void add_time(struct traffic *traffic, const struct sampler *sampler, double interval_s,
                     double io_s, double busy_s)
{
    if (sampler)
        sampler_each_thread(sampler, note_thread_cb, &traffic->crew);
    harvest_note_threads(traffic->harvest, &traffic->crew);

    /* The other two stand for threads that ended before they were seen. */
    double threads = fmax(crew_count(&traffic->crew, interval_s), fmax(io_s, busy_s) / interval_s);
    traffic->in_io_s += io_s / fmax(threads, 1);
}

static bool missed_something(const struct traffic *traffic)
{
    return traffic->obstacle || traffic->last_sums.unmeasured_processes ||
           traffic->added_bytes[0] + traffic->added_bytes[1] >= NOTABLE_BYTES;
}

static bool saw_nothing(const struct traffic *traffic)
{
    return missed_something(traffic) && !traffic->last_sums.measured_processes;
}

void traffic_sample(struct traffic *traffic, const struct sampler *sampler, double age_s,
                    double values[TRAFFIC_CHANNEL_COUNT])
{
    const struct harvest_sums *sums = harvest_sums(traffic->harvest);
    struct sampler_io kernel = sampler ? sampler_io(sampler) : (struct sampler_io){0};

    add_unseen(traffic, &kernel, sums);
    if (age_s > traffic->last_s)
        add_time(traffic, sampler, age_s - traffic->last_s,
                 sums->totals.io_s - traffic->last_sums.totals.io_s,
                 kernel.busy_s - traffic->last_kernel.busy_s);
    /* The probes are read a moment apart from the sample, which must not make it over 100%. */
    traffic->in_mpi_s = fmin(sums->mpi_s, traffic->in_mpi_s + age_s - traffic->last_s);
    traffic->last_kernel = kernel;
    traffic->last_sums = *sums;
    traffic->last_s = age_s;

    values[TRAFFIC_READ] = (double)(sums->totals.read_bytes + traffic->added_bytes[0]);
    values[TRAFFIC_WRITE] = (double)(sums->totals.written_bytes + traffic->added_bytes[1]);
    values[TRAFFIC_META] = saw_nothing(traffic) ? NAN : (double)sums->totals.meta_calls;
    values[TRAFFIC_TIME] = saw_nothing(traffic) ? NAN : traffic->in_io_s;
    values[TRAFFIC_MPI_TIME] = traffic->in_mpi_s;
}

struct io_status traffic_status(struct traffic *traffic)
{
    static const char CONSEQUENCE[] =
        "its reads and writes are the kernel's figures, with no files";
    struct io_status status = {.probed = !saw_nothing(traffic)};
    double bytes = (double)(traffic->added_bytes[0] + traffic->added_bytes[1]);

    if (!missed_something(traffic))
        return status;
    status.warning = traffic->sentence;
    if (!status.probed)
        status.unavailable = "the probe could not load";
    if (traffic->obstacle)
        snprintf(traffic->sentence, sizeof(traffic->sentence),
                 "The probe could not load into %.100s, which %s: %s.", traffic->command_name,
                 traffic->obstacle, CONSEQUENCE);
    else if (traffic->last_sums.unmeasured_processes)
        snprintf(traffic->sentence, sizeof(traffic->sentence),
                 "The probe found no room in the node's memory, or under ulimit -f, for %lld of "
                 "the processes: their reads and writes are the kernel's figures, with no files.",
                 (long long)traffic->last_sums.unmeasured_processes);
    else
        snprintf(traffic->sentence, sizeof(traffic->sentence),
                 "The probe could not load into some processes (static, setuid, or with their own "
                 "environment): their %s of reads and writes are the kernel's figures, with no "
                 "files.",
                 units_bytes(bytes).text);
    return status;
}

void traffic_release(struct traffic *traffic)
{
    crew_release(&traffic->crew);
    harvest_destroy(traffic->harvest);
}
