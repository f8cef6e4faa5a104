#include "centre/delivery.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "centre/layouts.h"
#include "centre/notes.h"
#include "centre/tasks.h"
#include "store/description.h"
#include "wire/fields.h"

static const int64_t LATEST_UNIX_US = INT64_C(1) << 53;
/* A job this young is news, and worth showing at once. */
static const double NEW_JOB_S = 50;
/* The first sample of a block ends a span that began at most about this long before. */
static const int64_t REACH_US = 60000000;

struct delivered {
    enum batch_item kind;
    struct batch_reader read;
    int64_t layout, first_unix_us, last_unix_us;
};

static bool is_time(int64_t time_us)
{
    return time_us > -LATEST_UNIX_US && time_us < LATEST_UNIX_US;
}

static int check_times(struct delivered *item, const int64_t *times_us, size_t rows,
                       struct error *error)
{
    bool valid = is_time(item->read.origin_unix_us) && is_time(times_us[0]);

    for (size_t i = 1; valid && i < rows; i++)
        valid = times_us[i] >= times_us[i - 1] && is_time(times_us[i]);
    if (valid) {
        item->first_unix_us = item->read.origin_unix_us + times_us[0];
        item->last_unix_us = item->read.origin_unix_us + times_us[rows - 1];
    }
    if (!valid || item->first_unix_us < 0 || !is_time(item->last_unix_us))
        return error_set(error, "a block's times are out of order, or of no possible date");
    if (item->last_unix_us - item->first_unix_us > BATCH_MAX_BLOCK_S * INT64_C(1000000))
        return error_set(error, "a block covers more than %d s", BATCH_MAX_BLOCK_S);
    return 0;
}

static int check_block(struct centre *centre, struct delivered *item, size_t *samples,
                       struct error *error)
{
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
    const struct layout *layout = layouts_parse(centre, item->read.layout, error);
    struct block_reader reader;
    uint64_t channel;

    if (!layout)
        return -1;
    item->layout = layout->hash;
    int status = block_open(&centre->codec, item->read.contents, &reader, times_us) < 0 ? -1 : 1;
    for (size_t columns = 0; status > 0; columns++) {
        status = block_next_column(&reader, &channel, values);
        if (status > 0 && (channel >= layout->channel_count || columns >= layout->channel_count))
            status = -1;
        for (size_t i = 0; status > 0 && i < reader.rows; i++)
            *samples += values[i] != BLOCK_MISSING;
    }
    return status < 0 ? error_set(error, "a block is malformed, or does not match its layout")
                      : check_times(item, times_us, reader.rows, error);
}

static int check_note(struct bytes fields, struct error *error)
{
    enum {
        MOST_BYTES = 1 << 20
    };
    const char *id = fields_text(fields, "id");

    if (fields.length > MOST_BYTES || (id && (!*id || strlen(id) >= BATCH_MAX_NAME_BYTES)))
        return error_set(error, "a note is over 1 MiB, or its job id is empty or too long");
    if (!fields_text(fields, "source") || !(fabs(fields_number(fields, "as_of_unix_s")) < 9e9))
        return error_set(error, "a note lacks its source or its time");
    return 0;
}

int delivery_check(struct centre *centre, struct bytes batches, struct delivery *delivery,
                   struct error *error)
{
    struct batch_reader reader = {.rest = batches};
    int kind;

    while ((kind = batch_next(&reader, error)) > 0) {
        struct delivered *item = ARRAY_APPEND(delivery->items, delivery->item_count);
        if (!item)
            return error_no_memory(error);
        *item = (struct delivered){.kind = (enum batch_item)kind, .read = reader};
        if ((kind == BATCH_BLOCK ? check_block(centre, item, &delivery->samples, error)
                                 : check_note(reader.contents, error)) < 0)
            return -1;
    }
    return kind;
}

static int put_layout(struct centre *centre, const struct delivered *item, struct error *error)
{
    struct layout *layout;

    HASH_FIND(hh, centre->layouts, &item->layout, sizeof(item->layout), layout);
    if (layout && layout->is_stored)
        return 0;
    if (layout)
        layout->is_stored = true;
    return db_put(centre->db, &layout_table,
                  &(struct content_row){item->layout, item->read.layout, 0}, error);
}

static int put_block(struct centre *centre, const struct delivered *item, struct error *error)
{
    const struct batch_reader *read = &item->read;
    const struct block_row row = {
        .job = read->job,
        .node = read->node,
        .first_unix_us = item->first_unix_us,
        .cluster = read->cluster,
        .checksum = bytes_checksum((uint32_t)item->layout, read->contents),
        .last_unix_us = item->last_unix_us,
        .origin_unix_us = read->origin_unix_us,
        .layout = item->layout,
        .data = read->contents,
    };
    int64_t from_us = row.first_unix_us > REACH_US ? row.first_unix_us - REACH_US : 0;

    if (put_layout(centre, item, error) < 0 || db_put(centre->db, &block_table, &row, error) < 0)
        return -1;
    if (*row.job) /* its note comes with it, and marks the task */
        return 0;
    if (!row.origin_unix_us &&
        tasks_mark_windows(centre, TASK_SERIES, from_us, row.last_unix_us, error) < 0)
        return -1;
    return tasks_mark_windows(centre, TASK_LOADS, from_us, row.last_unix_us, error);
}

static int put_note(struct centre *centre, const struct batch_reader *read, double heard_unix_s,
                    struct error *error)
{
    struct bytes fields = read->contents;
    const char *source = fields_text(fields, "source");
    double as_of_s = fields_number(fields, "as_of_unix_s");
    bool of_agent = strcmp(source, NOTE_AGENT) == 0, ended = fields_integer(fields, "ended");
    struct note_row row = {
        .cluster = read->cluster,
        .source = source,
        .origin = of_agent ? read->node : "",
        .heard_unix_s = isnan(heard_unix_s) ? as_of_s : heard_unix_s,
        .fields = fields,
        .version = llround(as_of_s * 1e6),
    };
    struct account account;

    description_read_account(fields, &account);
    if (!account.id) {
        /* What an agent says of its node counts for more than what another monitor does. */
        const struct node_row node = {read->cluster, read->node, row.heard_unix_s, fields,
                                      of_agent ? row.version : row.version - 2 * LATEST_UNIX_US};
        return db_put(centre->db, &node_table, &node, error);
    }
    if (!of_agent && strcmp(source, NOTE_SCHEDULER) != 0)
        return 0;
    bool is_news = !of_agent || ended || !(account.duration_s > NEW_JOB_S) || isnan(heard_unix_s);
    notes_set_key(&row, &account);
    if (notes_put(centre, &row, account.alias, error) < 0)
        return -1;
    return tasks_mark(centre, is_news ? TASK_JOB : TASK_RUNNING, account.id, error);
}

int delivery_put(struct centre *centre, const struct delivery *delivery, double heard_unix_s,
                 struct error *error)
{
    for (size_t i = 0; i < delivery->item_count; i++) {
        const struct delivered *item = &delivery->items[i];
        if ((item->kind == BATCH_BLOCK ? put_block(centre, item, error)
                                       : put_note(centre, &item->read, heard_unix_s, error)) < 0)
            return -1;
    }
    return 0;
}

void delivery_release(struct delivery *delivery)
{
    free(delivery->items);
    *delivery = (struct delivery){0};
}
