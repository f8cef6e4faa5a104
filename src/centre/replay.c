#include "centre/replay.h"

#include <math.h>
#include <string.h>

#include "centre/layouts.h"
#include "wire/batch.h"

/* Another monitor tells of an outage only by sending nothing for this many of its steps. */
static const double OUTAGE_STEPS = 5;

struct replaying {
    struct centre *centre;
    const struct replay *replay;
    struct node node; /* with no name between two nodes */
    double zero_unix_s;
    struct track *tracks;
    struct arena arena; /* of the node */
};

static int push(const struct replay *replay, struct track *track, struct sample sample)
{
    struct span span;

    track->last_s = sample.time_s;
    if (!series_cursor_push(&track->cursor, sample, &span))
        return 0;
    double length_s = span.end_s - span.start_s, usual_s = track->usual_length_s;
    track->usual_length_s = usual_s > 0 ? fmin(length_s, 2 * usual_s) : length_s;
    if (!track->origin_unix_us && usual_s > 0 && length_s > OUTAGE_STEPS * usual_s)
        return 0;
    return replay->add_span(replay->context, track, span);
}

static int end_node(struct replaying *replaying)
{
    const struct replay *replay = replaying->replay;
    int status = 0;

    if (!replaying->node.name)
        return 0;
    /* Nothing follows the last leading sample, so it holds for one step. */
    for (struct track *track = replaying->tracks; track; track = track->hh.next)
        if (track->is_wanted && track->series.kind == SERIES_LEADING)
            status |= push(
                replay, track,
                (struct sample){track->last_s + (track->series.step_s > 0 ? track->series.step_s
                                                                          : track->usual_length_s),
                                NAN});
    status |= replay->end_node(replay->context, &replaying->node, replaying->tracks);
    HASH_CLEAR(hh, replaying->tracks);
    arena_release(&replaying->arena);
    replaying->node.name = NULL;
    return status;
}

static int start_node(struct replaying *replaying, const char *name)
{
    struct node *node = &replaying->node;

    *node = (struct node){.name = arena_text(&replaying->arena, name)};
    node_forget_figures(node);
    return replaying->replay->start_node(replaying->replay->context, node, &replaying->zero_unix_s);
}

static struct track *add_track(struct replaying *replaying, const struct layout_channel *channel,
                               const struct block_row *block)
{
    const struct replay *replay = replaying->replay;
    struct arena *arena = &replaying->arena;
    struct track *track = arena_alloc(arena, 1, sizeof(*track));
    const char *key = arena_text(arena, channel->key);

    if (!track)
        return NULL;
    track->series = channel->series;
    track->series.name = arena_text(arena, channel->series.name);
    track->series.device = arena_text(arena, channel->series.device);
    track->series.unit = arena_text(arena, channel->series.unit);
    track->series.node = &replaying->node;
    track->origin_unix_us = block->origin_unix_us;
    track->last_s = -INFINITY;
    series_cursor_start(&track->cursor, &track->series);
    HASH_ADD_KEYPTR(hh, replaying->tracks, key, strlen(key), track);
    return HASH_ADDED(track) && !arena->failed &&
                   replay->start_track(replay->context, track, !block->origin_unix_us) == 0
               ? track
               : NULL;
}

static void follow_origin(struct track *track, const struct layout_channel *channel,
                          const struct block_row *block)
{
    size_t dropped = track->cursor.dropped;

    track->series.factor = channel->series.factor;
    track->series.step_s = channel->series.step_s;
    if (track->origin_unix_us == block->origin_unix_us &&
        track->series.kind == channel->series.kind)
        return;
    track->origin_unix_us = block->origin_unix_us;
    track->series.kind = channel->series.kind;
    series_cursor_start(&track->cursor, &track->series);
    track->cursor.dropped = dropped;
}

static int play_column(struct replaying *replaying, const struct layout_channel *channel,
                       const struct block_row *block, const int64_t *times_us,
                       const int64_t *values, size_t rows)
{
    double offset_s = (double)block->origin_unix_us / 1e6 - replaying->zero_unix_s;
    struct track *track;

    HASH_FIND_STR(replaying->tracks, channel->key, track);
    if (!track && !(track = add_track(replaying, channel, block)))
        return -1;
    /* An agent and another monitor may both measure it, and would break up each other's spans. */
    if (!track->is_wanted || !track->origin_unix_us != !block->origin_unix_us)
        return 0;
    for (size_t i = 0; i < rows; i++) {
        bool is_missing = values[i] == BLOCK_MISSING;
        struct sample sample = {(double)times_us[i] / 1e6 + offset_s,
                                is_missing ? NAN : (double)values[i] * channel->quantum};
        if (sample.time_s <= track->last_s || (is_missing && !block->origin_unix_us))
            continue;
        follow_origin(track, channel, block);
        if (push(replaying->replay, track, sample) < 0)
            return -1;
    }
    return 0;
}

static int block_cb(const void *row, void *context, struct error *error)
{
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
    const struct block_row *block = row;
    struct replaying *replaying = context;
    struct block_reader reader;
    uint64_t index;

    if (!replaying->replay->takes(replaying->replay->context, block))
        return 0;
    if ((!replaying->node.name || strcmp(replaying->node.name, block->node) != 0) &&
        (end_node(replaying) < 0 || start_node(replaying, block->node) < 0))
        return error_no_memory(error);
    const struct layout *layout = layouts_find(replaying->centre, block->layout, error);
    if (!layout)
        return -1;

    bool is_sound = block->checksum == bytes_checksum((uint32_t)block->layout, block->data) &&
                    block_open(&replaying->centre->codec, block->data, &reader, times_us) == 0;
    int status = is_sound ? 1 : -1;
    while (status > 0 && (status = block_next_column(&reader, &index, values)) > 0)
        if (index < layout->channel_count && layout->channels[index].series.name &&
            play_column(replaying, &layout->channels[index], block, times_us, values, reader.rows) <
                0)
            return error_no_memory(error);
    return status < 0 ? error_set(error, "a stored block of %s is damaged", block->node) : 0;
}

int replay_blocks(struct centre *centre, const struct replay *replay, struct error *error)
{
    double from_s = replay->from_unix_s - BATCH_MAX_BLOCK_S, to_s = replay->to_unix_s;
    struct replaying replaying = {.centre = centre, .replay = replay};
    const struct db_query query = {
        &block_table,
        .where = {{"job", DB_EQUALS, .text = replay->job},
                  {"node", DB_ANY_OF, .texts = replay->nodes, .text_count = replay->node_count},
                  {"first_unix_us", DB_AT_LEAST, .integer = llround(fmax(from_s, 0) * 1e6)},
                  {"first_unix_us", DB_BELOW, .integer = llround(fmin(to_s, 1e10) * 1e6)},
                  {"last_unix_us", DB_AT_LEAST,
                   .integer = llround(fmax(replay->from_unix_s, 0) * 1e6)}},
        .order = "node,first_unix_us",
    };
    int status =
        replay->node_count ? db_select(centre->db, &query, block_cb, &replaying, error) : 0;

    return end_node(&replaying) < 0 && status == 0 ? error_no_memory(error) : status;
}
