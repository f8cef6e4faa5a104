/* Features of the job's file records. A record does not say in which stage its calls fell, so the
 * shares are the whole job's, and a stage's time is its file time times that share. */
#include <math.h>
#include <string.h>

#include "analysis/features/feature.h"

static const struct io_summary *summary_of(const struct scope *scope)
{
    return &scope->study->diagnosis->io;
}

static double if_recorded(const struct scope *scope, double value)
{
    return summary_of(scope)->has_files ? value : NAN;
}

static double has_records(const struct scope *scope, int unused)
{
    (void)unused;
    return summary_of(scope)->has_files;
}

static double symptom_percent(const struct scope *scope, int symptom)
{
    double total_s = scope->study->io.waited_s;

    return if_recorded(scope,
                       total_s > 0 ? 100 * scope->study->io.symptoms[symptom].time_s / total_s : 0);
}

/* Time inside MPI-IO that never reaches POSIX is not these symptoms' doing. */
static double symptom_time(const struct scope *scope, int symptom)
{
    bool layered = summary_of(scope)->modules[IO_MPIIO].opens > 0 && symptom < SYMPTOM_NARROW;
    double direct =
        layered ? fmin(scope->study->io.slowest_path_s / summary_of(scope)->wall_s, 1) : 1;

    /* With no records, a rule can only hold where the series leave no other explanation. */
    if (!summary_of(scope)->has_files)
        return scope_file_time_s(scope);
    return scope_file_time_s(scope) * direct * symptom_percent(scope, symptom) / 100;
}

static double per_file_time(const struct scope *scope, int unused)
{
    (void)unused;
    return symptom_time(scope, SYMPTOM_METADATA) +
           (summary_of(scope)->has_files ? symptom_time(scope, SYMPTOM_SMALL_FILES) : 0);
}

static double per_file_percent(const struct scope *scope, int unused)
{
    (void)unused;
    return symptom_percent(scope, SYMPTOM_METADATA) + symptom_percent(scope, SYMPTOM_SMALL_FILES);
}

static double symptom_calls(const struct scope *scope, int symptom)
{
    return if_recorded(scope, scope->study->io.symptoms[symptom].calls);
}

static double symptom_bytes(const struct scope *scope, int symptom)
{
    return if_recorded(scope, scope->study->io.symptoms[symptom].bytes);
}

static double symptom_mean_bytes(const struct scope *scope, int symptom)
{
    return symptom_bytes(scope, symptom) / symptom_calls(scope, symptom);
}

static const struct io_entry *named_group(const struct scope *scope, int symptom)
{
    const struct io_summary *summary = summary_of(scope);

    if (symptom < SYMPTOM_COUNT)
        return scope->study->io.symptoms[symptom].worst;
    if (symptom == SYMPTOM_COUNT)
        return summary->groups.count ? summary->groups.items : NULL;

    const struct io_entry *most = scope->study->io.most_written;
    return most && 2 * most->tally.written_bytes >= summary->total.written_bytes ? most : NULL;
}

enum {
    COSTLIEST = SYMPTOM_COUNT,
    MOST_WRITTEN
};

static void name_files(const struct scope *scope, int symptom, struct buffer *out)
{
    const struct io_entry *group = named_group(scope, symptom);

    const char *sole =
        symptom < SYMPTOM_COUNT ? scope->study->io.symptoms[symptom].sole_path : NULL;

    buffer_add(out, sole ? sole : group ? group->name : "");
}

static double group_files(const struct scope *scope, int symptom)
{
    const struct io_entry *group = named_group(scope, symptom);

    return group && group->tally.files > 1 && !scope->study->io.symptoms[symptom].sole_path
               ? group->tally.files
               : NAN;
}

static double costliest_percent(const struct scope *scope, int unused)
{
    const struct io_entry *group = named_group(scope, COSTLIEST);
    double share =
        group ? io_tally_time_s(&group->tally) / io_tally_time_s(&summary_of(scope)->total) : 0;

    (void)unused;
    return share >= 0.1 ? 100 * share : NAN;
}

enum rank_figure {
    RANKS,
    HEAVIEST_SHARE,
    HEAVIEST_BYTES,
    SLOWEST_TIME,
    MEAN_TIME,
    SLOWNESS,
    SLOWEST_LOAD,
    SKEW,
    SKEW_TIME
};

static double rank_figure(const struct scope *scope, int what)
{
    const struct io_summary *summary = summary_of(scope);
    const struct io_survey *survey = &scope->study->io;
    double ranks = (double)scope->study->job->io.ranks;
    double skew =
        summary->slowest.time_s > 0 ? 1 - survey->mean_time_s / summary->slowest.time_s : 0;
    double others_s = (survey->mean_time_s * ranks - summary->slowest.time_s) / (ranks - 1);
    const double figures[] = {
        [RANKS] = ranks,
        [HEAVIEST_SHARE] = 100 * survey->heaviest.bytes / fmax(survey->mean_bytes * ranks, 1),
        [HEAVIEST_BYTES] = survey->heaviest.bytes,
        [SLOWEST_TIME] = summary->slowest.time_s,
        [MEAN_TIME] = others_s,
        [SLOWNESS] = summary->slowest.time_s / fmax(others_s, 1e-6),
        [SLOWEST_LOAD] = summary->slowest.bytes / fmax(survey->mean_bytes, 1),
        [SKEW] = 100 * skew * fmin(summary->slowest.time_s / summary->wall_s, 1),
        [SKEW_TIME] = scope_file_time_s(scope) * skew *
                      fmin(summary->slowest.time_s / survey->slowest_path_s, 1),
    };

    return what == RANKS ? ranks : if_recorded(scope, figures[what]);
}

static void name_rank(const struct scope *scope, int heaviest, struct buffer *out)
{
    const struct io_worker *worker =
        heaviest ? &scope->study->io.heaviest : &summary_of(scope)->slowest;

    if (summary_of(scope)->has_files && worker->process.rank >= 0)
        buffer_printf(out, "%d", worker->process.rank);
}

static void find_slowest_node(const struct scope *scope, int unused, bool *picked)
{
    const char *name = summary_of(scope)->slowest.process.node;

    (void)unused;
    for (size_t i = 0;
         name && scope->study->job->node_count > 1 && i < scope->study->job->node_count; i++)
        picked[i] = strcmp(scope->study->job->nodes[i]->name, name) == 0;
}

static double target_slowness(const struct scope *scope, int unused)
{
    (void)unused;
    return scope->study->io.target.name ? scope->study->io.target.slowness : NAN;
}

static double target_files(const struct scope *scope, int unused)
{
    (void)unused;
    return scope->study->io.target.name ? scope->study->io.target.files : NAN;
}

/* Files are worked on side by side, so the job waits for the slow target's. */
static double target_time(const struct scope *scope, int unused)
{
    return scope_file_time_s(scope) * (1 - 1 / target_slowness(scope, unused));
}

static void name_target(const struct scope *scope, int unused, struct buffer *out)
{
    (void)unused;
    buffer_add(out, scope->study->io.target.name ? scope->study->io.target.name : "");
}

#define RECORDS NO_METRIC, .or_lacks = NO_FILE_RECORDS
#define STRIPES NO_METRIC, .or_lacks = "no layout of files is known"
#define SYMPTOM(name, symptom, what, calls)                                                       \
    {name "_share",                                                                               \
     "%",                                                                                         \
     "The share of the time in file calls that goes to " what ".",                                \
     .number = symptom_percent,                                                                   \
     .argument = (symptom),                                                                       \
     RECORDS},                                                                                    \
        {name "_time",          "s",    "That share, as time.", .number = symptom_time,           \
         .argument = (symptom), RECORDS},                                                         \
        {name "_count",         "",     "The number of " calls ".", .number = symptom_calls,      \
         .argument = (symptom), RECORDS},                                                         \
        {name "_bytes",         "B",    "The data that goes with them.", .number = symptom_bytes, \
         .argument = (symptom), RECORDS},                                                         \
        {name "_size",          "B",    "That data, for each.", .number = symptom_mean_bytes,     \
         .argument = (symptom), RECORDS},                                                         \
        {name "_files",                                                                           \
         "",                                                                                      \
         "The files that take most of that time, such as dat.*.",                                 \
         FEATURE_FILES,                                                                           \
         .text = name_files,                                                                      \
         .argument = (symptom)},                                                                  \
    {                                                                                             \
        name "_file_count", "", "Their number, if there are several.",                            \
            .number = group_files, .argument = (symptom), RECORDS                                 \
    }

const struct feature file_features[] = {
    {"file_records", "", "1 if the job has a record of each file, or 0.", .number = has_records,
     NO_METRIC},
    {"costliest_files", "", "The files that take most time.", FEATURE_FILES, .text = name_files,
     .argument = COSTLIEST},
    {"costliest_files_share", "%", "Their share of the time in file calls, from 10%.",
     .number = costliest_percent, RECORDS},
    {"most_written_files", "", "The files that get half the data or more.", FEATURE_FILES,
     .text = name_files, .argument = MOST_WRITTEN},
    SYMPTOM("metadata", SYMPTOM_METADATA, "opening, closing, inspecting and removing",
            "such calls"),
    SYMPTOM("tiny_file", SYMPTOM_SMALL_FILES, "reading and writing up to 100 KiB for each open",
            "such opens"),
    {"per_file_share", "%", "metadata_share and tiny_file_share together.",
     .number = per_file_percent, RECORDS},
    {"per_file_time", "s", "That share, as time.", .number = per_file_time, RECORDS},
    SYMPTOM("sync", SYMPTOM_SYNC, "fsync and its kin", "syncs"),
    SYMPTOM("small", SYMPTOM_SMALL, "the overhead of requests up to 100 KiB", "those requests"),
    SYMPTOM("random", SYMPTOM_RANDOM, "requests under 1 MiB in no order", "those requests"),
    SYMPTOM("reread", SYMPTOM_REREAD, "reading the same data three times or more",
            "reads of those files"),
    SYMPTOM("narrow", SYMPTOM_NARROW, "large shared files with one stripe", "those files"),
    SYMPTOM("independent", SYMPTOM_INDEPENDENT, "small independent MPI-IO calls on shared files",
            "those calls"),
    {"ranks", "", "The job's MPI ranks, as far as its file records show, or 0.",
     .number = rank_figure, .argument = RANKS, RECORDS},
    {"heaviest_rank", "", "The rank that moves most file data.", FEATURE_RANK, .text = name_rank,
     .argument = true},
    {"heaviest_rank_bytes", "B", "That data.", .number = rank_figure, .argument = HEAVIEST_BYTES,
     RECORDS},
    {"heaviest_rank_share", "%", "Its share of all ranks' data.", .number = rank_figure,
     .argument = HEAVIEST_SHARE, RECORDS},
    {"slowest_rank", "", "The rank that spends most time in file calls.", FEATURE_RANK,
     .text = name_rank},
    {"slowest_rank_node", "", "Its node, of several.", FEATURE_NODES,
     .pick_nodes = find_slowest_node},
    {"slowest_rank_time", "s", "That time.", .number = rank_figure, .argument = SLOWEST_TIME,
     RECORDS},
    {"other_ranks_time", "s", "The other ranks' mean.", .number = rank_figure,
     .argument = MEAN_TIME, RECORDS},
    {"slowest_rank_slowness", "", "The one, against the other.", .number = rank_figure,
     .argument = SLOWNESS, RECORDS},
    {"slowest_rank_load", "", "Its data, against the mean.", .number = rank_figure,
     .argument = SLOWEST_LOAD, RECORDS},
    {"rank_skew_share", "%", "The share of the file time by which it is behind the mean.",
     .number = rank_figure, .argument = SKEW, RECORDS},
    {"rank_skew_time", "s", "What an even spread of the I/O would save.", .number = rank_figure,
     .argument = SKEW_TIME, RECORDS},
    {"slow_target", "", "The storage target or node that takes longest for the same work.",
     FEATURE_TEXT, .text = name_target},
    {"slow_target_slowness", "", "Its time, against the median one's.", .number = target_slowness,
     STRIPES},
    {"slow_target_files", "", "The files on it.", .number = target_files, STRIPES},
    {"slow_target_time", "s", "What that costs.", .number = target_time, STRIPES},
    {0},
};
