#include "formats/darshan/builder.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    BATCH_BYTES = 256 * 1024,
    TEXT_BYTES = DARSHAN_JOB_BYTES - sizeof(struct darshan_job) - DARSHAN_METADATA_BYTES - 1,
    MAX_COMMAND_BYTES = 2048, /* so that some mounts fit */
};

/* Each batch becomes a zlib stream of its own, as the records of each rank do in Darshan's logs. */
struct sink {
    struct buffer batch, stored;
    uint32_t version;
};

struct darshan_builder {
    struct sink job, names, modules[DARSHAN_SLOTS];
    uint64_t partial;
};

struct header {
    char version[8];
    int64_t magic;
    uint8_t compression, padding[7];
    uint64_t partial;
    struct darshan_extent names, modules[DARSHAN_SLOTS];
    uint32_t versions[DARSHAN_SLOTS];
};
_Static_assert(sizeof(struct header) == DARSHAN_HEADER_BYTES, "the header has no padding");

struct darshan_builder *darshan_builder_create(void)
{
    return calloc(1, sizeof(struct darshan_builder));
}

static void sink_release(struct sink *sink)
{
    buffer_release(&sink->batch);
    buffer_release(&sink->stored);
}

void darshan_builder_destroy(struct darshan_builder *builder)
{
    if (!builder)
        return;
    sink_release(&builder->job);
    sink_release(&builder->names);
    for (size_t i = 0; i < DARSHAN_SLOTS; i++)
        sink_release(&builder->modules[i]);
    free(builder);
}

static void sink_flush(struct sink *sink)
{
    uLongf bytes = compressBound(sink->batch.length);
    char *room = sink->batch.length ? buffer_reserve(&sink->stored, bytes) : NULL;

    sink->stored.failed |= sink->batch.failed;
    if (room && compress2((Bytef *)room, &bytes, (const Bytef *)sink->batch.data,
                          sink->batch.length, Z_BEST_SPEED) != Z_OK)
        sink->stored.failed = true;
    else if (room)
        sink->stored.length += bytes;
    buffer_clear(&sink->batch);
}

static void put(struct sink *sink, const void *data, size_t bytes)
{
    if (bytes)
        buffer_append(&sink->batch, data, bytes);
    if (sink->batch.length >= BATCH_BYTES)
        sink_flush(sink);
}

static void put_words(struct sink *sink, const void *words, size_t count)
{
    put(sink, words, count * sizeof(int64_t));
}

static void put_integer(struct sink *sink, int64_t value)
{
    put_words(sink, &value, 1);
}

void darshan_builder_name(struct darshan_builder *builder, uint64_t id, const char *name)
{
    put_words(&builder->names, &id, 1);
    put(&builder->names, name, strlen(name) + 1);
}

static void put_stripes(struct sink *sink, const struct darshan_record *record)
{
    put_integer(sink, (int64_t)record->stripes.component_count);
    put_integer(sink, (int64_t)record->stripes.target_count);
    put(sink, record->stripes.components,
        record->stripes.component_count * sizeof(struct darshan_component));
    put_words(sink, record->stripes.targets, record->stripes.target_count);
}

static void put_trace(struct sink *sink, const struct darshan_record *record)
{
    put_integer(sink, 0);
    put(sink, record->trace.host, DARSHAN_HOST_BYTES);
    put_integer(sink, record->trace.write_count);
    put_integer(sink, record->trace.read_count);
}

static void put_heat(struct sink *sink, const struct darshan_record *record)
{
    put_words(sink, &record->heat.bin_s, 1);
    put_words(sink, (int64_t[]){(int64_t)record->heat.bin_count, 0, 0}, 3);
    put_words(sink, record->heat.written_bytes, record->heat.bin_count);
    put_words(sink, record->heat.read_bytes, record->heat.bin_count);
}

void darshan_builder_record(struct darshan_builder *builder, enum darshan_module module,
                            const struct darshan_record *record)
{
    const struct darshan_module_layout *layout = &darshan_modules[module];
    struct sink *sink = &builder->modules[module];

    /* No release reads the newest traces, whose segments have threads. */
    sink->version = layout->newest_version - (layout->shape == DARSHAN_TRACE);
    put_words(sink, &record->id, 1);
    put_integer(sink, record->rank);
    if (layout->shape == DARSHAN_STRIPES) {
        put_stripes(sink, record);
    } else if (layout->shape == DARSHAN_TRACE) {
        put_trace(sink, record);
    } else if (layout->shape == DARSHAN_HEAT) {
        put_heat(sink, record);
    } else {
        put_words(sink, &record->file_id, layout->file_id_version > 0);
        put_words(sink, record->counters, layout->names->counter_count);
        put_words(sink, record->timers, layout->names->timer_count);
    }
}

void darshan_builder_segment(struct darshan_builder *builder, enum darshan_module module,
                             const struct darshan_segment *segment)
{
    put(&builder->modules[module], segment, offsetof(struct darshan_segment, thread));
}

void darshan_builder_verbatim(struct darshan_builder *builder, enum darshan_module module,
                              uint32_t version, const void *data, size_t bytes)
{
    builder->modules[module].version = version;
    put(&builder->modules[module], data, bytes);
}

void darshan_builder_partial(struct darshan_builder *builder, enum darshan_module module)
{
    builder->partial |= UINT64_C(1) << module;
}

static void put_job(struct sink *sink, const struct darshan_log *head)
{
    char text[TEXT_BYTES + 1];
    size_t length =
        MIN(strlen(head->command), head->mount_count ? MAX_COMMAND_BYTES : TEXT_BYTES - 1);

    for (size_t i = 0; i < length; i++)
        text[i] = (char)(head->command[i] == '\n' ? ' ' : head->command[i]);
    size_t command_length = length;
    for (size_t i = 0; i < head->mount_count; i++) {
        const struct io_mount *mount = &head->mounts[i];
        size_t room = sizeof(text) - length;
        size_t bytes = (size_t)snprintf(text + length, room, "\n%s\t%s", mount->type, mount->path);
        length += bytes < room && !strchr(mount->path, '\n') ? bytes : 0;
    }
    /* Darshan's reader shows the command only if a mount follows it. */
    if (length == command_length)
        length = (size_t)(stpcpy(text + MIN(length, TEXT_BYTES - 16), "\nUNKNOWN\tUNKNOWN") - text);
    put(sink, &head->job, sizeof(head->job));
    put(sink, head->metadata, DARSHAN_METADATA_BYTES);
    put(sink, text, length);
    put(sink, "", 1);
}

static struct darshan_extent append_region(struct buffer *log, struct sink *sink)
{
    struct darshan_extent extent = {.offset = log->length};

    sink_flush(sink);
    extent.bytes = sink->stored.length;
    buffer_append(log, buffer_text(&sink->stored), extent.bytes);
    log->failed |= sink->stored.failed;
    sink_release(sink);
    return extent;
}

int darshan_builder_finish(struct darshan_builder *builder, const struct darshan_log *head,
                           struct buffer *log, struct error *error)
{
    struct header header = {.version = "3.41", .magic = DARSHAN_MAGIC, .partial = builder->partial};

    buffer_repeat(log, '\0', sizeof(header));
    put_job(&builder->job, head);
    append_region(log, &builder->job);
    header.names = append_region(log, &builder->names);
    for (size_t i = 0; i < DARSHAN_SLOTS; i++)
        if ((header.versions[i] = builder->modules[i].version))
            header.modules[i] = append_region(log, &builder->modules[i]);
    if (log->failed)
        return error_no_memory(error);
    memcpy(log->data, &header, sizeof(header));
    return 0;
}
