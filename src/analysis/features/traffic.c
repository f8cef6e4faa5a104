/* Features of file and network traffic. */
#include <math.h>
#include <string.h>

#include "analysis/features/feature.h"
#include "base/array.h"

static bool knows(const struct scope *scope, enum metric_id first, enum metric_id last)
{
    for (enum metric_id metric = first; metric <= last; metric++)
        if (!isnan(scope_average(scope, (int)metric)))
            return true;
    return false;
}

static double file_time(const struct scope *scope, int unused)
{
    bool known = scope->study->diagnosis->io.has_files ||
                 knows(scope, METRIC_CPU_IOWAIT, METRIC_CPU_IOWAIT) ||
                 knows(scope, METRIC_IO_READ, METRIC_DISK_WRITE);

    (void)unused;
    return known ? scope_file_time_s(scope) : NAN;
}

static double in_files(const struct scope *scope, int unused)
{
    return isnan(file_time(scope, unused))
               ? NAN
               : 100 * scope_usage(scope, NULL, offsetof(struct usage, file_share));
}

/* Over all nodes. */
static double moved_bytes(const struct scope *scope, int metric)
{
    double bytes =
        scope_average(scope, metric) * scope->duration_s * (double)scope->study->job->node_count;

    const struct io_summary *files = &scope->study->diagnosis->io;

    if (files->has_files && metric != METRIC_DISK_READ &&
        scope->stage_count == scope->study->diagnosis->stage_count)
        bytes = metric == METRIC_IO_READ ? files->total.read_bytes : files->total.written_bytes;
    return bytes >= 1e6 ? bytes : NAN;
}

static double file_rate(const struct scope *scope, int unused)
{
    double bytes =
        or_zero(moved_bytes(scope, METRIC_IO_READ)) + or_zero(moved_bytes(scope, METRIC_IO_WRITE));

    return bytes >= 1e7 ? bytes / file_time(scope, unused) : NAN;
}

static double file_traffic(const struct scope *scope, int unused)
{
    double read = scope_average(scope, METRIC_IO_READ),
           written = scope_average(scope, METRIC_IO_WRITE);

    (void)unused;
    return isnan(read) && isnan(written) ? NAN : or_zero(read) + or_zero(written);
}

static double unseen_reads(const struct scope *scope, int unused)
{
    double bytes = moved_bytes(scope, METRIC_DISK_READ);

    (void)unused;
    return bytes > 2 * or_zero(moved_bytes(scope, METRIC_IO_READ)) + 1e7 ? bytes : NAN;
}

static double metadata_rate(const struct scope *scope, int metric)
{
    double rate = scope_average(scope, metric);

    return rate >= metric_catalogue[metric].negligible && !scope->study->diagnosis->io.has_files
               ? rate
               : NAN;
}

static double checkpoints(const struct scope *scope, int unused)
{
    double count = 0;

    (void)unused;
    for (size_t i = 0; i < scope->stage_count; i++) {
        const struct stage *stage = scope_stage(scope, i);
        const struct period *period = &stage->period;
        if (period->metrics.count && period->duty <= 0.6 &&
            metric_find(period->metrics.items[0]) == METRIC_IO_WRITE)
            count += round((stage->end_s - stage->start_s) / period->length_s);
    }
    return count;
}

static double checkpoint_bytes(const struct scope *scope, int metric)
{
    return moved_bytes(scope, metric) / checkpoints(scope, 0);
}

static double checkpoint_time(const struct scope *scope, int unused)
{
    return file_time(scope, unused) / checkpoints(scope, 0);
}

/* What a tenth as many checkpoints would save. */
static double checkpoint_saving(const struct scope *scope, int unused)
{
    return 0.9 * file_time(scope, unused);
}

static double strongest_opposition(const struct diagnosis *diagnosis, const struct stage *stage,
                                   enum metric_id first, enum metric_id last)
{
    for (const struct link *link = stage->links; link < stage->links + stage->link_count; link++) {
        enum metric_id other = diagnosis->curves[link->second_curve].metric;
        if (diagnosis->curves[link->first_curve].metric == METRIC_CPU_USER && other >= first &&
            other <= last && link->correlation < 0)
            return link->correlation;
    }
    return NAN;
}

static double cpu_against(const struct scope *scope, int first)
{
    const struct diagnosis *diagnosis = scope->study->diagnosis;
    enum metric_id last = first == METRIC_IO_READ ? METRIC_DISK_WRITE : METRIC_FABRIC_SEND;
    double strongest =
        strongest_opposition(diagnosis, &diagnosis->whole, (enum metric_id)first, last);

    for (size_t i = 0; i < scope->stage_count; i++)
        strongest = fmin(strongest, strongest_opposition(diagnosis, scope_stage(scope, i),
                                                         (enum metric_id)first, last));
    return strongest;
}

static double link_peak(const struct scope *scope, int unused)
{
    double peak = NAN;

    (void)unused;
    for (int metric = METRIC_NET_RECEIVE; metric <= METRIC_FABRIC_SEND; metric++)
        peak = fmax(peak, scope_maximum(scope, metric));
    return peak;
}

static double link_full(const struct scope *scope, int unused)
{
    (void)unused;
    return 100 * scope_usage(scope, NULL, offsetof(struct usage, saturated));
}

static void find_full_links(const struct scope *scope, int unused, bool *picked)
{
    double most = link_full(scope, 0) / 100;

    (void)unused;
    for (size_t i = 0; i < scope->study->job->node_count; i++)
        picked[i] = scope_usage(scope, &scope->study->nodes[i],
                                offsetof(struct usage, saturated)) >= most / 2;
}

static double full_link(const struct scope *scope, int is_guess)
{
    for (size_t i = 0; i < scope->study->job->node_count; i++) {
        const struct node_study *node = &scope->study->nodes[i];
        if (node->link_bytes_per_s > 0)
            return is_guess ? node->link_is_guess : node->link_bytes_per_s;
    }
    return NAN;
}

static double uses_mpi(const struct scope *scope, int unused)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "orterun", "prterun", "hydra"};
    const struct job *job = scope->study->job;

    (void)unused;
    for (size_t i = 0; i < job->program_count; i++)
        for (size_t j = 0; j < ARRAY_LENGTH(launchers); j++)
            if (strstr(job->programs[i].name, launchers[j]))
                return 1;
    return job->node_count > 1 || job->io.ranks > 1 ||
           knows(scope, METRIC_MPI_TIME, METRIC_MPI_TIME);
}

#define LINK .needs = METRIC_NET_RECEIVE, .or_lacks = "the link's speed is not known"

const struct feature traffic_features[] = {
    {"in_files", "%",
     "The share of the working cores' time spent in or waiting for file operations.",
     .number = in_files, .needs = METRIC_IO_WRITE},
    {"file_time", "s", "That share, as time.", .number = file_time},
    {"bytes_read", "B", "Data read on all nodes, if it reaches 1 MB.", .number = moved_bytes,
     .argument = METRIC_IO_READ, .needs = METRIC_IO_READ},
    {"bytes_written", "B", "Data written on all nodes, if it reaches 1 MB.", .number = moved_bytes,
     .argument = METRIC_IO_WRITE, .needs = METRIC_IO_WRITE},
    {"file_rate", "B/s", "All that data, if it reaches 10 MB, over the time that it takes.",
     .number = file_rate, .needs = METRIC_IO_WRITE},
    {"file_traffic", "B/s", "Reads and writes together, on each node.", .number = file_traffic,
     .needs = METRIC_IO_WRITE},
    {"bytes_from_storage", "B", "Data fetched from storage, if far more than the calls read.",
     .number = unseen_reads, .needs = METRIC_DISK_READ},
    {"metadata_rate", "1/s", "io_meta, if it is high and no file records say more.",
     .number = metadata_rate, .argument = METRIC_IO_META, .needs = METRIC_IO_META},
    {"cpu_against_files", "",
     "The correlation of CPU use with file traffic, if it is clearly negative.",
     .number = cpu_against, .argument = METRIC_IO_READ, .needs = METRIC_IO_WRITE},
    {"checkpoints", "", "The number of regular bursts of writing, or 0.", .number = checkpoints},
    {"checkpoint_bytes", "B", "What each writes.", .number = checkpoint_bytes,
     .argument = METRIC_IO_WRITE, .needs = METRIC_IO_WRITE},
    {"checkpoint_time", "s", "What each takes.", .number = checkpoint_time,
     .needs = METRIC_IO_WRITE},
    {"checkpoint_saving", "s", "What a tenth as many would save.", .number = checkpoint_saving},
    {"uses_mpi", "", "1 if the job has several nodes or an MPI launcher, or 0.",
     .number = uses_mpi},
    {"communicating", "%", "The share inside MPI, or idle while the network is busy.",
     .number = scope_percent, .argument = PIECE_BIT(MPI) | PIECE_BIT(NETWORK)},
    {"communication_time", "s", "That share, as time.", .number = scope_seconds,
     .argument = PIECE_BIT(MPI) | PIECE_BIT(NETWORK)},
    {"cpu_against_network", "",
     "The correlation of CPU use with network traffic, if it is clearly negative.",
     .number = cpu_against, .argument = METRIC_NET_RECEIVE, LINK},
    {"link_peak", "B/s", "The most traffic seen on any link, in one direction.",
     .number = link_peak, LINK},
    {"link_full", "%",
     "The share of the time in which some node's link carries over 85% of its speed.",
     .number = link_full, LINK},
    {"link_speed", "B/s", "That link's speed.", .number = full_link, LINK},
    {"link_speed_guessed", "", "1 if the speed is inferred from a ceiling in the traffic, or 0.",
     .number = full_link, .argument = true, LINK},
    {"full_link_names", "", "The nodes whose link is full.", FEATURE_NODES,
     .pick_nodes = find_full_links},
    {0},
};
