#include "wire/block.h"

#include <math.h>
#include <zstd.h>

enum packing {
    PACKING_NONE,
    PACKING_ZSTD,
};

/* The bits of a column's form. */
enum {
    FORM_HAS_GAPS = 1,
    FORM_SECOND_ORDER = 2,
    FORM_ALL = FORM_HAS_GAPS | FORM_SECOND_ORDER,
};

enum {
    /* Its channel, form and divisor, the bitmap, and the values. */
    MAX_COLUMN_BYTES = (3 + BLOCK_MAX_ROWS) * VARINT_MAX_BYTES + BLOCK_MAX_ROWS / 8,
    MAX_BODY_BYTES = (1 + BLOCK_MAX_COLUMNS) * MAX_COLUMN_BYTES,
    /* Below this, zstd's own framing takes most of what it saves. */
    MIN_PACKED_BYTES = 256,
    /* Differences hold few repeats; the gain is in entropy coding, which every level does. */
    ZSTD_LEVEL = 1,
};

int64_t block_quantize(double value, double quantum)
{
    double quanta = value / quantum;

    return fabs(quanta) < 0x1p62 ? llround(quanta) : BLOCK_MISSING;
}

void block_codec_release(struct block_codec *codec)
{
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    buffer_release(&codec->body);
    *codec = (struct block_codec){0};
}

/* Clock ticks and pages often arrive in a finer unit than they move in. */
static int64_t common_divisor(const int64_t *steps, size_t count)
{
    uint64_t divisor = 0;

    for (size_t i = 0; i < count && divisor != 1; i++) {
        uint64_t other = steps[i] < 0 ? -(uint64_t)steps[i] : (uint64_t)steps[i];
        while (divisor) {
            uint64_t rest = other % divisor;
            other = divisor;
            divisor = rest;
        }
        divisor = other;
    }
    return divisor && divisor <= INT64_MAX ? (int64_t)divisor : 1;
}

/* Times and busy counters rise evenly, so that the changes of their steps are the smaller. */
static bool prefers_second_order(const int64_t *steps, size_t count)
{
    int saved_bits = 0;

    for (size_t i = 1; i < count; i++) {
        uint64_t step = (uint64_t)steps[i], change = step - (uint64_t)steps[i - 1];
        saved_bits += __builtin_clzll(zigzag(change) | 1) - __builtin_clzll(zigzag(step) | 1);
    }
    return saved_bits > 0;
}

static uint8_t *write_bitmap(uint8_t *out, const int64_t *values, size_t rows)
{
    for (size_t first = 0; first < rows; first += 8) {
        unsigned bits = 0;
        for (size_t i = first; i < rows && i < first + 8; i++)
            bits |= (unsigned)(values[i] != BLOCK_MISSING) << (i - first);
        *out++ = (uint8_t)bits;
    }
    return out;
}

static void put_column(struct buffer *out, const int64_t *values, size_t rows)
{
    int64_t differences[BLOCK_MAX_ROWS], *steps = differences + 1;
    uint8_t encoded[MAX_COLUMN_BYTES], *end = encoded;
    uint64_t previous = 0;
    size_t present = 0;

    for (size_t i = 0; i < rows; i++) {
        if (values[i] != BLOCK_MISSING) {
            differences[present++] = (int64_t)((uint64_t)values[i] - previous);
            previous = (uint64_t)values[i];
        }
    }
    size_t step_count = present ? present - 1 : 0;
    int64_t divisor = common_divisor(steps, step_count);
    for (size_t i = 0; divisor > 1 && i < step_count; i++)
        steps[i] /= divisor;
    bool second_order = prefers_second_order(steps, step_count);

    *end++ =
        (uint8_t)((present < rows ? FORM_HAS_GAPS : 0) | (second_order ? FORM_SECOND_ORDER : 0));
    if (present < rows)
        end = write_bitmap(end, values, rows);
    if (present)
        end = varint_write(end, zigzag((uint64_t)differences[0]));
    if (step_count)
        end = varint_write(end, (uint64_t)divisor);
    for (size_t i = 0; i < step_count; i++) {
        uint64_t expected = second_order && i ? (uint64_t)steps[i - 1] : 0;
        end = varint_write(end, zigzag((uint64_t)steps[i] - expected));
    }
    buffer_append(out, encoded, (size_t)(end - encoded));
}

void block_begin(struct block_codec *codec, const int64_t *times_us, size_t rows)
{
    codec->rows = rows;
    buffer_clear(&codec->body);
    bytes_put_varint(&codec->body, rows);
    put_column(&codec->body, times_us, rows);
}

void block_add_column(struct block_codec *codec, uint64_t channel, const int64_t *values)
{
    bytes_put_varint(&codec->body, channel);
    put_column(&codec->body, values, codec->rows);
}

/* False if the body is better left as it is, or cannot be compressed. */
static bool put_packed(struct block_codec *codec, const struct bytes *body, struct buffer *out)
{
    if (body->length < MIN_PACKED_BYTES)
        return false;
    if (!codec->compressor)
        codec->compressor = ZSTD_createCCtx();
    char *room = buffer_reserve(out, body->length);
    if (!room || !codec->compressor)
        return false;
    size_t length = ZSTD_compressCCtx(codec->compressor, room + 1, body->length - 1, body->data,
                                      body->length, ZSTD_LEVEL);
    if (ZSTD_isError(length))
        return false;
    room[0] = PACKING_ZSTD;
    room[1 + length] = '\0';
    out->length += 1 + length;
    return true;
}

void block_pack(struct block_codec *codec, struct bytes body, struct buffer *out)
{
    out->failed |= body.failed || body.length > MAX_BODY_BYTES;
    if (!put_packed(codec, &body, out)) {
        bytes_put_varint(out, PACKING_NONE);
        buffer_append(out, body.data, body.length);
    }
}

void block_end(struct block_codec *codec, struct buffer *out)
{
    block_pack(codec, bytes_of(&codec->body), out);
}

static int take_column(struct bytes *source, size_t rows, int64_t *values)
{
    struct bytes in = *source; /* a copy can stay in registers */
    uint64_t form = bytes_take_varint(&in), value = 0, step = 0, divisor = 1;
    const uint8_t *bitmap = NULL;
    size_t present = 0;

    if (form > FORM_ALL)
        return -1;
    if (form & FORM_HAS_GAPS) {
        *source = in;
        bitmap = bytes_take(source, (rows + 7) / 8).data;
        in = *source;
    }
    for (size_t i = 0; i < rows; i++) {
        if (bitmap && !(bitmap[i / 8] >> i % 8 & 1)) {
            values[i] = BLOCK_MISSING;
            continue;
        }
        if (present == 1)
            divisor = bytes_take_varint(&in);
        uint64_t number = unzigzag(bytes_take_varint(&in));
        if (present++) {
            step = form & FORM_SECOND_ORDER ? step + number : number;
            number = value + step * divisor;
        }
        values[i] = (int64_t)(value = number);
    }
    *source = in;
    return in.failed ? -1 : 0;
}

static struct bytes unpack(struct block_codec *codec, struct bytes packed)
{
    /* zstd's codes for an unknown size and for an error are both above the limit. */
    unsigned long long length = ZSTD_getFrameContentSize(packed.data, packed.length);
    struct bytes failure = {.failed = true};

    if (length > MAX_BODY_BYTES)
        return failure;
    if (!codec->decompressor)
        codec->decompressor = ZSTD_createDCtx();
    buffer_clear(&codec->body);
    char *room = buffer_reserve(&codec->body, length);
    if (!room || !codec->decompressor ||
        ZSTD_decompressDCtx(codec->decompressor, room, length, packed.data, packed.length) !=
            length)
        return failure;
    return (struct bytes){(const uint8_t *)room, length, false};
}

struct bytes block_unpack(struct block_codec *codec, struct bytes packed)
{
    uint64_t packing = bytes_take_varint(&packed);

    if (packing > PACKING_ZSTD)
        return (struct bytes){.failed = true};
    return packing == PACKING_ZSTD ? unpack(codec, packed) : packed;
}

size_t block_unpacked_bytes(struct bytes packed)
{
    unsigned long long length = bytes_take_varint(&packed) == PACKING_ZSTD
                                    ? ZSTD_getFrameContentSize(packed.data, packed.length)
                                    : packed.length;

    return length <= MAX_BODY_BYTES ? (size_t)length : 0;
}

int block_open(struct block_codec *codec, struct bytes block, struct block_reader *reader,
               int64_t *times_us)
{
    reader->columns = block_unpack(codec, block);
    uint64_t rows = bytes_take_varint(&reader->columns);
    if (rows < 1 || rows > BLOCK_MAX_ROWS)
        return -1;
    reader->rows = rows;
    return take_column(&reader->columns, reader->rows, times_us);
}

int block_next_column(struct block_reader *reader, uint64_t *channel, int64_t *values)
{
    if (!reader->columns.length)
        return 0;
    *channel = bytes_take_varint(&reader->columns);
    return take_column(&reader->columns, reader->rows, values) < 0 ? -1 : 1;
}
