#include "formats/darshan/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "model/io_combine.h"

enum {
    MAX_BINS = 1000
};

static const double min_trace_bin_s = 0.01;
/* Times this far outside the job are put down to rounding and to the ranks' clocks. */
static const double slack_s = 2;
/* A trace or heat map with less of the bytes than this would show busy times as quiet. */
static const double min_coverage = 0.9;

/* An amount spread over even bins. The last bin reaches to the job's end. */
struct track {
    double bin_s, end_s, total;
    size_t count;
    double amounts[MAX_BINS];
    /* Whole bins that a span covers are noted only at its ends, so that its length costs nothing.
     */
    double rate_steps[MAX_BINS];
    int64_t span_steps[MAX_BINS];
};

struct timeline {
    double duration_s;
    double counted_bytes[IO_MODULE_COUNT];
    struct track heat[2], trace[2]; /* by IO_READ and IO_WRITE */
    struct track busy[IO_MODULE_COUNT];
};

static void track_start(struct track *track, double bin_s, double end_s)
{
    track->bin_s = fmax(bin_s, end_s / MAX_BINS);
    track->end_s = end_s;
    track->count = (size_t)fmin(fmax(round(end_s / track->bin_s), 1), MAX_BINS);
}

static size_t track_bin(const struct track *track, double time_s)
{
    return MIN((size_t)(time_s / track->bin_s + 1e-9), track->count - 1);
}

static void track_add(struct track *track, double start_s, double end_s, double amount)
{
    if (!(amount > 0) || start_s < -slack_s || start_s > track->end_s + slack_s)
        return;
    start_s = fmin(fmax(start_s, 0), track->end_s);
    end_s = fmin(fmax(end_s, start_s), track->end_s);
    size_t first = track_bin(track, start_s);
    size_t last = track_bin(track, fmax(end_s - 1e-6 * track->bin_s, start_s));
    track->total += amount;
    if (first == last) {
        track->amounts[first] += amount;
        return;
    }
    double rate = amount / (end_s - start_s);
    track->amounts[first] += rate * ((double)(first + 1) * track->bin_s - start_s);
    track->amounts[last] += rate * (end_s - (double)last * track->bin_s);
    track->rate_steps[first + 1] += rate;
    track->rate_steps[last] -= rate;
    track->span_steps[first + 1]++;
    track->span_steps[last]--;
}

/* Turns the amounts into amounts per second. */
static void track_finish(struct track *track)
{
    double rate = 0;
    int64_t spans = 0;

    for (size_t i = 0; i < track->count; i++) {
        double width_s =
            i + 1 < track->count ? track->bin_s : track->end_s - (double)i * track->bin_s;
        spans += track->span_steps[i];
        rate = spans ? rate + track->rate_steps[i] : 0;
        track->amounts[i] = fmax(track->amounts[i] / width_s + rate, 0);
    }
}

static int note_file_cb(void *context, const struct io_file *file, struct error *error)
{
    struct timeline *timeline = context;
    struct io_counts counts = io_counts_of(file->counters, file->timers);

    (void)error;
    timeline->counted_bytes[file->module] += (double)io_gist(file->module, &counts).bytes;
    return 0;
}

static int note_heat_cb(void *context, const struct io_heat *heat, struct error *error)
{
    struct timeline *timeline = context;
    const int64_t *bytes[] = {[IO_READ] = heat->read_bytes, [IO_WRITE] = heat->written_bytes};

    (void)error;
    /* MPI-IO does its work through POSIX, so its bytes are there already. */
    for (size_t call = IO_READ; heat->module != IO_MPIIO && call <= IO_WRITE; call++) {
        struct track *track = &timeline->heat[call];
        if (!track->count)
            track_start(track, heat->bin_s, timeline->duration_s);
        for (size_t i = 0; i < heat->bin_count; i++)
            track_add(track, (double)i * heat->bin_s, (double)(i + 1) * heat->bin_s,
                      (double)bytes[call][i]);
    }
    return 0;
}

static int note_operation_cb(void *context, const struct io_operation *operation,
                             struct error *error)
{
    struct timeline *timeline = context;

    (void)error;
    if (operation->module == IO_POSIX)
        track_add(&timeline->trace[operation->call], operation->start_s, operation->end_s,
                  (double)operation->bytes);
    track_add(&timeline->busy[operation->module], operation->start_s, operation->end_s,
              fmin(operation->end_s - operation->start_s, timeline->duration_s));
    return 0;
}

static int pass_stripes_cb(void *context, const struct io_stripes *stripes, struct error *error)
{
    (void)context, (void)stripes, (void)error;
    return 0;
}

static int add_series(struct job *job, enum metric_id metric, const struct track *track)
{
    struct node *node = job_node(job, "");
    struct series *series =
        node ? job_series(job, node, metric_catalogue[metric].name, NULL) : NULL;

    for (size_t i = 0; series && i < track->count; i++)
        if (series_append(series, (double)i * track->bin_s, track->amounts[i]) < 0)
            return -1;
    job->unavailable[metric] = NULL;
    return series ? series_append(series, track->end_s, NAN) : -1;
}

static int add_rates(struct job *job, struct track tracks[2])
{
    track_finish(&tracks[IO_READ]);
    track_finish(&tracks[IO_WRITE]);
    return add_series(job, METRIC_IO_READ, &tracks[IO_READ]) < 0
               ? -1
               : add_series(job, METRIC_IO_WRITE, &tracks[IO_WRITE]);
}

/* POSIX calls lie within those of MPI-IO or beside them; the greater time counts neither twice. */
static int add_busy_share(struct job *job, struct timeline *timeline, bool with_mpiio)
{
    struct track *posix = &timeline->busy[IO_POSIX], *mpiio = &timeline->busy[IO_MPIIO];

    track_finish(posix);
    track_finish(mpiio);
    for (size_t i = 0; i < posix->count; i++) {
        double ranks = fmax(posix->amounts[i], with_mpiio ? mpiio->amounts[i] : 0);
        posix->amounts[i] = 100 * fmin(ranks / (double)job->io.ranks, 1);
    }
    return add_series(job, METRIC_IO_TIME, posix);
}

static bool covers(const struct track tracks[2], double bytes)
{
    return tracks[0].count && tracks[0].total + tracks[1].total >= min_coverage * bytes;
}

static int add_all(struct job *job, const struct darshan_log *log, struct timeline *timeline)
{
    const double *counted = timeline->counted_bytes;
    bool has_trace = darshan_log_has(log, DARSHAN_DXT_POSIX);
    bool whole_trace = has_trace && !log->slots[DARSHAN_DXT_POSIX].partial &&
                       covers(timeline->trace, counted[IO_POSIX]);
    bool whole_heat = covers(timeline->heat, counted[IO_POSIX] + counted[IO_STDIO]);
    const char *no_trace =
        has_trace ? "the Darshan log's trace is incomplete" : "the Darshan log has no trace (DXT)";

    job->unavailable[METRIC_IO_TIME] = no_trace;
    job->unavailable[METRIC_IO_READ] = job->unavailable[METRIC_IO_WRITE] =
        "the Darshan log has no complete heat map or trace";
    if ((whole_heat || whole_trace) &&
        add_rates(job, whole_heat ? timeline->heat : timeline->trace) < 0)
        return -1;
    if (whole_trace && !whole_heat && counted[IO_STDIO] > (1 - min_coverage) * counted[IO_POSIX])
        job_warn(job, "Darshan does not trace stdio, so the rates over time leave it out.");
    return whole_trace ? add_busy_share(job, timeline, !log->slots[DARSHAN_DXT_MPIIO].partial) : 0;
}

int darshan_add_series(struct job *job, const struct darshan_log *log, struct error *error)
{
    struct timeline *timeline = calloc(1, sizeof(*timeline));
    struct io_visitor visitor = {note_file_cb, note_operation_cb, note_heat_cb, pass_stripes_cb,
                                 timeline};
    bool timed = job->duration_s > 0;

    if (!timeline)
        return error_no_memory(error);
    timeline->duration_s = timed ? job->duration_s : 1;
    for (size_t i = 0; i < 2; i++)
        track_start(&timeline->trace[i], min_trace_bin_s, timeline->duration_s);
    for (size_t i = 0; i < IO_MODULE_COUNT; i++)
        track_start(&timeline->busy[i], min_trace_bin_s, timeline->duration_s);
    int status = io_visit(job, &visitor, error);
    if (status == 0 && timed && add_all(job, log, timeline) < 0)
        status = error_no_memory(error);
    free(timeline);
    return status;
}
