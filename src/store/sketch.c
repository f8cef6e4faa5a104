#include "store/sketch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "model/thin.h"
#include "store/database.h"
#include "store/description.h"
#include "wire/fields.h"
#include "wire/pack.h"

/* These numbers are in stores, so none may change or be used again. */
enum entry {
    ENTRY_JOB = 1,
    ENTRY_NODE = 2,
    ENTRY_SERIES = 3,
    ENTRY_PROGRAM = 4,
    ENTRY_WARNING = 5,
    ENTRY_UNAVAILABLE = 6,
};

static void add_entry(struct sketch_writer *writer, enum entry entry, struct buffer *contents)
{
    bytes_put_varint(&writer->entries, entry);
    bytes_put_counted(&writer->entries, bytes_of(contents));
    buffer_release(contents);
}

void sketch_add_job(struct sketch_writer *writer, const struct job *job)
{
    struct buffer fields = {0};

    description_put_job(&fields, job);
    add_entry(writer, ENTRY_JOB, &fields);
    for (size_t i = 0; i < job->program_count; i++) {
        description_put_program(&fields, &job->programs[i]);
        add_entry(writer, ENTRY_PROGRAM, &fields);
    }
    for (size_t i = 0; i < job->warning_count; i++) {
        fields_put_text(&fields, "text", job->warnings[i]);
        add_entry(writer, ENTRY_WARNING, &fields);
    }
    for (size_t id = 0; id < METRIC_COUNT; id++)
        fields_put_text(&fields, metric_catalogue[id].name, job->unavailable[id]);
    add_entry(writer, ENTRY_UNAVAILABLE, &fields);
}

void sketch_add_node(struct sketch_writer *writer, const struct node *node)
{
    struct buffer fields = {0};

    fields_put_text(&fields, "name", node->name);
    fields_put_text(&fields, "status", node_status_name(node->status));
    description_put_node(&fields, node);
    add_entry(writer, ENTRY_NODE, &fields);
}

/* Six digits of the largest value, or the catalogue's precision where that is finer. */
static double choose_quantum(const struct series *series)
{
    double largest = fmax(fabs(series->summary.lowest), fabs(series->summary.highest));
    double quantum = largest > 1e-100 ? pow(10, floor(log10(largest)) - 5) : 1;

    return series->metric == METRIC_FOREIGN
               ? quantum
               : fmin(metric_catalogue[series->metric].precision, quantum * 100);
}

static void put_block(struct block_codec *codec, const struct sample *samples, size_t rows,
                      double quantum, struct buffer *out)
{
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
    struct buffer block = {0};

    for (size_t i = 0; i < rows; i++) {
        times_us[i] = block_quantize(samples[i].time_s, 1e-6);
        values[i] = block_quantize(samples[i].value, quantum);
    }
    block_begin(codec, times_us, rows);
    block_add_column(codec, 0, values);
    block_end(codec, &block);
    bytes_put_counted(out, bytes_of(&block));
    buffer_release(&block);
}

void sketch_add_series(struct sketch_writer *writer, const struct series *series)
{
    struct buffer fields = {0}, entry = {0};
    double quantum = choose_quantum(series);

    if (!series->summary.samples && !series->summary.dropped)
        return;
    description_put_series(&fields, series, quantum);
    fields_put_number(&fields, "integral", series->summary.integral);
    fields_put_number(&fields, "covered_s", series->summary.covered_s);
    fields_put_number(&fields, "min", series->summary.lowest);
    fields_put_number(&fields, "max", series->summary.highest);
    fields_put_integer(&fields, "samples", (int64_t)series->summary.samples);
    fields_put_integer(&fields, "dropped", (int64_t)series->summary.dropped);
    bytes_put_counted(&entry, bytes_of(&fields));
    buffer_release(&fields);
    for (size_t first = 0; first < series->sample_count; first += BLOCK_MAX_ROWS)
        put_block(&writer->codec, series->samples + first,
                  MIN(series->sample_count - first, BLOCK_MAX_ROWS), quantum, &entry);
    add_entry(writer, ENTRY_SERIES, &entry);
}

void sketch_finish(struct sketch_writer *writer, struct buffer *out)
{
    pack_bytes(bytes_of(&writer->entries), out);
    buffer_release(&writer->entries);
    block_codec_release(&writer->codec);
}

size_t sketch_samples(enum sketch_detail detail, size_t series_count)
{
    static const struct {
        size_t most, in_all, fewest;
    } limits[] = {[SKETCH_FULL] = {1 << 17, 64000000, 64}, [SKETCH_LASTING] = {600, 300000, 16}};

    return MAX(MIN(limits[detail].in_all / MAX(series_count, 1), limits[detail].most),
               limits[detail].fewest);
}

static int thin_series(struct sketch_writer *writer, const struct series *series, double duration_s,
                       size_t most_samples, struct error *error)
{
    struct series thin = *series;
    struct series_cursor cursor;
    struct thinner thinner;
    struct span span;
    int status;

    thin.samples = NULL;
    thin.sample_count = 0;
    thinner_start(&thinner, &thin, duration_s, most_samples);
    series_cursor_start(&cursor, series);
    while ((status = series_cursor_next(&cursor, &span, error)) > 0)
        writer->entries.failed |= thinner_add(&thinner, span) < 0;
    writer->entries.failed |= thinner_finish(&thinner) < 0;
    thin.summary.dropped = cursor.dropped;
    if (series->is_thinned)
        thin.summary = series->summary;
    sketch_add_series(writer, &thin);
    free(thin.samples);
    return status;
}

int sketch_write(const struct job *job, enum sketch_detail detail, struct buffer *out,
                 struct error *error)
{
    struct sketch_writer writer = {0};
    size_t series_count = 0;
    int status = 0;

    for (size_t i = 0; i < job->node_count; i++)
        series_count += job->nodes[i]->series_count;
    sketch_add_job(&writer, job);
    for (size_t i = 0; i < job->node_count; i++) {
        sketch_add_node(&writer, job->nodes[i]);
        for (size_t j = 0; status == 0 && j < job->nodes[i]->series_count; j++)
            status = thin_series(&writer, job->nodes[i]->series[j], job->duration_s,
                                 sketch_samples(detail, series_count), error);
    }
    sketch_finish(&writer, out);
    return status == 0 && out->failed ? error_no_memory(error) : status;
}

/* What the series of a sketch that has been read point into. */
struct holder {
    struct buffer entries;
    struct block_codec codec;
};

struct held_series {
    struct holder *holder;
    struct bytes blocks;
    double quantum;
};

static void destroy_holder(void *source)
{
    struct holder *holder = source;

    buffer_release(&holder->entries);
    block_codec_release(&holder->codec);
    free(holder);
}

static int read_block(const struct series *series, size_t index, struct sample_block *block,
                      struct error *error)
{
    const struct held_series *held = series->source;
    struct bytes rest = held->blocks;

    for (size_t i = 0; i < index && rest.length; i++)
        bytes_take_counted(&rest);
    if (!rest.length && !rest.failed)
        return 0;
    if (database_decode_block(&held->holder->codec, bytes_take_counted(&rest), held->quantum,
                              block) < 0)
        return error_set(error, "the stored samples of %s are damaged", series->name);
    return 1;
}

struct reading {
    struct job *job;
    struct holder *holder;
    struct node *node;
    size_t earlier_series; /* that the node had when its entry came */
};

static bool had_metric(const struct reading *reading, const char *name)
{
    for (size_t i = 0; i < reading->earlier_series; i++)
        if (strcmp(reading->node->series[i]->name, name) == 0)
            return true;
    return false;
}

static int read_series(struct reading *reading, struct bytes entry)
{
    struct bytes fields = bytes_take_counted(&entry);
    struct job *job = reading->job;

    if (!reading->node || !description_is_series(fields) ||
        had_metric(reading, fields_text(fields, "name")))
        return 0;
    struct series *series =
        job_series(job, reading->node, fields_text(fields, "name"), fields_text(fields, "device"));
    struct held_series *held = arena_alloc(&job->arena, 1, sizeof(*held));
    if (!series || !held)
        return -1;
    *held = (struct held_series){reading->holder, entry, description_read_series(fields, series)};
    if (series->metric == METRIC_FOREIGN && fields_text(fields, "unit"))
        series->unit = arena_text(&job->arena, fields_text(fields, "unit"));
    series->read_block = read_block;
    series->source = held;
    series->has_summary = series->is_thinned = true;
    series->summary = (struct series_totals){
        .integral = fields_number(fields, "integral"),
        .covered_s = fields_number(fields, "covered_s"),
        .lowest = fields_number(fields, "min"),
        .highest = fields_number(fields, "max"),
        .samples = (size_t)fields_integer(fields, "samples"),
        .dropped = (size_t)fields_integer(fields, "dropped"),
    };
    return 0;
}

static int read_node(struct reading *reading, struct bytes fields)
{
    const char *name = fields_text(fields, "name");
    size_t known = reading->job->node_count;

    if (!(reading->node = job_node(reading->job, name ? name : "")))
        return -1;
    reading->earlier_series = reading->node->series_count;
    if (reading->job->node_count == known)
        return 0;
    description_read_node(fields, reading->node);
    reading->node->status = description_read_status(fields);
    return 0;
}

/* -1 when out of memory. */
static int read_entry(struct reading *reading, uint64_t entry, struct bytes contents)
{
    struct job *job = reading->job;

    if (entry == ENTRY_NODE)
        return read_node(reading, contents);
    if (entry == ENTRY_SERIES)
        return read_series(reading, contents);
    if (entry == ENTRY_PROGRAM)
        return description_read_program(contents, job);
    if (entry == ENTRY_JOB)
        description_read_job(contents, job);
    if (entry == ENTRY_WARNING && fields_text(contents, "text"))
        job_warn(job, "%s", fields_text(contents, "text"));
    for (size_t id = 0; entry == ENTRY_UNAVAILABLE && id < METRIC_COUNT; id++)
        job->unavailable[id] =
            arena_text(&job->arena, fields_text(contents, metric_catalogue[id].name));
    return 0;
}

static int read_entries(struct job *job, struct bytes sketch, struct error *error)
{
    struct reading reading = {job, calloc(1, sizeof(*reading.holder)), NULL, 0};

    if (!reading.holder || job_adopt(job, reading.holder, destroy_holder) < 0)
        return error_no_memory(error);
    if (pack_undo(sketch, &reading.holder->entries, error) < 0)
        return -1;
    for (struct bytes rest = bytes_of(&reading.holder->entries); rest.length;) {
        uint64_t entry = bytes_take_varint(&rest);
        struct bytes contents = bytes_take_counted(&rest);
        if (rest.failed)
            return error_set(error, "the stored series are damaged");
        if (read_entry(&reading, entry, contents) < 0 || job->arena.failed)
            return error_no_memory(error);
    }
    return 0;
}

struct job *sketch_read(struct bytes sketch, struct error *error)
{
    struct job *job = job_create();

    if ((job ? read_entries(job, sketch, error) : error_no_memory(error)) == 0)
        return job;
    job_destroy(job);
    return NULL;
}
