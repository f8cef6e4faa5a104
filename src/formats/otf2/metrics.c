#include "formats/otf2/metrics.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "formats/bounds.h"

/* A tool may take a sample at every call, so the series are thinned to stay in memory. */
enum {
    MAX_SAMPLES = 2048,
    MIN_SAMPLES = 16,
    MAX_SAMPLES_OF_ALL_THREADS = 1 << 20, /* for each metric */
};

static const double first_step_s = 0.001;

struct track {
    struct series *series; /* NULL for a metric that is left out */
    double step_s;
};

static const struct {
    OTF2_MetricMode mode;
    enum series_kind kind;
} kinds[] = {
    {OTF2_METRIC_ACCUMULATED_START, SERIES_COUNTER},
    {OTF2_METRIC_ACCUMULATED_POINT, SERIES_COUNTER},
    {OTF2_METRIC_ABSOLUTE_POINT, SERIES_LEADING},
    {OTF2_METRIC_ABSOLUTE_NEXT, SERIES_LEADING},
    {OTF2_METRIC_ABSOLUTE_LAST, SERIES_TRAILING},
};

static struct series *add_series(struct otf2_definitions *definitions,
                                 const struct otf2_location *location,
                                 const struct otf2_metric_member *member, enum series_kind kind)
{
    struct job *job = definitions->builder->job;
    const struct mpi_process *process =
        builder_process(definitions->builder, location->process->id);
    struct node *node = process ? job_node(job, process->node ? process->node->name : "") : NULL;
    const char *name = otf2_text(definitions, member->name);
    const char *unit = otf2_text(definitions, member->unit);

    if (!node || node->series_count >= MAX_NODE_SERIES)
        return NULL;
    /* One of Sonde's own names would promise a meaning and a unit. */
    if (!*name || metric_find(name) != METRIC_FOREIGN)
        name = arena_printf(&definitions->arena, "otf2_%s", name);
    const char *device = arena_printf(&definitions->arena, "location %" PRIu64, location->self);
    struct series *series =
        node_series(node, name, device) ? NULL : job_series(job, node, name, device);
    if (!series)
        return NULL;
    unit = strcmp(unit, "#") == 0 ? "" : unit;
    series->unit = kind == SERIES_COUNTER ? arena_printf(&job->arena, "%s/s", *unit ? unit : "1")
                                          : arena_text(&job->arena, unit);
    series->kind = kind;
    series->factor = member->factor;
    return series;
}

static struct track *track_of(struct otf2_metrics *metrics, const struct otf2_location *location,
                              OTF2_MetricMemberRef id)
{
    struct otf2_definitions *definitions = metrics->definitions;
    struct table_slot *slot = table_add(&metrics->tracks, (struct table_key){.first = (int32_t)id});

    if (!slot || slot->item)
        return slot ? slot->item : NULL;
    const struct otf2_metric_member *member = otf2_find(definitions, OTF2_DEF_METRIC_MEMBER, id);
    struct track *track = slot->item = arena_alloc(&definitions->arena, 1, sizeof(*track));
    if (!track || !member)
        return track;
    track->step_s = first_step_s;
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (kinds[i].mode == member->mode)
            track->series = add_series(definitions, location, member, kinds[i].kind);
    if (!track->series)
        metrics->skipped = otf2_text(definitions, member->name);
    return track;
}

/* The latest sample is always kept, and those before it lie at least a step apart. */
static int add_sample(struct track *track, struct sample sample, size_t max_count)
{
    struct series *series = track->series;
    struct sample *samples = series->samples;

    if (series->sample_count == max_count) {
        series->sample_count = max_count / 2;
        for (size_t i = 1; i < series->sample_count; i++)
            samples[i] = samples[2 * i];
        track->step_s =
            MAX(2 * track->step_s, 2 * (sample.time_s - samples[0].time_s) / (double)max_count);
    }
    size_t count = series->sample_count;
    if (count && sample.time_s <= samples[count - 1].time_s)
        samples[count - 1].value = sample.value;
    else if (count >= 2 && samples[count - 1].time_s - samples[count - 2].time_s < track->step_s)
        samples[count - 1] = sample;
    else
        return series_append(series, sample.time_s, sample.value);
    return 0;
}

void otf2_metrics_add(struct otf2_metrics *metrics, const struct otf2_location *location,
                      int64_t time_ns, OTF2_MetricRef id, size_t count, const OTF2_Type *types,
                      const OTF2_MetricValue *values)
{
    struct otf2_definitions *definitions = metrics->definitions;
    const struct otf2_metric *metric = otf2_find(definitions, OTF2_DEF_METRIC, id);
    size_t share = MAX_SAMPLES_OF_ALL_THREADS / definitions->location_count;

    metric = metric ? otf2_find(definitions, OTF2_DEF_METRIC, metric->of_class) : NULL;
    for (size_t i = 0; metric && i < MIN(count, metric->count); i++) {
        struct track *track = track_of(metrics, location, metric->members[i]);
        struct sample sample = {(double)time_ns / 1e9,
                                types[i] == OTF2_TYPE_DOUBLE  ? values[i].floating_point
                                : types[i] == OTF2_TYPE_INT64 ? (double)values[i].signed_int
                                                              : (double)values[i].unsigned_int};
        if (!track || (track->series &&
                       add_sample(track, sample, MIN(MAX(share, MIN_SAMPLES), MAX_SAMPLES)) < 0))
            builder_fail(definitions->builder, "out of memory");
    }
}

void otf2_metrics_forget(struct otf2_metrics *metrics)
{
    table_release(&metrics->tracks);
}
