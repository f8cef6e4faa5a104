#include "centre/feed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "store/description.h"
#include "wire/batch.h"
#include "wire/block.h"
#include "wire/fields.h"

struct point {
    int64_t time_us;
    size_t series;
    double value;
};

struct feeding {
    const struct node *node;
    struct point *points;
    size_t point_count;
    struct block_codec codec;
    struct buffer *batches;
};

static int add_points(struct feeding *feeding, size_t index, double zero_unix_s,
                      struct error *error)
{
    const struct series *series = feeding->node->series[index];
    struct sample_block block;
    int status;

    for (size_t number = 0; (status = series_read_block(series, number, &block, error)) > 0;
         number++) {
        for (size_t i = 0; i < block.count; i++) {
            double unix_s = zero_unix_s + series->offset_s + block.times_s[i];
            if (!(unix_s >= 0 && unix_s < 9e9))
                return error_set(error, "a sample of %s has no date from 1970 to 2255",
                                 series->name);
            struct point *point = ARRAY_APPEND(feeding->points, feeding->point_count);
            if (!point)
                return error_no_memory(error);
            *point = (struct point){llround(unix_s * 1e3) * 1000, index, block.values[i]};
        }
    }
    return status;
}

static int compare_times(const void *first, const void *second)
{
    int64_t first_us = ((const struct point *)first)->time_us;
    int64_t second_us = ((const struct point *)second)->time_us;

    return (first_us > second_us) - (first_us < second_us);
}

/* It hardly depends on the values, so that all of a monitor's blocks share a few layouts. */
static double choose_quantum(const struct series *series, double largest)
{
    if (series->metric != METRIC_FOREIGN)
        return metric_catalogue[series->metric].precision / series->factor;
    return largest < 1e14 ? 1e-4 : 1e2;
}

/* Adds the column of one series, if it has a sample among the points. */
static bool add_column(struct feeding *feeding, size_t index, const struct point *points,
                       size_t count, size_t channel, struct buffer *layout)
{
    struct series series = *feeding->node->series[index];
    double raw[BLOCK_MAX_ROWS], largest = NAN;
    int64_t values[BLOCK_MAX_ROWS];
    struct buffer fields = {0};
    size_t rows = 0;

    for (size_t i = 0; i < count; i++) {
        if (!i || points[i].time_us != points[i - 1].time_us)
            raw[rows++] = NAN;
        if (points[i].series == index)
            largest = fmax(largest, fabs(raw[rows - 1] = points[i].value));
    }
    if (isnan(largest))
        return false;
    double quantum = choose_quantum(&series, largest);
    for (size_t i = 0; i < rows; i++)
        values[i] = block_quantize(raw[i], quantum);
    block_add_column(&feeding->codec, channel, values);
    series.scope = SERIES_NODE;
    description_put_series(&fields, &series, quantum);
    bytes_put_counted(layout, bytes_of(&fields));
    buffer_release(&fields);
    return true;
}

/* Gives the number of points that went into the block. */
static size_t put_block(struct feeding *feeding, const struct point *points, size_t available)
{
    const int64_t window_us = BATCH_MAX_BLOCK_S * INT64_C(1000000);
    int64_t times_us[BLOCK_MAX_ROWS];
    struct buffer layout = {0}, block = {0};
    size_t rows = 0, count = 0, channels = 0;

    for (; count < available && points[count].time_us / window_us == points->time_us / window_us;
         count++) {
        if (rows && points[count].time_us == times_us[rows - 1])
            continue;
        if (rows == BLOCK_MAX_ROWS)
            break;
        times_us[rows++] = points[count].time_us;
    }
    block_begin(&feeding->codec, times_us, rows);
    for (size_t i = 0; i < feeding->node->series_count; i++)
        channels += add_column(feeding, i, points, count, channels, &layout);
    block_end(&feeding->codec, &block);
    if (channels) {
        batch_put_layout(feeding->batches, bytes_of(&layout));
        batch_put_block(feeding->batches, "", 0, bytes_of(&block));
    }
    buffer_release(&layout);
    buffer_release(&block);
    return count;
}

static void put_sender(const struct feeding *feeding, const char *cluster)
{
    struct buffer name = {0}, note = {0};
    const struct node *node = feeding->node;

    buffer_append(&name, node->name, hostlist_short_length(node->name));
    batch_put_sender(feeding->batches, cluster ? cluster : "", buffer_text(&name));
    fields_put_text(&note, "source", "monitor");
    /* Few of a monitor's messages say how large the node is, and those are the ones to keep. */
    fields_put_number(
        &note, "as_of_unix_s",
        isnan(node->cores) ? 0 : (double)feeding->points[feeding->point_count - 1].time_us / 1e6);
    description_put_node(&note, node);
    batch_put_note(feeding->batches, bytes_of(&note));
    buffer_release(&name);
    buffer_release(&note);
}

static int feed_some(const struct job *job, const struct node *node, const char *cluster,
                     struct buffer *batches, struct error *error)
{
    struct feeding feeding = {.node = node, .batches = batches};
    int status = 0;

    for (size_t i = 0; status == 0 && i < node->series_count; i++)
        status = add_points(&feeding, i, job->start_unix_s, error);
    if (status == 0 && feeding.point_count) {
        qsort(feeding.points, feeding.point_count, sizeof(*feeding.points), compare_times);
        put_sender(&feeding, cluster);
        for (size_t done = 0; done < feeding.point_count;)
            done += put_block(&feeding, feeding.points + done, feeding.point_count - done);
    }
    free(feeding.points);
    block_codec_release(&feeding.codec);
    return status == 0 && batches->failed ? error_no_memory(error) : status;
}

int feed_node(const struct job *job, const struct node *node, const char *cluster,
              struct buffer *batches, struct error *error)
{
    /* Few enough for a block, and for add_column() to look through their points. */
    const size_t series_per_block = 256;

    for (size_t done = 0; done < node->series_count; done += series_per_block) {
        struct node some = *node;
        some.series += done;
        some.series_count = MIN(series_per_block, node->series_count - done);
        if (feed_some(job, &some, cluster, batches, error) < 0)
            return -1;
    }
    return 0;
}
