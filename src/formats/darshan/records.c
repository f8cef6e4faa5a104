#include "formats/darshan/records.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/array.h"
#include "formats/bounds.h"

enum {
    COMPONENT_WORDS = 7,
    OLD_STREAM_WORDS = 4,   /* POSIX 1 counted stdio's calls too... */
    OLD_STREAM_POSITION = 6 /* ...after this many of its counters */
};

/* Counters and timers that a module gained: the logs before `version` lack them. */
static const struct addition {
    enum darshan_module module;
    uint32_t version;
    bool is_timer;
    size_t first, count;
} additions[] = {
    {DARSHAN_POSIX, 4, false, POSIX_FILENOS, 2},
    {DARSHAN_POSIX, 4, false, POSIX_RENAME_SOURCES, 3},
    {DARSHAN_POSIX, 3, true, POSIX_F_CLOSE_START_TIMESTAMP, 2},
    {DARSHAN_MPIIO, 3, true, MPIIO_F_CLOSE_START_TIMESTAMP, 2},
    {DARSHAN_STDIO, 2, false, STDIO_FDOPENS, 1},
};

void darshan_cursor_open(struct darshan_cursor *cursor, const struct darshan_log *log,
                         enum darshan_module module)
{
    struct darshan_extent extent = {0};

    if (darshan_log_has(log, module))
        extent = log->slots[module].extent;
    memset(cursor, 0, offsetof(struct darshan_cursor, region));
    cursor->log = log;
    cursor->module = module;
    cursor->version = log->slots[module].version;
    region_open(&cursor->region, log->bytes.data + extent.offset, extent.bytes, log->compression,
                log->swapped);
}

void darshan_cursor_close(struct darshan_cursor *cursor)
{
    region_close(&cursor->region);
    buffer_release(&cursor->components);
    buffer_release(&cursor->numbers);
}

static bool lacks(const struct darshan_cursor *cursor, const struct addition *addition)
{
    return addition->module == cursor->module && cursor->version < addition->version;
}

/* Moves the values that the log has up to their places in the newest layout. */
static void open_gaps(struct darshan_cursor *cursor, const struct counter_names *names)
{
    struct darshan_record *record = &cursor->record;

    for (const struct addition *gap = additions; gap < additions + ARRAY_LENGTH(additions); gap++) {
        size_t end = gap->first + gap->count;
        if (!lacks(cursor, gap))
            continue;
        if (gap->is_timer)
            memmove(&record->timers[end], &record->timers[gap->first],
                    (names->timer_count - end) * sizeof(double));
        else
            memmove(&record->counters[end], &record->counters[gap->first],
                    (names->counter_count - end) * sizeof(int64_t));
        for (size_t i = gap->first; i < end; i++)
            if (gap->is_timer)
                record->timers[i] = -1;
            else
                record->counters[i] = -1;
    }
    if (cursor->module == DARSHAN_POSIX && cursor->version < 4)
        record->counters[POSIX_RENAMED_FROM] = 0;
}

/* Gives 0 for a record to pass over. */
static int read_counters(struct darshan_cursor *cursor, struct error *error)
{
    const struct counter_names *names = darshan_modules[cursor->module].names;
    struct darshan_record *record = &cursor->record;
    size_t counts[] = {names->counter_count, names->timer_count};
    bool has_streams = cursor->module == DARSHAN_POSIX && cursor->version == 1;
    size_t head = has_streams ? OLD_STREAM_POSITION : 0;
    uint32_t since = darshan_modules[cursor->module].file_id_version;
    int64_t streams[OLD_STREAM_WORDS] = {0};
    struct region *region = &cursor->region;

    for (size_t i = 0; i < ARRAY_LENGTH(additions); i++)
        if (lacks(cursor, &additions[i]))
            counts[additions[i].is_timer] -= additions[i].count;
    record->file_id = 0;
    if (region_read_words(region, &record->file_id, since && cursor->version >= since, error) < 0 ||
        region_read_words(region, record->counters, head, error) < 0 ||
        region_read_words(region, streams, has_streams ? OLD_STREAM_WORDS : 0, error) < 0 ||
        region_read_words(region, record->counters + head, counts[0] - head, error) < 0 ||
        region_read_words(region, record->timers, counts[1], error) < 0)
        return -1;
    open_gaps(cursor, names);
    for (size_t i = 0; i < names->timer_count; i++)
        if (!isfinite(record->timers[i]) && !strstr(names->timers[i], "VARIANCE"))
            return error_set(error, "%s is not a number", names->timers[i]);
    /* The bytes and times of a stream cannot be told from those of POSIX calls. */
    return streams[0] <= 0;
}

/* Room for `count` items and one more, which the log has said to follow. */
static void *make_room(struct buffer *buffer, int64_t count, int64_t limit, size_t item_bytes,
                       const char *what, struct error *error)
{
    if (count < 0 || count > limit) {
        error_format(error, "a record has %" PRId64 " %s; the limit is %" PRId64, count, what,
                     limit);
        return NULL;
    }
    void *room = buffer_reserve(buffer, ((size_t)count + 1) * item_bytes);
    if (!room)
        error_format(error, "out of memory");
    return room;
}

static int read_components(struct darshan_cursor *cursor, int64_t *stored_targets,
                           struct error *error)
{
    struct darshan_component *parts;
    bool simple = cursor->version == 1;
    int64_t words[5];

    if (region_read_words(&cursor->region, words, simple ? 5 : 2, error) < 0)
        return -1;
    int64_t count = simple ? 1 : words[0];
    if (!(parts = make_room(&cursor->components, count, MAX_STRIPES, sizeof(*parts), "components",
                            error)))
        return -1;
    if (simple)
        parts[0] = (struct darshan_component){words[3], words[4], -1, -1, 0, -1, -1, ""};
    for (int64_t i = 0; !simple && i < count; i++)
        if (region_read_words(&cursor->region, &parts[i], COMPONENT_WORDS, error) < 0 ||
            region_read(&cursor->region, parts[i].pool, sizeof(parts[i].pool), error) < 0)
            return -1;
    *stored_targets = words[simple ? 4 : 1];
    cursor->record.stripes.components = parts;
    cursor->record.stripes.component_count = (size_t)count;
    return 0;
}

static int read_stripes(struct darshan_cursor *cursor, struct error *error)
{
    __auto_type stripes = &cursor->record.stripes;
    int64_t stored, used = 0, *targets;

    if (read_components(cursor, &stored, error) < 0 ||
        !(targets = make_room(&cursor->numbers, stored, MAX_STRIPES, 8, "stripes", error)) ||
        region_read_words(&cursor->region, targets, (size_t)stored, error) < 0)
        return -1;
    for (size_t i = 0; i < stripes->component_count; i++) {
        const struct darshan_component *part = &stripes->components[i];
        if (part->stripe_bytes == -1)
            stripes->component_count = i;
        else if (part->stripe_count < 0 || part->stripe_count > stored - used)
            return error_set(error, "a layout has more stripes than targets");
        else
            used += part->stripe_count;
    }
    stripes->targets = targets;
    stripes->target_count = (size_t)used;
    return 1;
}

static int read_trace(struct darshan_cursor *cursor, struct error *error)
{
    __auto_type trace = &cursor->record.trace;
    int64_t shared, counts[2];

    if (region_read_words(&cursor->region, &shared, 1, error) < 0 ||
        region_read(&cursor->region, trace->host, DARSHAN_HOST_BYTES, error) < 0 ||
        region_read_words(&cursor->region, counts, 2, error) < 0)
        return -1;
    if (counts[0] < 0 || counts[1] < 0 ||
        __builtin_add_overflow(counts[0], counts[1], &cursor->segments_left) ||
        (uint64_t)cursor->segments_left > cursor->region.allowance_bytes + REGION_WINDOW_BYTES)
        return error_set(error, "a record has an impossible number of operations");
    trace->write_count = counts[0];
    trace->read_count = counts[1];
    return 1;
}

static int read_heat(struct darshan_cursor *cursor, struct error *error)
{
    struct {
        double bin_s;
        int64_t count, unused[2];
    } head;
    int64_t *bins;

    if (region_read_words(&cursor->region, &head, 4, error) < 0 ||
        !(bins = make_room(&cursor->numbers, head.count, MAX_HEAT_BINS, 16, "bins", error)))
        return -1;
    size_t count = (size_t)head.count;
    if (!(head.bin_s >= 1e-6 && head.bin_s <= 1e9))
        return error_set(error, "a record has bins of %g s", head.bin_s);
    if (region_read_words(&cursor->region, bins, count, error) < 0 ||
        region_read_words(&cursor->region, bins + count + 1, count, error) < 0)
        return -1;
    bins[count] = bins[2 * count + 1] = 0;
    if (cursor->first_bin_s == 0) {
        cursor->first_bin_s = head.bin_s;
        cursor->first_bin_count = count;
    }
    /* Darshan 3.4.0 to 3.4.3 let ranks differ by a bin. A bin that holds bytes is never dropped. */
    bool evened = head.bin_s == cursor->first_bin_s &&
                  (count + 1 == cursor->first_bin_count ||
                   (count == cursor->first_bin_count + 1 && !bins[count - 1] && !bins[2 * count]));
    cursor->record.heat.bin_s = head.bin_s;
    cursor->record.heat.bin_count = evened ? cursor->first_bin_count : count;
    cursor->record.heat.written_bytes = bins;
    cursor->record.heat.read_bytes = bins + count + 1;
    return 1;
}

static int read_record(struct darshan_cursor *cursor, struct error *error)
{
    static int (*const readers[])(struct darshan_cursor *, struct error *) = {
        [DARSHAN_COUNTERS] = read_counters,
        [DARSHAN_STRIPES] = read_stripes,
        [DARSHAN_TRACE] = read_trace,
        [DARSHAN_HEAT] = read_heat,
    };
    struct darshan_record *record = &cursor->record;

    if (region_read_words(&cursor->region, &record->id, 1, error) < 0 ||
        region_read_words(&cursor->region, &record->rank, 1, error) < 0)
        return -1;
    if (record->rank < IO_ALL_RANKS || record->rank >= cursor->log->job.ranks)
        return error_set(error, "a record is of rank %" PRId64 ", in a job of %" PRId64,
                         record->rank, cursor->log->job.ranks);
    record->name = cursor->module == DARSHAN_BGQ ? "darshan-bgq-record" /* it is of no file */
                                                 : darshan_log_name(cursor->log, record->id);
    if (!record->name)
        return error_set(error, "record %" PRIu64 " is not in the table of names", record->id);
    return readers[darshan_modules[cursor->module].shape](cursor, error);
}

static int fail(const struct darshan_cursor *cursor, struct error *error)
{
    return error_prefix(error, "cannot read the Darshan log's %s module",
                        darshan_modules[cursor->module].name);
}

int darshan_cursor_next(struct darshan_cursor *cursor, struct error *error)
{
    struct darshan_segment unwanted;
    int status;

    while (cursor->segments_left)
        if (darshan_cursor_segment(cursor, &unwanted, error) < 0)
            return -1;
    while ((status = region_more(&cursor->region, error)) > 0)
        if ((status = read_record(cursor, error)) != 0)
            break;
    return status < 0 ? fail(cursor, error) : status;
}

bool darshan_cursor_has_threads(const struct darshan_cursor *cursor)
{
    return cursor->version >= (cursor->module == DARSHAN_DXT_POSIX ? 2U : 3U);
}

int darshan_cursor_segment(struct darshan_cursor *cursor, struct darshan_segment *segment,
                           struct error *error)
{
    size_t words = darshan_cursor_has_threads(cursor) ? 5 : 4;

    if (!cursor->segments_left)
        return 0;
    cursor->segments_left--;
    segment->thread = 0;
    if (region_read_words(&cursor->region, segment, words, error) < 0)
        return fail(cursor, error);
    if (!isfinite(segment->start_s) || !isfinite(segment->end_s)) {
        error_format(error, "the time of an operation is not a number");
        return fail(cursor, error);
    }
    if (cursor->module == DARSHAN_DXT_MPIIO && cursor->version == 1)
        segment->offset = -1;
    return 1;
}

int darshan_each_record(const struct darshan_log *log, enum darshan_module module,
                        int (*visit)(void *context, struct darshan_cursor *cursor,
                                     struct error *error),
                        void *context, struct error *error)
{
    struct darshan_cursor cursor;
    int status = 0;

    darshan_cursor_open(&cursor, log, module);
    while (status == 0 && (status = darshan_cursor_next(&cursor, error)) > 0)
        status = visit(context, &cursor, error);
    darshan_cursor_close(&cursor);
    return status;
}
