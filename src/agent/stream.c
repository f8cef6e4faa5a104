#include "agent/stream.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "store/description.h"
#include "wire/batch.h"

static const double FIRST_COST_NS = 40000;

void batch_writer_begin(struct batch_writer *writer, const char *cluster, const char *node)
{
    batch_put_sender(&writer->out, cluster, node);
    buffer_clear(&writer->layout);
}

void batch_writer_release(struct batch_writer *writer)
{
    buffer_release(&writer->out);
    buffer_release(&writer->layout);
    block_codec_release(&writer->codec);
}

void note_put_unavailable(struct buffer *note, enum metric_id metric, const char *reason)
{
    if (!reason)
        return;
    buffer_add(note, "unavailable_");
    fields_put_text(note, metric_catalogue[metric].name, reason);
}

int stream_open(struct stream *stream, const struct channel *channels, size_t channel_count,
                int64_t origin_ns, int64_t origin_unix_us)
{
    *stream = (struct stream){
        .channels = channels,
        .channel_count = channel_count,
        .origin_ns = origin_ns,
        .origin_unix_us = origin_unix_us,
        .last_ns = origin_ns - SECOND_NS,
        .last_row = calloc(1 + channel_count, sizeof(*stream->last_row)),
    };
    return stream->last_row ? cadence_open(&stream->cadence, channels, channel_count) : -1;
}

void stream_close(struct stream *stream)
{
    cadence_close(&stream->cadence);
    buffer_release(&stream->rows);
    free(stream->last_row);
    *stream = (struct stream){0};
}

static uint8_t *write_cell(uint8_t *out, uint64_t *last, int64_t cell)
{
    uint64_t difference = (uint64_t)cell - *last;

    *last = (uint64_t)cell;
    return varint_write(out, zigzag(difference));
}

void stream_add(struct stream *stream, int64_t time_ns, const double *values)
{
    /* Jitter does not compress, so times are cut by up to 0.2% of a usual interval. */
    int64_t interval_ns = time_ns - stream->last_ns;
    int64_t unit_us = interval_ns < SECOND_NS / 2 ? 100 : 1000;
    int64_t time_us = (time_ns - stream->origin_ns) / 1000 / unit_us * unit_us;

    if (interval_ns < MILLISECOND_NS || !stream->last_row)
        return;
    stream->last_ns = time_ns;
    cadence_observe(&stream->cadence, time_ns, values);

    uint8_t *room =
        (uint8_t *)buffer_reserve(&stream->rows, (1 + stream->channel_count) * VARINT_MAX_BYTES);
    if (!room)
        return;
    uint8_t *end = write_cell(room, &stream->last_row[0], time_us);
    for (size_t i = 0; i < stream->channel_count; i++)
        end = write_cell(end, &stream->last_row[1 + i],
                         block_quantize(values[i], stream->channels[i].quantum));
    stream->rows.length += (size_t)(end - room);
    stream->row_count++;
}

/* One costly sample, as when processes are listed, says little about the next. */
void stream_charge(struct stream *stream, int64_t cost_ns)
{
    double usual_ns = stream->cost_ns > 0 ? stream->cost_ns : FIRST_COST_NS;

    stream->cost_ns = (usual_ns + fmin((double)cost_ns, 2 * usual_ns)) / 2;
}

static const char *unit_of(const char *name)
{
    enum metric_id metric = metric_find(name);

    if (metric != METRIC_FOREIGN)
        return metric_catalogue[metric].unit;
    if (strcmp(name, AGENT_CPU_METRIC) == 0)
        return "%";
    return strcmp(name, AGENT_MEMORY_METRIC) == 0 ? "B" : NULL;
}

/* Jobs with as many cores have the same layout, which a batch then holds once. */
static void put_layout(const struct stream *stream, struct batch_writer *writer)
{
    struct buffer layout = {0}, fields = {0};

    for (size_t i = 0; i < stream->channel_count; i++) {
        const struct channel *channel = &stream->channels[i];
        struct series series = {.name = channel->name,
                                .device = channel->device,
                                .unit = unit_of(channel->name),
                                .scope = channel->scope,
                                .kind = channel->kind,
                                .factor = channel->factor};

        buffer_clear(&fields);
        description_put_series(&fields, &series, channel->quantum);
        bytes_put_counted(&layout, bytes_of(&fields));
    }
    if (layout.failed || layout.length != writer->layout.length ||
        memcmp(buffer_text(&layout), buffer_text(&writer->layout), layout.length) != 0)
        batch_put_layout(&writer->out, bytes_of(&layout));
    buffer_release(&writer->layout);
    buffer_release(&fields);
    writer->layout = layout;
}

/* The times, then a column for each channel. */
static int64_t *unpack_columns(const struct stream *stream)
{
    size_t width = 1 + stream->channel_count, rows = stream->row_count;
    int64_t *columns = calloc(width * rows, sizeof(*columns));
    struct bytes in = {(const uint8_t *)stream->rows.data, stream->rows.length, false};

    for (size_t row = 0; columns && row < rows; row++) {
        for (size_t column = 0; column < width; column++) {
            int64_t *cell = &columns[column * rows + row];
            *cell = (int64_t)((row ? (uint64_t)cell[-1] : 0) + unzigzag(bytes_take_varint(&in)));
        }
    }
    return columns;
}

static bool has_values(const int64_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] != BLOCK_MISSING)
            return true;
    return false;
}

void stream_put(const struct stream *stream, const char *job, struct batch_writer *writer)
{
    size_t rows = stream->row_count;
    struct buffer block = {0};

    if (rows == 0)
        return;
    int64_t *times_us = unpack_columns(stream);
    if (!times_us) {
        writer->out.failed = true;
        return;
    }
    put_layout(stream, writer);
    for (size_t first = 0, count; first < rows; first += count) {
        count = 1;
        while (first + count < rows && count < BLOCK_MAX_ROWS &&
               times_us[first + count] - times_us[first] < BATCH_MAX_BLOCK_S * INT64_C(1000000))
            count++;
        block_begin(&writer->codec, times_us + first, count);
        for (size_t i = 0; i < stream->channel_count; i++) {
            const int64_t *values = times_us + (1 + i) * rows + first;
            if (has_values(values, count))
                block_add_column(&writer->codec, i, values);
        }
        buffer_clear(&block);
        block_end(&writer->codec, &block);
        batch_put_block(&writer->out, job, stream->origin_unix_us, bytes_of(&block));
    }
    buffer_release(&block);
    free(times_us);
}

void stream_clear(struct stream *stream)
{
    if (stream->rows.failed)
        buffer_release(&stream->rows);
    buffer_clear(&stream->rows);
    stream->row_count = 0;
    if (stream->last_row)
        memset(stream->last_row, 0, (1 + stream->channel_count) * sizeof(*stream->last_row));
}
