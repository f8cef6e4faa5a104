#include "store/seal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/database.h"

static void put_number(struct buffer *out, double number)
{
    uint64_t bits;

    memcpy(&bits, &number, sizeof(bits));
    bytes_put_varint(out, bits);
}

static double take_number(struct bytes *in)
{
    uint64_t bits = bytes_take_varint(in);
    double number;

    memcpy(&number, &bits, sizeof(number));
    return number;
}

static void put_block(struct buffer *out, const struct sealed_block *block)
{
    bytes_put_varint(out, block->channel);
    bytes_put_varint(out, block->rows);
    bytes_put_signed(out, block->first_us);
    bytes_put_signed(out, block->last_us);
    bytes_put_signed(out, block->first_value);
    bytes_put_varint(out, block->totals.samples);
    bytes_put_varint(out, block->totals.dropped);
    put_number(out, block->totals.integral);
    put_number(out, block->totals.covered_s);
    put_number(out, block->totals.lowest);
    put_number(out, block->totals.highest);
    put_number(out, block->previous.time_s);
    put_number(out, block->previous.value);
    bytes_put_counted(out, block->data);
}

bool seal_take_block(struct bytes *in, struct sealed_block *block)
{
    block->channel = bytes_take_varint(in);
    block->rows = bytes_take_varint(in);
    block->first_us = bytes_take_signed(in);
    block->last_us = bytes_take_signed(in);
    block->first_value = bytes_take_signed(in);
    block->totals.samples = bytes_take_varint(in);
    block->totals.dropped = bytes_take_varint(in);
    block->totals.integral = take_number(in);
    block->totals.covered_s = take_number(in);
    block->totals.lowest = take_number(in);
    block->totals.highest = take_number(in);
    block->previous.time_s = take_number(in);
    block->previous.value = take_number(in);
    block->data = bytes_take_counted(in);
    return !in->failed && block->channel < BLOCK_MAX_COLUMNS && block->rows >= 1 &&
           block->rows <= BLOCK_MAX_ROWS;
}

int sealer_add_channel(struct sealer *sealer, const struct series *series, double quantum)
{
    struct sealer_channel *channel = ARRAY_APPEND(sealer->channels, sealer->channel_count);

    if (!channel)
        return -1;
    channel->series = (struct series){.metric = metric_find(series->name),
                                      .node = &sealer->node,
                                      .kind = series->kind,
                                      .factor = series->factor,
                                      .step_s = series->step_s};
    channel->quantum = quantum;
    channel->previous = (struct sample){NAN, NAN};
    return 0;
}

void sealer_seal(struct sealer *sealer, struct block_codec *codec, struct buffer *out)
{
    struct series_cursor cursor;
    struct buffer data = {0};
    size_t rows = sealer->rows;

    for (size_t i = 0; i < sealer->channel_count; i++) {
        struct sealer_channel *channel = &sealer->channels[i];
        struct sealed_block block = {.channel = i,
                                     .rows = rows,
                                     .first_us = sealer->times_us[0],
                                     .last_us = sealer->times_us[rows - 1],
                                     .first_value = channel->values[0],
                                     .totals = {.lowest = INFINITY, .highest = -INFINITY}};

        series_cursor_start(&cursor, &channel->series);
        series_cursor_resume(&cursor, channel->previous);
        database_fill_block(&cursor.block, sealer->times_us, channel->values, rows,
                            channel->quantum);
        series_cursor_add_up(&cursor, &block.totals);
        block.totals.dropped = cursor.dropped;
        block.previous = channel->previous = cursor.previous;

        buffer_clear(&data);
        block_begin(codec, sealer->times_us, rows);
        block_add_column(codec, 0, channel->values);
        block_end(codec, &data);
        block.data = bytes_of(&data);
        put_block(out, &block);
    }
    buffer_release(&data);
    sealer->rows = 0;
}

void sealer_release(struct sealer *sealer)
{
    free(sealer->channels);
}
