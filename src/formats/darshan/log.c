#include "formats/darshan/log.h"

#include <byteswap.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/hash.h"
#include "formats/bounds.h"
#include "formats/darshan/region.h"
#include "formats/source.h"

enum {
    MAGIC_OFFSET = 8,
    COMPRESSION_OFFSET = 16,
    MAX_YEARS = 250, /* since 1970 */
};

struct darshan_name {
    uint64_t id;
    const char *text;
    UT_hash_handle hh;
};

static const struct generation {
    const char *version;
    size_t header_bytes, slot_count, partial_offset, names_offset;
    uint64_t missing_slots; /* modules that came later, and moved those after them up */
    bool has_nanoseconds, counts_names;
} generations[] = {
    {"3.00", 360, 16, 20, 24, 1 << DARSHAN_H5D | 1 << DARSHAN_PNETCDF_VAR, false, true},
    {"3.10", 360, 16, 20, 24, 1 << DARSHAN_H5D | 1 << DARSHAN_PNETCDF_VAR, false, false},
    {"3.20", 360, 16, 20, 24, 1 << DARSHAN_PNETCDF_VAR, false, false},
    {"3.21", 360, 16, 20, 24, 1 << DARSHAN_PNETCDF_VAR, false, false},
    {"3.41", DARSHAN_HEADER_BYTES, DARSHAN_SLOTS, 24, 32, 0, true, false},
};

static uint64_t load_64(const char *at, bool swapped)
{
    uint64_t value;

    memcpy(&value, at, sizeof(value));
    return swapped ? bswap_64(value) : value;
}

static uint32_t load_32(const char *at, bool swapped)
{
    uint32_t value;

    memcpy(&value, at, sizeof(value));
    return swapped ? bswap_32(value) : value;
}

static bool has_magic(const char *start, size_t length, bool swapped)
{
    return length >= COMPRESSION_OFFSET && load_64(start + MAGIC_OFFSET, swapped) == DARSHAN_MAGIC;
}

/* Either sign will do, so that a log with the other damaged is still called a damaged log. */
bool darshan_log_recognises(const char *start, size_t length)
{
    return has_magic(start, length, false) || has_magic(start, length, true) ||
           (length > 4 && !start[4] && fnmatch("[23].[0-9][0-9]", start, 0) == 0);
}

static const struct generation *find_generation(const struct darshan_log *log)
{
    for (size_t i = 0; i < ARRAY_LENGTH(generations); i++)
        if (!strcmp(generations[i].version, log->version))
            return &generations[i];
    return NULL;
}

static struct darshan_extent load_extent(const char *at, bool swapped)
{
    return (struct darshan_extent){load_64(at, swapped), load_64(at + 8, swapped)};
}

static void load_slots(struct darshan_log *log, const struct generation *generation)
{
    const char *flags = log->bytes.data + generation->partial_offset;
    const char *extents = log->bytes.data + generation->names_offset + 16;
    const char *versions = extents + 16 * generation->slot_count;
    uint64_t partial = generation->slot_count == DARSHAN_SLOTS ? load_64(flags, log->swapped)
                                                               : load_32(flags, log->swapped);

    for (size_t i = 0, module = 0; i < generation->slot_count; i++, module++) {
        module += generation->missing_slots >> module & 1;
        log->slots[module] = (struct darshan_slot){
            .extent = load_extent(extents + 16 * i, log->swapped),
            .version = load_32(versions + 4 * i, log->swapped),
            .partial = partial >> i & 1,
        };
    }
}

static int compare_offsets_cb(const void *left, const void *right)
{
    const struct darshan_extent *a = left, *b = right;

    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* Finds the job's region, which has no entry of its own, and gives the end of the last region. */
static int check_extents(struct darshan_log *log, size_t header_bytes, uint64_t *end,
                         struct error *error)
{
    struct darshan_extent extents[DARSHAN_SLOTS + 1];
    size_t count = 0;

    if (log->names_extent.offset || log->names_extent.bytes)
        extents[count++] = log->names_extent;
    for (size_t i = 0; i < DARSHAN_SLOTS; i++)
        if (log->slots[i].extent.bytes)
            extents[count++] = log->slots[i].extent;
    qsort(extents, count, sizeof(*extents), compare_offsets_cb);
    *end = header_bytes;
    for (size_t i = 0; i < count; i++) {
        if (extents[i].offset > MAX_LOG_BYTES ||
            extents[i].bytes > MAX_LOG_BYTES - extents[i].offset)
            return error_set(error, "the Darshan log is damaged, or past the limit of %d MiB",
                             MAX_LOG_BYTES >> 20);
        if (!extents[i].bytes && i)
            continue;
        if (extents[i].offset < *end)
            return error_set(error, "the Darshan log is damaged: its regions overlap");
        *end = extents[i].offset + extents[i].bytes;
    }
    if (!count)
        *end = log->bytes.length;
    log->job_extent.offset = header_bytes;
    log->job_extent.bytes = (count ? extents[0].offset : *end) - header_bytes;
    return 0;
}

static int parse_header(struct darshan_log *log, uint64_t *end, struct error *error)
{
    const char *start = buffer_text(&log->bytes);
    size_t length = log->bytes.length;

    if (!darshan_log_recognises(start, length))
        return error_set(error, "not a Darshan log");
    memcpy(log->version, start, MIN(length, sizeof(log->version) - 1));
    const struct generation *generation = find_generation(log);
    if (!generation)
        return error_set(error, "a Darshan log of format '%s'; Sonde reads 3.00 to 3.41",
                         log->version);
    if (length < generation->header_bytes)
        return error_set(error, "the Darshan log is cut short, in its header");
    log->swapped = has_magic(start, length, true);
    log->compression = (unsigned char)start[COMPRESSION_OFFSET];
    if (!has_magic(start, length, log->swapped) || log->compression > DARSHAN_UNCOMPRESSED)
        return error_set(error, "the Darshan log's header is damaged");
    log->names_extent = load_extent(start + generation->names_offset, log->swapped);
    load_slots(log, generation);
    return check_extents(log, generation->header_bytes, end, error);
}

static int parse_mounts(struct darshan_log *log, char *text, struct error *error)
{
    log->command = arena_text(&log->arena, strsep(&text, "\n"));
    log->command_is_ended = text != NULL;
    for (char *path; (path = strsep(&text, "\n"));) {
        const char *type = strsep(&path, "\t");
        if (!path || !*path)
            continue;
        struct io_mount *mount = ARRAY_APPEND(log->mounts, log->mount_count);
        if (!mount)
            return error_no_memory(error);
        while (mount > log->mounts && strlen(mount[-1].path) < strlen(path)) {
            *mount = mount[-1];
            mount--;
        }
        *mount = (struct io_mount){arena_text(&log->arena, path), arena_text(&log->arena, type)};
    }
    return 0;
}

static bool is_time(int64_t time_s, int64_t time_ns)
{
    return time_s >= 0 && time_s <= MAX_YEARS * INT64_C(365) * 86400 && time_ns >= 0 &&
           time_ns < 1000000000;
}

static int parse_job(struct darshan_log *log, struct region *region, struct error *error)
{
    bool precise = find_generation(log)->has_nanoseconds;
    struct darshan_job *job = &log->job;
    char text[DARSHAN_JOB_BYTES + 1] = "";
    int64_t words[7];
    int more;

    if (region_read_words(region, words, precise ? 7 : 5, error) < 0 ||
        region_read(region, log->metadata, DARSHAN_METADATA_BYTES, error) < 0)
        return -1;
    if (precise)
        memcpy(job, words, sizeof(*job));
    else
        *job = (struct darshan_job){words[0], words[1], 0, words[2], 0, words[3], words[4]};
    for (size_t length = 0; (more = region_more(region, error)) > 0; length++) {
        if (length == DARSHAN_JOB_BYTES)
            return error_set(error, "it is longer than %d bytes", DARSHAN_JOB_BYTES);
        region_read(region, &text[length], 1, error);
    }
    if (more < 0)
        return -1;
    if (job->ranks < 1 || job->ranks > MAX_RANKS)
        return error_set(error, "it gives %" PRId64 " processes; the limit is %d", job->ranks,
                         MAX_RANKS);
    if (!is_time(job->start_s, job->start_ns) || !is_time(job->end_s, job->end_ns))
        return error_set(error, "its times are impossible");
    log->run_s = (double)(job->end_s - job->start_s) +
                 (precise ? (double)(job->end_ns - job->start_ns) / 1e9 : 1);
    return parse_mounts(log, text, error);
}

static struct darshan_name *find_name(const struct darshan_log *log, uint64_t id)
{
    struct darshan_name *name;

    HASH_FIND(hh, log->names, &id, sizeof(id), name);
    return name;
}

const char *darshan_log_name(const struct darshan_log *log, uint64_t id)
{
    const struct darshan_name *name = find_name(log, id);

    return name ? name->text : NULL;
}

void darshan_log_each_name(const struct darshan_log *log,
                           void (*visit)(void *context, uint64_t id, const char *name),
                           void *context)
{
    for (const struct darshan_name *name = log->names; name; name = name->hh.next)
        visit(context, name->id, name->text);
}

static int add_name(struct darshan_log *log, uint64_t id, const char *text, struct error *error)
{
    struct darshan_name *name = find_name(log, id);

    if (!name) {
        if (!(name = arena_alloc(&log->arena, 1, sizeof(*name))))
            return error_no_memory(error);
        *name = (struct darshan_name){.id = id, .text = ""};
        HASH_ADD(hh, log->names, id, sizeof(id), name);
    }
    if (!*name->text && *text)
        name->text = arena_text(&log->arena, text);
    return HASH_ADDED(name) && !log->arena.failed ? 0 : error_no_memory(error);
}

static int read_counted_text(struct region *region, char *text, struct error *error)
{
    char count[sizeof(uint32_t)];

    if (region_read(region, count, sizeof(count), error) < 0)
        return -1;
    uint32_t length = load_32(count, region->swapped);
    if (length > MAX_PATH_BYTES)
        return error_set(error, "a name is longer than the limit of %d bytes", MAX_PATH_BYTES);
    text[length] = '\0';
    return region_read(region, text, length, error);
}

static int parse_names(struct darshan_log *log, struct region *region, struct error *error)
{
    bool counted = find_generation(log)->counts_names;
    char text[MAX_PATH_BYTES + 1];
    uint64_t id;
    int more;

    while ((more = region_more(region, error)) > 0)
        if (region_read_words(region, &id, 1, error) < 0 ||
            (counted ? read_counted_text(region, text, error)
                     : region_read_text(region, text, sizeof(text), error)) < 0 ||
            add_name(log, id, text, error) < 0)
            return -1;
    return more;
}

static int parse_region(struct darshan_log *log, struct darshan_extent extent, const char *title,
                        int (*parse)(struct darshan_log *, struct region *, struct error *),
                        struct error *error)
{
    struct region region;

    region_open(&region, log->bytes.data + extent.offset, extent.bytes, log->compression,
                log->swapped);
    int status = parse(log, &region, error);
    region_close(&region);
    return status < 0 ? error_prefix(error, "cannot read the Darshan log's %s", title) : 0;
}

/* Takes no more of the source than is needed to reach `end`. */
static int fetch(struct darshan_log *log, struct source *source, uint64_t end, struct error *error)
{
    char *data;
    size_t length;
    int more = source != NULL;

    if (source && end > MAX_GZIPPED_LOG_BYTES && !gzdirect(source->file))
        return error_set(error, "the limit for a gzipped Darshan log is %d MiB; gunzip it",
                         MAX_GZIPPED_LOG_BYTES >> 20);
    while (more > 0 && log->bytes.length < end && !log->bytes.failed)
        if ((more = source_chunk(source, &data, &length, error)) > 0)
            buffer_append(&log->bytes, data, length);
    return log->bytes.failed ? error_no_memory(error) : MIN(more, 0);
}

static int parse_log(struct darshan_log *log, struct source *source, struct error *error)
{
    uint64_t end = DARSHAN_HEADER_BYTES + 2 * DARSHAN_JOB_BYTES; /* enough for a job alone */

    if (fetch(log, source, end, error) < 0 || parse_header(log, &end, error) < 0 ||
        fetch(log, source, end, error) < 0)
        return -1;
    if (log->bytes.length < end)
        return error_set(error, "the Darshan log is cut short: it has %zu of %" PRIu64 " bytes",
                         log->bytes.length, end);
    if (parse_region(log, log->job_extent, "job record", parse_job, error) < 0 ||
        parse_region(log, log->names_extent, "table of names", parse_names, error) < 0)
        return -1;
    return log->arena.failed ? error_no_memory(error) : 0;
}

static struct darshan_log *create(struct buffer *bytes, struct source *source, struct error *error)
{
    struct darshan_log *log = calloc(1, sizeof(*log));

    if (!log) {
        buffer_release(bytes);
        error_format(error, "out of memory");
        return NULL;
    }
    log->bytes = *bytes;
    *bytes = (struct buffer){0};
    if (parse_log(log, source, error) == 0)
        return log;
    darshan_log_destroy(log);
    return NULL;
}

struct darshan_log *darshan_log_read(struct source *source, struct error *error)
{
    return create(&(struct buffer){0}, source, error);
}

struct darshan_log *darshan_log_parse(struct buffer *bytes, struct error *error)
{
    return create(bytes, NULL, error);
}

void darshan_log_destroy(struct darshan_log *log)
{
    if (!log)
        return;
    HASH_CLEAR(hh, log->names);
    buffer_release(&log->bytes);
    arena_release(&log->arena);
    free(log->mounts);
    free(log);
}

bool darshan_log_has(const struct darshan_log *log, enum darshan_module module)
{
    const struct darshan_module_layout *layout = &darshan_modules[module];
    const struct darshan_slot *slot = &log->slots[module];

    return slot->extent.bytes && layout->shape != DARSHAN_OPAQUE &&
           slot->version >= layout->oldest_version && slot->version <= layout->newest_version;
}
