/* The codecs by themselves, and the parsers of text in src/base. The first byte picks one. */
#include <math.h>
#include <string.h>
#include <yajl/yajl_tree.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "fuzz/fuzz.h"
#include "fuzz/stored.h"
#include "server/access.h"
#include "store/io_codec.h"
#include "store/mpi/trace_codec.h"
#include "store/sketch.h"
#include "wire/batch.h"
#include "wire/frame.h"
#include "wire/pack.h"

static struct block_codec codec;
static struct error error;

/* A stream and memory must agree on each frame, and on where they end. */
static void try_frames(struct bytes in)
{
    FILE *stream = in.length ? fmemopen((void *)in.data, in.length, "r") : NULL;
    struct buffer storage = {0};
    struct frame taken, read;

    batch_unpacked_bytes(in);
    for (enum frame_result result = FRAME_READ; stream && result == FRAME_READ;) {
        result = frame_take(&in, &taken);
        require(frame_read(stream, &storage, &read, &error) == result);
        require(result != FRAME_READ ||
                (read.type == taken.type && read.payload.length == taken.payload.length));
    }
    frame_is_cut_short(in);
    if (stream)
        fclose(stream);
    buffer_release(&storage);
}

/* Whatever is read from a block must survive being written again. */
static void try_samples(struct bytes in)
{
    static int64_t times_us[2][BLOCK_MAX_ROWS], values[2][BLOCK_MAX_ROWS];
    struct block_reader reader;
    struct buffer again = {0};
    uint64_t channels[2];

    if (block_open(&codec, in, &reader, times_us[0]) < 0 ||
        block_next_column(&reader, &channels[0], values[0]) <= 0)
        return;

    size_t rows = reader.rows;
    block_begin(&codec, times_us[0], rows);
    block_add_column(&codec, channels[0], values[0]);
    block_end(&codec, &again);
    require(block_open(&codec, bytes_of(&again), &reader, times_us[1]) == 0 &&
            block_next_column(&reader, &channels[1], values[1]) == 1);
    require(reader.rows == rows && channels[0] == channels[1] &&
            memcmp(times_us[0], times_us[1], rows * sizeof(int64_t)) == 0 &&
            memcmp(values[0], values[1], rows * sizeof(int64_t)) == 0);
    buffer_release(&again);
}

static void try_events(struct bytes in)
{
    static struct events events;
    struct io_operation operation;

    events.head = events_take_head(&in);
    if (events_read_body(&events, &codec, in) == 0)
        for (size_t row = 0; row < (size_t)events.head.count; row++)
            if (io_codec_read_operation(&events, row, &operation))
                require(strlen(operation.path) < events.names.length);
    events_release(&events);
}

static void try_trace(struct bytes in)
{
    static struct trace_block block;
    int32_t indices[] = {2, MPI_NONE, 0, 1};
    const struct index_list list = {indices, ARRAY_LENGTH(indices)};

    if (trace_decode(&codec, in, &(struct trace_maps){list, list, list, list, 0}, &block) < 0)
        return;
    for (size_t i = 0; i < block.count; i++)
        require(block.events[i].start_ns <= block.events[i].end_ns &&
                (!i || block.events[i - 1].start_ns <= block.events[i].start_ns));
}

static void try_sketch(struct bytes entries)
{
    struct buffer sketch = {0};

    pack_bytes(entries, &sketch);
    stored_use(sketch_read(bytes_of(&sketch), &error), entries.length);
    buffer_release(&sketch);
}

static void try_tokens(struct bytes in)
{
    const struct access_options options = {.token_file = fuzz_file("tokens", in.data, in.length)};
    struct access *access = access_create(&options, &error);

    require(!access || access_identify_token(access, "").role == ROLE_NONE);
    access_destroy(access);
}

static void try_quantities(struct bytes in)
{
    char *text = fuzz_text(in.data, in.length);
    double value;

    if (units_parse_duration(text, &value) == 0)
        require(value >= 0 && isfinite(value) && *units_duration(value).text);
    if (units_parse_bytes(text, &value) == 0)
        require(value >= 0 && isfinite(value) && *units_bytes(value).text);
    free(text);
}

/* Any bytes must give valid JSON that cannot end a script, and a line with no control character. */
static void try_text(struct bytes in)
{
    char *text = fuzz_text(in.data, in.length), *written = NULL;
    FILE *out = open_memstream(&written, &(size_t){0});
    struct json json;

    json_start(&json, out, JSON_IN_HTML);
    json_text(&json, NULL, text);
    require(json_finish(&json, &error) == 0 && fclose(out) == 0 && !strchr(written, '<'));

    yajl_val parsed = yajl_tree_parse(written, NULL, 0);
    require(YAJL_IS_STRING(parsed));
    text_make_printable(text);
    for (const char *at = text; *at; at += text_character_bytes(at))
        require(text_character_bytes(at) && (unsigned char)*at >= ' ' && *at != 0x7f);
    yajl_tree_free(parsed);
    free(written);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const parsers[])(struct bytes) = {
        try_frames, try_samples, try_events,     try_trace,
        try_sketch, try_tokens,  try_quantities, try_text,
    };

    if (size)
        parsers[data[0] % ARRAY_LENGTH(parsers)]((struct bytes){data + 1, size - 1, false});
    return 0;
}
