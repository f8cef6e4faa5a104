#include "analysis/activity.h"

#include <math.h>

/* A core that copies file data moves well over this many bytes for each second in the kernel. One
 * that moves fewer is there for something else, or makes very small calls. */
static const double KERNEL_COPY_BYTES_PER_S = 100e6;

bool activity_files_are_busy(double bytes_per_s, double metadata_per_s)
{
    return bytes_per_s >= 20e6 || metadata_per_s >= 500;
}

bool activity_network_is_busy(double bytes_per_s)
{
    return bytes_per_s >= 50e6;
}

double activity_idle_level(const struct node *node)
{
    return fmin(0.05, 0.25 / node->cores);
}

/* One node in one bin. The first three are shares of its cores. */
struct moment {
    double user, kernel, iowait;
    double runnable; /* likewise, but only where it is the job's own and excludes I/O waits */
    double file_bytes_per_s;
    enum piece idle_is; /* what an idle core is most likely waiting for */
};

static double pair(const struct rows *rows, enum metric_id first, enum metric_id second, size_t bin)
{
    return or_zero(rows_value(rows, first, bin)) + or_zero(rows_value(rows, second, bin));
}

/* Node monitors do not see waits for a parallel file system or a peer, so traffic must tell.
 * `job_bytes_per_s` is the file traffic of all nodes, as one of them may write for the rest. */
static enum piece infer_wait(const struct rows *rows, size_t bin, const struct moment *moment,
                             double job_bytes_per_s)
{
    double file_bytes_per_s = fmax(moment->file_bytes_per_s, job_bytes_per_s);
    double link_bytes_per_s = fmax(pair(rows, METRIC_NET_RECEIVE, METRIC_NET_SEND, bin),
                                   pair(rows, METRIC_FABRIC_RECEIVE, METRIC_FABRIC_SEND, bin));
    /* When nothing else happens, even a trickle is what the job is waiting for. */
    bool trickle = moment->user + moment->kernel < 0.1 && file_bytes_per_s >= 2e6;

    /* A recorder sees its own job's waits, but for those of asynchronous I/O. */
    if (rows->of_metric[METRIC_CPU_OTHER])
        return rows_value(rows, METRIC_DISK_BUSY, bin) >= 70 &&
                       pair(rows, METRIC_DISK_READ, METRIC_DISK_WRITE, bin) >= 1e6 &&
                       !(rows_value(rows, METRIC_IO_TIME, bin) >= 5)
                   ? PIECE_IO
                   : PIECE_SLACK;
    /* Threads that are ready wait for nothing but a core, whatever their pipes carry. */
    if (rows->has_own_load && rows_value(rows, METRIC_LOAD, bin) >= 0.9 * rows->node->cores)
        return PIECE_SLACK;
    /* File traffic crosses the network too. */
    if ((trickle ||
         activity_files_are_busy(file_bytes_per_s, rows_value(rows, METRIC_IO_META, bin))) &&
        file_bytes_per_s >= link_bytes_per_s / 4)
        return rows->of_metric[METRIC_IO_TIME] ? PIECE_SLACK : PIECE_IO;
    if (activity_network_is_busy(link_bytes_per_s) && !rows->of_metric[METRIC_MPI_TIME])
        return PIECE_NETWORK;
    return PIECE_SLACK;
}

static struct moment read_moment(const struct rows *rows, size_t bin, double job_bytes_per_s)
{
    double load = rows_value(rows, METRIC_LOAD, bin) / rows->node->cores;
    struct moment moment = {
        .user =
            rows->of_metric[METRIC_CPU_USER] ? rows_value(rows, METRIC_CPU_USER, bin) / 100 : load,
        .kernel = or_zero(rows_value(rows, METRIC_CPU_SYSTEM, bin)) / 100,
        .iowait = or_zero(rows_value(rows, METRIC_CPU_IOWAIT, bin)) / 100,
        .runnable = rows->of_metric[METRIC_CPU_OTHER] ? or_zero(load) : 0,
        .file_bytes_per_s = fmax(pair(rows, METRIC_IO_READ, METRIC_IO_WRITE, bin),
                                 pair(rows, METRIC_DISK_READ, METRIC_DISK_WRITE, bin)),
    };

    moment.idle_is = infer_wait(rows, bin, &moment, job_bytes_per_s);
    return moment;
}

static double whole_cores(double share, double cores)
{
    /* Unless single cores can be told apart, a job is taken to work with all that it has. */
    if (isnan(cores) || share >= 0.85)
        return 1;
    return fmin(fmax(ceil(share * cores - 0.3), 1) / cores, 1);
}

/* The share of the node's cores that the job would fill if it never had to wait. */
static double wanted_share(const struct rows *rows, size_t bin, const struct moment *moment)
{
    double running = moment->user + moment->kernel;
    double in_calls = pair(rows, METRIC_IO_TIME, METRIC_MPI_TIME, bin) / 100;

    if (rows->of_metric[METRIC_CPU_OTHER])
        return fmax(running, moment->runnable) + moment->iowait;
    if (moment->idle_is != PIECE_SLACK)
        return 1;
    return fmax(fmax(running + moment->iowait, running / fmax(1 - in_calls, 0.01)),
                rows_value(rows, METRIC_LOAD, bin) / rows->node->cores);
}

struct demand activity_demand(const struct study *study, const struct rows *rows)
{
    enum {
        CLASSES = 2048
    };
    /* A few moments of more, such as a start-up's helper threads, are not the job's width, unless
     * much of its work is done in them. */
    static const double of_time = 0.95, of_work = 0.75;
    const struct grid *grid = &study->diagnosis->grid;
    /* Waits are only glimpsed at each sample, so it takes half a second of them to tell. */
    double window = fmin(ceil(0.5 / grid->step_s), ceil((double)grid->length / 20));
    size_t counts[CLASSES + 1] = {0}, class = 0;
    double work = 0;
    struct mean busy = {0}, wanted = {0};

    for (size_t bin = 0; bin < grid->length; bin++) {
        struct moment moment = read_moment(rows, bin, 0);
        if (!isnan(moment.user)) {
            mean_add(&busy, fmin(moment.user + moment.kernel, 1), 1);
            mean_add(&wanted, fmin(wanted_share(rows, bin, &moment), 1), 1);
        }
        if (wanted.weight >= (bin + 1 < grid->length ? window : 1)) {
            counts[(size_t)(mean_of(wanted) * CLASSES)] += (size_t)wanted.weight;
            wanted = (struct mean){0};
        }
    }
    if (busy.weight == 0)
        return (struct demand){NAN, NAN};
    for (size_t i = 0; i <= CLASSES; i++)
        work += (double)(i * counts[i]);
    for (size_t time_below = counts[0], work_below = 0;
         (double)time_below < of_time * busy.weight || (double)work_below < of_work * work;) {
        time_below += counts[++class];
        work_below += class * counts[class];
    }
    return (struct demand){mean_of(busy), whole_cores((double)class / CLASSES, rows->node->cores)};
}

static const double *mean_row(const struct diagnosis *diagnosis, enum metric_id metric)
{
    ptrdiff_t curve = diagnosis_curve(diagnosis, metric);

    return curve < 0 ? NULL : diagnosis->curves[curve].mean;
}

static double mean_at(const struct diagnosis *diagnosis, enum metric_id metric, size_t bin)
{
    const double *mean = mean_row(diagnosis, metric);

    return mean ? mean[bin] : NAN;
}

double activity_wanted_cpu(const struct study *study, size_t bin)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    double user = mean_at(diagnosis, METRIC_CPU_USER, bin);
    double running = user + or_zero(mean_at(diagnosis, METRIC_CPU_SYSTEM, bin));
    double runnable = 100 * mean_at(diagnosis, METRIC_LOAD, bin) / study->job->nodes[0]->cores;
    double taken = fmin(fmin(or_zero(runnable), 100) - running,
                        or_zero(mean_at(diagnosis, METRIC_CPU_OTHER, bin)));

    return taken > 0 && running > 0 ? user * (1 + taken / running) : user;
}

/* Gives a piece as much as it wants of what is left. */
static void take(double *piece, double wanted, double *left)
{
    double share = fmax(fmin(wanted, *left), 0);

    *piece += share;
    *left -= share;
}

/* A file call's timer runs on while its thread waits for a core. Calls that last longer than the
 * threads sleep were ready for the rest, and lacked a core as often as any ready thread did. */
static double queued_in_files(const struct study *study, const struct moment *moment,
                              double io_calls)
{
    double ready = fmin(moment->runnable / study->width, 1);
    double queued = ready - (moment->user + moment->kernel) / study->width;

    return queued > 0 && io_calls > 1 - ready ? (fmin(io_calls, 1) - (1 - ready)) * queued / ready
                                              : 0;
}

/* Adds one bin to the pieces. False if nothing is known of it. */
static bool share_out(const struct study *study, const struct rows *rows, size_t bin,
                      const struct moment *moment, struct usage *usage)
{
    double *pieces = usage->pieces;
    double gpu = rows_value(rows, METRIC_GPU_UTIL, bin) / 100;
    double io_calls = rows_value(rows, METRIC_IO_TIME, bin) / 100;
    double mpi_calls = rows_value(rows, METRIC_MPI_TIME, bin) / 100;
    double running = moment->user + moment->kernel, left = 1;

    if (isnan(running)) {
        if (rows->of_metric[METRIC_CPU_USER] || (isnan(gpu) && isnan(io_calls) && isnan(mpi_calls)))
            return false;
        take(&pieces[PIECE_IO], or_zero(io_calls), &left);
        take(&pieces[PIECE_MPI], or_zero(mpi_calls), &left);
        take(&pieces[PIECE_USER], gpu, &left);
        pieces[isnan(gpu) ? PIECE_UNKNOWN : gpu < 0.01 ? PIECE_STOPPED : PIECE_SLACK] += left;
        return true;
    }

    double overstated = queued_in_files(study, moment, io_calls);
    usage->queued_in_files += overstated;
    io_calls -= overstated;

    double scale = 1 / fmax(study->width, running), kernel = moment->kernel * scale;
    double kernel_cores = moment->kernel * fmax(rows->node->cores, 1);
    bool copying =
        isnan(io_calls) && moment->file_bytes_per_s >= kernel_cores * KERNEL_COPY_BYTES_PER_S;
    double io = fmax(moment->iowait / study->width + (copying ? kernel : 0), io_calls);

    if (!isnan(io_calls))
        kernel = fmax(kernel - io_calls, 0);
    else if (copying)
        kernel = 0;
    take(&pieces[PIECE_MPI], or_zero(mpi_calls), &left);
    /* A rank that waits in MPI spins, so only the CPU time beyond that is computing. */
    double user = mpi_calls > 0 ? fmin(moment->user * scale, left - io) : moment->user * scale;
    /* Measured calls come first: buffered ones run as user time. */
    take(&pieces[PIECE_IO], fmin(or_zero(io_calls), left - or_zero(gpu)), &left);
    /* Where GPUs do the work, a core that feeds or polls them is not what the job is there for. */
    bool on_gpus = study->nodes[rows->node->index].gpu >= 0.01 && !isnan(gpu);
    take(&pieces[PIECE_USER], on_gpus ? gpu : user, &left);
    take(&pieces[PIECE_IO], io - or_zero(io_calls), &left);
    take(&pieces[PIECE_KERNEL], on_gpus ? 0 : kernel, &left);
    take(&pieces[PIECE_QUEUED], (moment->runnable - running) / study->width, &left);

    bool stopped =
        fmax(running + moment->iowait, moment->runnable) < activity_idle_level(rows->node) &&
        !(gpu >= 0.01);
    pieces[stopped && moment->idle_is == PIECE_SLACK ? PIECE_STOPPED : moment->idle_is] += left;
    return true;
}

static double curve_value(const double *mean, size_t bin)
{
    return mean ? or_zero(mean[bin]) : 0;
}

void activity_measure(const struct study *study, const struct rows *rows, const struct stage *stage,
                      struct usage *usage)
{
    const struct node *node = rows->node;
    double hardware_threads = ceil(node->cores) * fmax(node->threads_per_core, 1), bins = 0;
    const double *reads = mean_row(study->diagnosis, METRIC_IO_READ),
                 *writes = mean_row(study->diagnosis, METRIC_IO_WRITE);
    struct mean busy = {0}, load = {0};

    for (size_t bin = stage->first_bin; bin < stage->end_bin; bin++) {
        struct moment moment = read_moment(
            rows, bin,
            (double)study->job->node_count * (curve_value(reads, bin) + curve_value(writes, bin)));
        double running = moment.user + moment.kernel;
        bins += share_out(study, rows, bin, &moment, usage);
        mean_add(&busy, running > 1 ? 1 : running, 1);
        mean_add(&load, rows_value(rows, METRIC_LOAD, bin), 1);
    }
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        usage->pieces[piece] = bins > 0 ? usage->pieces[piece] / bins : NAN;
    usage->queued_in_files /= fmax(bins, 1);
    usage->covered = bins / (double)(stage->end_bin - stage->first_bin);
    usage->busy = mean_of(busy);
    usage->crowding = mean_of(load) / hardware_threads;
}
