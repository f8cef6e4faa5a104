#include "centre/layouts.h"

#include <stdlib.h>

#include "store/description.h"
#include "wire/fields.h"

enum {
    /* A layout of 40 channels takes 12 kB here. */
    MOST_REMEMBERED = 1024
};

static void destroy(struct layout *layout)
{
    arena_release(&layout->arena);
    free(layout);
}

void layouts_forget(struct centre *centre)
{
    struct layout *layout = centre->layouts;

    HASH_CLEAR(hh, centre->layouts);
    while (layout) {
        struct layout *next = layout->hh.next;
        destroy(layout);
        layout = next;
    }
}

static void read_channel(struct bytes fields, struct layout_channel *channel, struct arena *arena)
{
    struct series *series = &channel->series;
    const char *unit = fields_text(fields, "unit");

    channel->quantum = description_read_series(fields, series);
    series->name = arena_text(arena, fields_text(fields, "name"));
    series->device = arena_text(arena, fields_text(fields, "device"));
    series->metric = metric_find(series->name);
    series->unit = series->metric == METRIC_FOREIGN ? arena_text(arena, unit ? unit : "")
                                                    : metric_catalogue[series->metric].unit;
    channel->key = arena_printf(arena, "%s\n%s", series->name, series->device ?: "");
}

static int read_channels(struct bytes data, struct layout *layout, struct error *error)
{
    for (struct bytes rest = data; rest.length; layout->channel_count++)
        if (!fields_valid(bytes_take_counted(&rest)) || rest.failed ||
            layout->channel_count == BLOCK_MAX_COLUMNS)
            return error_set(error, "a layout is malformed, or has over %d channels",
                             BLOCK_MAX_COLUMNS);
    layout->channels =
        arena_alloc(&layout->arena, layout->channel_count, sizeof(*layout->channels));
    for (size_t i = 0; layout->channels && i < layout->channel_count; i++) {
        struct bytes fields = bytes_take_counted(&data);
        if (description_is_series(fields))
            read_channel(fields, &layout->channels[i], &layout->arena);
    }
    return layout->arena.failed ? error_no_memory(error) : 0;
}

static struct layout *recall(const struct centre *centre, int64_t hash)
{
    struct layout *layout;

    HASH_FIND(hh, centre->layouts, &hash, sizeof(hash), layout);
    return layout;
}

struct layout *layouts_parse(struct centre *centre, struct bytes data, struct error *error)
{
    int64_t hash = centre_hash(data);
    struct layout *layout = recall(centre, hash);

    if (layout)
        return layout;
    if (HASH_COUNT(centre->layouts) >= MOST_REMEMBERED)
        layouts_forget(centre);
    if (!(layout = calloc(1, sizeof(*layout)))) {
        (void)error_no_memory(error);
        return NULL;
    }
    layout->hash = hash;
    if (read_channels(data, layout, error) == 0) {
        HASH_ADD(hh, centre->layouts, hash, sizeof(hash), layout);
        if (HASH_ADDED(layout))
            return layout;
        (void)error_no_memory(error);
    }
    destroy(layout);
    return NULL;
}

struct layout *layouts_find(struct centre *centre, int64_t hash, struct error *error)
{
    struct layout *layout = recall(centre, hash);
    struct buffer data = {0};

    if (layout)
        return layout;
    int found = centre_read_content(centre, &layout_table, hash, &data, error);
    if (found > 0)
        layout = layouts_parse(centre, bytes_of(&data), error);
    else if (found == 0)
        error_format(error, "the store lacks the layout of a block");
    buffer_release(&data);
    return layout;
}
