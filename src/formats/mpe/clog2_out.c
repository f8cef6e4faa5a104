#include "formats/mpe/clog2_out.h"

#include <inttypes.h>

void clog2_draft_bytes(struct clog2_draft *draft, const void *bytes, size_t count)
{
    memcpy(draft->bytes + draft->length, bytes, count);
    draft->length += count;
}

void clog2_draft_int(struct clog2_draft *draft, int32_t value)
{
    uint32_t bits = htobe32((uint32_t)value);

    clog2_draft_bytes(draft, &bits, sizeof(bits));
}

void clog2_draft_start(struct clog2_draft *draft, enum clog2_type type, double time_s,
                       struct clog2_line line, int32_t thread)
{
    uint64_t bits;

    *draft = (struct clog2_draft){0};
    memcpy(&bits, &time_s, sizeof(bits));
    bits = htobe64(bits);
    clog2_draft_bytes(draft, &bits, sizeof(bits));
    clog2_draft_int(draft, line.communicator);
    clog2_draft_int(draft, line.rank);
    clog2_draft_int(draft, thread);
    clog2_draft_int(draft, (int32_t)type);
}

void clog2_draft_text(struct clog2_draft *draft, const char *text, size_t field_bytes)
{
    size_t length = text ? strnlen(text, field_bytes - 1) : 0;

    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    if (length)
        memcpy(draft->bytes + draft->length, text, length);
    draft->length += field_bytes;
}

size_t clog2_record_bytes(const char *record)
{
    return CLOG2_HEADER_BYTES + (size_t)clog2_body_bytes[(uint8_t)record[CLOG2_HEADER_BYTES - 1]];
}

static double record_time_s(const char *record)
{
    return fields_double(&(struct fields){.at = record, .end = record + CLOG2_HEADER_BYTES});
}

void clog2_out_preamble(FILE *stream, const struct clog2_totals *totals)
{
    static const uint64_t unit = 1 << 30;
    uint64_t table_offset = CLOG2_PREAMBLE_BYTES + totals->block_bytes;
    char text[CLOG2_PREAMBLE_BYTES] = {0};

    /* A bar stands for a NUL. */
    snprintf(text, sizeof(text),
             CLOG2_VERSION "|is_big_endian=|TRUE |is_finalzed=|TRUE |block_size=|%d|"
                           "num_buffered_blocks=|128|max_comm_world_size=|%zu|"
                           "max_thread_count=|%zu|known_eventID_start=|0|user_eventID_start=|%d|"
                           "known_solo_eventID_start=|-10|user_solo_eventID_start=|%d|"
                           "known_stateID_count=|%d|user_stateID_count=|%zu|"
                           "known_solo_eventID_count=|0|user_solo_eventID_count=|%zu|"
                           "commtable_fptr=|%" PRIu64 "|%" PRIu64 "|%" PRIu64,
             CLOG2_OUT_BLOCK_BYTES, totals->ranks, totals->threads, CLOG2_FIRST_USER_ID,
             totals->first_instant_id, CLOG2_FIRST_USER_STATE, totals->states, totals->instants,
             table_offset / unit, unit, table_offset % unit);
    for (size_t i = 0; i < sizeof(text); i++)
        fputc(text[i] == '|' ? 0 : text[i], stream);
}

static void put(struct clog2_out *out, const char *bytes, size_t count)
{
    if (out->stream)
        fwrite_unlocked(bytes, 1, count, out->stream);
    out->bytes += count;
}

static void close_block(struct clog2_out *out, enum clog2_type type, double time_s)
{
    struct clog2_draft draft;

    clog2_draft_start(&draft, type, time_s, (struct clog2_line){0}, 0);
    put(out, draft.bytes, draft.length);
    while (out->bytes % CLOG2_OUT_BLOCK_BYTES)
        put(out, "", 1);
}

void clog2_out_record(struct clog2_out *out, const char *record)
{
    size_t bytes = clog2_record_bytes(record);

    if (out->bytes % CLOG2_OUT_BLOCK_BYTES + bytes + CLOG2_HEADER_BYTES > CLOG2_OUT_BLOCK_BYTES)
        close_block(out, CLOG2_END_OF_BLOCK, record_time_s(record));
    put(out, record, bytes);
}

void clog2_out_end(struct clog2_out *out)
{
    close_block(out, CLOG2_END_OF_LOG, 1e8);
}
