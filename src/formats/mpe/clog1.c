/* CLOG, the format of MPE 1: big-endian blocks of records, with no preamble. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "formats/bounds.h"
#include "formats/format.h"
#include "formats/mpe/event_ids.h"
#include "formats/mpe/names.h"
#include "formats/tracing/bytes.h"

enum {
    HEADER_BYTES = 24,
    BLOCK_BYTES = 65536,
    OLD_BLOCK_BYTES = 1024, /* up to MPICH 1.1.2 */
    TEXT_BYTES = 16,
    FIRST_USER_ID = 500,
    COMMUNICATOR_INIT = 101,
};

enum type {
    END_OF_LOG = -2,
    END_OF_BLOCK = -1,
    RAW_EVENT = 1,
    MESSAGE,
    COLLECTIVE,
    COMMUNICATOR,
    INSTANT,
    STATE,
    SOURCE_LINE,
    TIME_SHIFT,
    TYPE_COUNT
};

static const uint8_t body_bytes[TYPE_COUNT] = {
    [RAW_EVENT] = 32, [MESSAGE] = 24, [COLLECTIVE] = 24,  [COMMUNICATOR] = 16,
    [INSTANT] = 24,   [STATE] = 56,   [SOURCE_LINE] = 48, [TIME_SHIFT] = 8,
};

struct record {
    double time_s;
    int32_t type, rank;
    struct fields body;
};

struct reader {
    struct trace_builder builder;
    struct event_ids ids;
    struct scratch bytes;
    size_t block_bytes;
    int32_t ranks, world;
    bool has_other_communicators, is_cut;
    char block[BLOCK_BYTES];
};

/* False for what is no record. A cut shows as an overrun. */
static bool take_record(struct fields *rest, struct record *record)
{
    record->time_s = fields_double(rest);
    record->type = fields_int32(rest);
    int32_t words = fields_int32(rest);
    record->rank = fields_int32(rest);
    fields_int32(rest);
    if (rest->overrun || record->type == END_OF_LOG || record->type == END_OF_BLOCK)
        return true;
    if (record->type < RAW_EVENT || record->type >= TYPE_COUNT ||
        words != (HEADER_BYTES + body_bytes[record->type]) / 8 || record->rank < 0 ||
        record->rank >= MAX_TRACE_THREADS)
        return false;
    const char *body = fields_take(rest, body_bytes[record->type]);
    record->body = (struct fields){.at = body, .end = rest->at};
    return true;
}

/* There is no magic number, but each type of record has its own length. */
static bool recognises(const char *start, size_t length)
{
    struct fields rest = {.at = start, .end = start + length};
    struct record record;

    return take_record(&rest, &record) && !rest.overrun && record.type > 0 &&
           take_record(&rest, &record) && !rest.overrun;
}

static void take_definition(struct reader *reader, struct record *record)
{
    struct fields *body = &record->body;
    struct id_definition definition;

    reader->ranks = MAX(reader->ranks, record->rank + 1);
    builder_process(&reader->builder, record->rank);
    if (record->type == COMMUNICATOR)
        reader->has_other_communicators |= fields_int32(body) != COMMUNICATOR_INIT;
    if (record->type != STATE && record->type != INSTANT)
        return;
    memset(&definition, 0, sizeof(definition));
    definition.is_instant = record->type == INSTANT;
    definition.start_id = fields_int32(body);
    if (!definition.is_instant) {
        definition.start_id = fields_int32(body);
        definition.end_id = fields_int32(body);
    }
    fields_int32(body);
    if (!definition.is_instant)
        fields_text(body, definition.colour, MPE_COLOUR_BYTES);
    fields_text(body, definition.name, TEXT_BYTES);

    struct call_name call = mpe_call_of_capitals(definition.name);
    if (call.text[0] && !definition.is_instant && definition.start_id < FIRST_USER_ID) {
        memcpy(definition.name, call.text, sizeof(call.text));
        definition.is_built_in = true;
    }
    event_ids_define(&reader->ids, &definition);
}

static void take_event(struct reader *reader, struct record *record)
{
    struct trace_event message = {.communicator = reader->world};
    char text[TRACE_PAYLOAD_BYTES] = {0}, *end;
    struct fields *body = &record->body;
    int32_t id = fields_int32(body);

    if (record->type == MESSAGE) {
        message.tag = fields_int32(body);
        message.peer = fields_int32(body);
        fields_int32(body);
        message.bytes = (uint32_t)fields_int32(body);
    } else if (record->type == RAW_EVENT) {
        message.peer = fields_int32(body);
        fields_uint64(body);
        fields_text(body, text, TEXT_BYTES);
        message.tag = (int32_t)strtol(text, &end, 10);
        message.bytes = (uint32_t)strtol(end, NULL, 10);
    } else {
        return;
    }
    struct lane *lane = builder_lane(&reader->builder, record->rank, 0);
    int64_t time_ns = builder_time(&reader->builder, record->time_s);
    message.kind = id == MPE_SEND ? TRACE_SEND : TRACE_RECEIVE;
    if (id != MPE_SEND && id != MPE_RECEIVE && record->type == RAW_EVENT)
        event_ids_log(&reader->ids, lane, time_ns, id, text,
                      reader->has_other_communicators ? MPI_NONE : reader->world);
    else if ((id == MPE_SEND || id == MPE_RECEIVE) && message.peer >= 0)
        lane_detail(lane, time_ns, message);
}

static int walk(struct reader *reader, void (*handle)(struct reader *, struct record *))
{
    struct error *error = reader->builder.error;
    uint64_t size = scratch_length(&reader->bytes);
    struct record record;

    reader->is_cut = true;
    for (uint64_t offset = 0; offset < size; offset += reader->block_bytes) {
        size_t length = MIN(size - offset, reader->block_bytes);
        struct fields rest = {.at = reader->block, .end = reader->block + length};
        if (scratch_read(&reader->bytes, offset, reader->block, length, error) < 0)
            return -1;
        do {
            if (!take_record(&rest, &record) || (rest.overrun && length == reader->block_bytes))
                return error_set(error, "the CLOG file is damaged before byte %" PRIu64,
                                 offset + (uint64_t)(rest.at - reader->block));
            if (rest.overrun || record.type == END_OF_LOG) {
                reader->is_cut = rest.overrun;
                return 0;
            }
            if (record.type != END_OF_BLOCK)
                handle(reader, &record);
            if (reader->builder.failed)
                return -1;
        } while (record.type != END_OF_BLOCK);
        /* A block is full to within one record, which tells the size. */
        if (!offset && rest.at <= reader->block + OLD_BLOCK_BYTES)
            reader->block_bytes = OLD_BLOCK_BYTES;
    }
    return 0;
}

static int read_passes(struct reader *reader)
{
    struct job *job = reader->builder.job;

    if (walk(reader, take_definition) < 0)
        return -1;
    if (reader->is_cut) {
        builder_cut(&reader->builder);
        job_warn(job, "The trace is cut short; only what precedes the cut was read.");
    }
    if (reader->has_other_communicators)
        job_warn(job, "CLOG does not say which communicator a call was on, so collectives were not "
                      "matched, and peers were taken to be world ranks.");
    reader->world = builder_world(&reader->builder, (size_t)reader->ranks);
    event_ids_settle(&reader->ids);
    return walk(reader, take_event);
}

static int clog1_read(struct source *source, struct job *job, struct error *error)
{
    struct reader *reader = calloc(1, sizeof(*reader));

    if (!reader)
        return error_no_memory(error);
    builder_start(&reader->builder, job, error);
    reader->ids = (struct event_ids){.builder = &reader->builder, .first_user_id = FIRST_USER_ID};
    reader->block_bytes = BLOCK_BYTES;
    int status = bytes_open(&reader->bytes, source, error) < 0 ? -1 : read_passes(reader);
    event_ids_finish(&reader->ids);
    scratch_release(&reader->bytes);
    status = builder_finish(&reader->builder, status);
    free(reader);
    return status;
}

const struct format clog1_format = {
    .name = "clog",
    .recognises = recognises,
    .read = clog1_read,
};
