#include "formats/mpe/clog2_file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "formats/bounds.h"

enum {
    MIN_BLOCK_BYTES = 160, /* the longest record, and the one that closes the block */
    MAX_BLOCK_BYTES = 64 << 20,
};

const uint8_t clog2_body_bytes[CLOG2_TYPE_COUNT] = {
    [CLOG2_STATE] = 112,     [CLOG2_INSTANT] = 104,      [CLOG2_CONSTANT] = 40,
    [CLOG2_BARE_EVENT] = 8,  [CLOG2_PAYLOAD_EVENT] = 40, [CLOG2_MESSAGE] = 24,
    [CLOG2_COLLECTIVE] = 16, [CLOG2_COMMUNICATOR] = 48,  [CLOG2_SOURCE_LINE] = 48,
    [CLOG2_TIME_SHIFT] = 8,
};

/* The preamble is texts, of which each key is followed by its value. "" for a missing key. */
static const char *value_of(const char *texts, const char *key)
{
    for (const char *at = texts; at < texts + CLOG2_PREAMBLE_BYTES; at += strlen(at) + 1)
        if (strcmp(at, key) == 0)
            return at + strlen(at) + 1;
    return "";
}

static int parse_flag(const char *texts, const char *key, bool *flag, struct error *error)
{
    const char *value = value_of(texts, key);

    *flag = text_starts_with(value, "TRUE");
    if (!*flag && !text_starts_with(value, "FALSE"))
        return error_set(error, "the CLOG2 preamble is damaged at %s", key);
    return 0;
}

/* Gives the number, or -1. */
static long parse_number(const char *texts, const char *key, long lowest, long highest,
                         struct error *error)
{
    const char *value = value_of(texts, key);
    char *end;
    long number = strtol(value, &end, 10);

    if (*end || number < lowest || number > highest)
        return error_set(error, "the CLOG2 preamble has %s%.20s, and not %ld to %ld", key, value,
                         lowest, highest);
    return number;
}

int clog2_parse_preamble(const char *start, size_t length, struct clog2_preamble *preamble,
                         struct error *error)
{
    char texts[CLOG2_PREAMBLE_BYTES + 2] = {0};
    long block_bytes, ranks;
    bool big_endian;

    if (length < CLOG2_PREAMBLE_BYTES)
        return error_set(error, "the CLOG2 file is cut short in its preamble");
    memcpy(texts, start, CLOG2_PREAMBLE_BYTES);
    if (strcmp(texts, CLOG2_VERSION) != 0)
        return error_set(error, "the file is of version %.10s, and Sonde reads " CLOG2_VERSION,
                         texts);
    if (parse_flag(texts, "is_big_endian=", &big_endian, error) < 0 ||
        parse_flag(texts, "is_finalzed=", &preamble->merged, error) < 0 ||
        (block_bytes =
             parse_number(texts, "block_size=", MIN_BLOCK_BYTES, MAX_BLOCK_BYTES, error)) < 0 ||
        (ranks = parse_number(texts, "max_comm_world_size=", 1, MAX_TRACE_THREADS, error)) < 0)
        return -1;
    preamble->little_endian = !big_endian;
    preamble->block_bytes = (size_t)block_bytes;
    preamble->ranks = (int32_t)ranks;
    return 0;
}

int clog2_open(struct clog2_file *file, const struct scratch *bytes, struct error *error)
{
    char start[CLOG2_PREAMBLE_BYTES];
    size_t length = MIN(scratch_length(bytes), sizeof(start));

    *file = (struct clog2_file){.bytes = bytes, .next_block_offset = CLOG2_PREAMBLE_BYTES};
    if (scratch_read(bytes, 0, start, length, error) < 0 ||
        clog2_parse_preamble(start, length, &file->preamble, error) < 0)
        return -1;
    file->block = malloc(file->preamble.block_bytes);
    return file->block ? 0 : error_no_memory(error);
}

static int load_block(struct clog2_file *file, struct error *error)
{
    uint64_t offset = MIN(file->next_block_offset, scratch_length(file->bytes));
    size_t length = MIN(scratch_length(file->bytes) - offset, file->preamble.block_bytes);

    file->rest = (struct fields){file->block, file->block + length,
                                 .little_endian = file->preamble.little_endian};
    file->next_block_offset += file->preamble.block_bytes;
    return scratch_read(file->bytes, offset, file->block, length, error);
}

static int fail_at(const struct clog2_file *file, const char *at, const char *problem,
                   struct error *error)
{
    uint64_t block_offset = file->next_block_offset - file->preamble.block_bytes;

    return error_set(error, "the CLOG2 file is damaged: the record at byte %" PRIu64 " %s",
                     block_offset + (uint64_t)(at - file->block), problem);
}

static bool is_all_zero(const char *bytes, size_t count)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, count - 1) == 0;
}

int clog2_next(struct clog2_file *file, struct clog2_record *record, struct error *error)
{
    struct fields *rest = &file->rest;
    const char *start;
    uint32_t type;

    do {
        if (!rest->at && load_block(file, error) < 0)
            return -1;
        start = rest->at;
        record->time_s = fields_double(rest);
        record->communicator = fields_int32(rest);
        record->rank = fields_int32(rest);
        record->thread = fields_int32(rest);
        type = (uint32_t)fields_int32(rest);
        if (type == CLOG2_END_OF_BLOCK)
            rest->at = NULL;
    } while (type == CLOG2_END_OF_BLOCK);
    if (type >= CLOG2_TYPE_COUNT)
        return fail_at(file, start, "is of no known type", error);
    const char *body = fields_take(rest, clog2_body_bytes[type]);
    if (rest->overrun && file->next_block_offset <= scratch_length(file->bytes))
        return fail_at(file, start, "runs past its block", error);
    /* Zeros read as an end record, but are what a crash leaves in blocks that it never wrote. */
    if (rest->overrun || type == CLOG2_END_OF_LOG) {
        file->is_cut = rest->overrun || is_all_zero(start, CLOG2_HEADER_BYTES);
        if (!file->is_cut && file->preamble.merged && record->time_s < 1e8)
            return fail_at(file, start, "is a false end", error);
        return 0;
    }
    record->type = (enum clog2_type)type;
    record->body = (struct fields){body, rest->at, .little_endian = rest->little_endian};
    if (type == CLOG2_TIME_SHIFT && !file->preamble.merged)
        file->shift_s = fields_double(&record->body);
    record->time_s += file->shift_s;
    return 1;
}

void clog2_close(struct clog2_file *file)
{
    free(file->block);
}
