#include "centre/figures.h"

#include <endian.h>
#include <math.h>
#include <string.h>

/* These letters are in stores. */
enum kind {
    KIND_USE = 'u',      /* a metric: its mean and limit */
    KIND_LOSS = 'w',     /* a finding: core-seconds and GPU-seconds */
    KIND_MEMORY = 'm',   /* the peak */
    KIND_BETTER = 'b',   /* a partition */
    KIND_COMPARED = 'c', /* the job's nodes were */
    KIND_LAG = 's',      /* a node: its share of the median */
    KIND_LOAD = 'l',     /* a metric: its sum and node-seconds; the next two belong to it */
    KIND_MAX = 'x',      /* its maximum, and the time of the hottest minute */
    KIND_HOTTEST = 'h',  /* a node: its value and limit then */
};

struct figure {
    uint8_t kind;
    const char *name;
    double first, second;
};

static void put(struct buffer *out, struct figure figure)
{
    const float numbers[2] = {(float)figure.first, (float)figure.second};
    uint32_t bits[2];

    memcpy(bits, numbers, sizeof(bits));
    bits[0] = htole32(bits[0]);
    bits[1] = htole32(bits[1]);
    buffer_append(out, &figure.kind, 1);
    buffer_append(out, figure.name, strlen(figure.name) + 1);
    buffer_append(out, bits, sizeof(bits));
}

static bool take(struct bytes *in, struct figure *figure)
{
    const uint8_t *end = in->length > 1 ? memchr(in->data + 1, '\0', in->length - 1) : NULL;
    uint32_t bits[2];
    float numbers[2];

    if (!end || (size_t)(end + 1 - in->data) + sizeof(bits) > in->length)
        return false;
    memcpy(bits, end + 1, sizeof(bits));
    bits[0] = le32toh(bits[0]);
    bits[1] = le32toh(bits[1]);
    memcpy(numbers, bits, sizeof(bits));
    *figure = (struct figure){in->data[0], (const char *)in->data + 1, numbers[0], numbers[1]};
    bytes_take(in, (size_t)(end + 1 - in->data) + sizeof(bits));
    return true;
}

static const char *resource_name(size_t resource)
{
    return metric_catalogue[resources[resource].metric].name;
}

/* They are written in the table's order, so the search starts after the last one found. */
static size_t find_resource(const char *name, size_t first)
{
    for (size_t i = first; i < first + RESOURCE_COUNT; i++) {
        const char *other = resource_name(i % RESOURCE_COUNT);
        if (*other == *name && strcmp(other, name) == 0)
            return i % RESOURCE_COUNT;
    }
    return RESOURCE_COUNT;
}

void figures_put_footprint(struct buffer *out, const struct footprint *footprint)
{
    for (size_t i = 0; i < RESOURCE_COUNT && footprint->use_count; i++)
        for (const struct use *use = footprint->uses; use < footprint->uses + footprint->use_count;
             use++)
            if (use->resource == i)
                put(out, (struct figure){KIND_USE, resource_name(i), use->mean, use->limit});
    for (size_t i = 0; i < footprint->loss_count; i++) {
        const struct loss *loss = &footprint->losses[i];
        put(out, (struct figure){KIND_LOSS, loss->finding, loss->core_s, loss->gpu_s});
    }
    if (!isnan(footprint->memory_peak_bytes))
        put(out, (struct figure){KIND_MEMORY, "", footprint->memory_peak_bytes, 0});
    if (*footprint->better_partition)
        put(out, (struct figure){KIND_BETTER, footprint->better_partition, 0, 0});
    if (footprint->compares_nodes)
        put(out, (struct figure){KIND_COMPARED, "", 0, 0});
    for (size_t i = 0; i < footprint->lag_count; i++)
        put(out, (struct figure){KIND_LAG, footprint->lags[i].node, footprint->lags[i].share, 0});
}

static void read_figures(struct bytes in, struct footprint *job)
{
    size_t resource = 0;

    job->use_count = job->loss_count = job->lag_count = 0;
    job->compares_nodes = false;
    job->memory_peak_bytes = NAN;
    job->better_partition = "";
    for (struct figure figure; take(&in, &figure);) {
        if (figure.kind == KIND_USE && job->use_count < RESOURCE_COUNT &&
            (resource = find_resource(figure.name, resource)) < RESOURCE_COUNT)
            job->uses[job->use_count++] = (struct use){resource++, figure.first, figure.second};
        else if (figure.kind == KIND_LOSS && job->loss_count < FOOTPRINT_MOST_LOSSES)
            job->losses[job->loss_count++] =
                (struct loss){figure.name, figure.first, figure.second};
        else if (figure.kind == KIND_MEMORY)
            job->memory_peak_bytes = figure.first;
        else if (figure.kind == KIND_BETTER)
            job->better_partition = figure.name;
        else if (figure.kind == KIND_COMPARED)
            job->compares_nodes = true;
        else if (figure.kind == KIND_LAG && job->lag_count < FOOTPRINT_MOST_LAGS)
            job->lags[job->lag_count++] = (struct lag){figure.name, figure.first};
    }
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

void figures_read_footprint(const struct job_row *row, struct footprint *footprint)
{
    footprint->cluster = or_empty(row->cluster);
    footprint->id = or_empty(row->id);
    footprint->name = or_empty(row->name);
    footprint->partition = or_empty(row->partition);
    footprint->user = or_empty(row->user);
    footprint->account = or_empty(row->account);
    footprint->node_list = or_empty(row->node_list);
    footprint->findings = or_empty(row->findings);
    footprint->start_unix_s = row->has_start ? (double)row->start_unix_ms / 1e3 : NAN;
    footprint->end_unix_s = row->end_unix_s;
    footprint->duration_s = row->duration_s;
    footprint->wait_s = row->wait_s;
    footprint->nodes = row->nodes;
    footprint->cores = row->cores;
    footprint->gpus = row->gpus;
    footprint->core_s = row->core_s;
    footprint->wasted_core_s = row->wasted_core_s;
    footprint->wasted_gpu_s = row->wasted_gpu_s;
    footprint->cpu_percent = row->cpu_percent;
    footprint->fit = FIT_COUNT - 1;
    while (footprint->fit != FIT_UNKNOWN &&
           strcmp(or_empty(row->fit), fit_name(footprint->fit)) != 0)
        footprint->fit--;
    read_figures(row->figures, footprint);
}

void figures_put_loads(struct buffer *out, const struct load loads[RESOURCE_COUNT],
                       int64_t start_unix_s)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        const struct hot_spot *spot = &loads[i].hottest;
        if (!(loads[i].node_s > 0))
            continue;
        put(out, (struct figure){KIND_LOAD, resource_name(i), loads[i].sum, loads[i].node_s});
        put(out, (struct figure){KIND_MAX, "", loads[i].max,
                                 spot->node ? spot->unix_s - (double)start_unix_s : 0});
        if (spot->node)
            put(out, (struct figure){KIND_HOTTEST, spot->node, spot->value, spot->limit});
    }
}

void figures_read_loads(const struct load_row *row, struct load loads[RESOURCE_COUNT])
{
    struct bytes in = row->figures;
    size_t resource = RESOURCE_COUNT;

    memset(loads, 0, RESOURCE_COUNT * sizeof(*loads));
    for (struct figure figure; take(&in, &figure);) {
        if (figure.kind == KIND_LOAD)
            resource = find_resource(figure.name, resource);
        if (resource == RESOURCE_COUNT)
            continue;
        struct load *load = &loads[resource];
        if (figure.kind == KIND_LOAD) {
            load->sum = figure.first;
            load->node_s = figure.second;
        } else if (figure.kind == KIND_MAX) {
            load->max = figure.first;
            load->hottest.unix_s = (double)row->start_unix_s + figure.second;
        } else if (figure.kind == KIND_HOTTEST) {
            load->hottest =
                (struct hot_spot){figure.first, figure.second, load->hottest.unix_s, figure.name};
        }
    }
}
