/* The listing of darshan-dxt-parser: one read or write a line. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "formats/darshan/printer.h"

enum {
    MAX_THREADS = 4096 /* that are told apart in one record */
};

struct layout {
    uint64_t id;
    size_t component_count;
    struct darshan_component *components;
    int64_t *targets;
    UT_hash_handle hh;
};

struct trace_listing {
    struct printer *printer;
    struct layout *layouts;
    struct darshan_cursor scout; /* a record's threads are counted before it is listed */
    struct arena arena;
};

static void *copy_items(struct arena *arena, const void *items, size_t count, size_t item_bytes)
{
    void *copy = arena_alloc(arena, count + 1, item_bytes);

    return copy ? memcpy(copy, items, count * item_bytes) : NULL;
}

static int keep_layout_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    struct trace_listing *listing = context;
    const struct darshan_record *record = &cursor->record;
    struct layout *layout;

    HASH_FIND(hh, listing->layouts, &record->id, sizeof(record->id), layout);
    if (layout)
        return 0;
    if (!(layout = arena_alloc(&listing->arena, 1, sizeof(*layout))))
        return error_no_memory(error);
    layout->id = record->id;
    layout->component_count = record->stripes.component_count;
    layout->components = copy_items(&listing->arena, record->stripes.components,
                                    layout->component_count, sizeof(*layout->components));
    layout->targets = copy_items(&listing->arena, record->stripes.targets,
                                 record->stripes.target_count, sizeof(*layout->targets));
    HASH_ADD(hh, listing->layouts, id, sizeof(layout->id), layout);
    return HASH_ADDED(layout) && !listing->arena.failed ? 0 : error_no_memory(error);
}

static int count_threads(struct darshan_cursor *scout, size_t *count, struct error *error)
{
    struct darshan_segment segment;
    int64_t threads[MAX_THREADS];
    int status = darshan_cursor_next(scout, error);

    for (*count = 0; status > 0 && (status = darshan_cursor_segment(scout, &segment, error)) > 0;) {
        size_t i = 0;
        while (i < *count && threads[i] != segment.thread)
            i++;
        if (i == *count && i < MAX_THREADS)
            threads[(*count)++] = segment.thread;
    }
    return status;
}

static void add_layout(struct buffer *text, const struct layout *layout)
{
    const int64_t *targets = layout->targets;

    buffer_add(text, "# DXT, Lustre stripe components:\n");
    for (size_t i = 0; i < layout->component_count; i++) {
        const struct darshan_component *part = &layout->components[i];
        buffer_printf(text, "#\t[Component %zu] stripe_ext: %" PRId64 " - ", i + 1,
                      part->first_byte);
        if (part->end_byte == -1)
            buffer_add(text, "EOF");
        else
            printer_add_integer(text, part->end_byte, 0);
        buffer_printf(text, ", stripe_size: %" PRId64 ", stripe_count: %" PRId64 ", OSTs:",
                      part->stripe_bytes, part->stripe_count);
        for (int64_t j = 0; j < part->stripe_count; j++)
            buffer_printf(text, " %" PRId64, *targets++);
        buffer_add(text, "\n");
    }
}

static void add_heading(struct buffer *text, const struct darshan_cursor *cursor, size_t threads,
                        const struct layout *layout)
{
    const struct darshan_record *record = &cursor->record;
    struct io_mount mount = printer_mount_of(cursor->log, record->name);

    buffer_printf(text, "\n# DXT, file_id: %" PRIu64 ", file_name: ", record->id);
    printer_add_safely(text, record->name);
    buffer_printf(text, "\n# DXT, rank: %" PRId64 ", hostname: ", record->rank);
    printer_add_safely(text, record->trace.host);
    buffer_printf(text,
                  "\n# DXT, number of threads: %zu\n# DXT, write_count: %" PRId64
                  ", read_count: %" PRId64 "\n# DXT, mnt_pt: ",
                  threads, record->trace.write_count, record->trace.read_count);
    printer_add_safely(text, mount.path);
    buffer_add(text, ", fs_type: ");
    printer_add_safely(text, mount.type);
    buffer_add(text, "\n");
    if (layout)
        add_layout(text, layout);
    buffer_printf(text,
                  "# Module    Rank  Wt/Rd  Segment          Offset          Length    Start(s)"
                  "      End(s)%s   Pthread-ID\n",
                  layout ? "   [OST]" : "");
}

/* The targets that a request touches, in the order in which it first meets them. */
static void add_targets(struct buffer *text, const struct layout *layout,
                        const struct darshan_segment *segment)
{
    const int64_t *targets = layout->targets;
    uint64_t end = (uint64_t)segment->offset + (uint64_t)segment->bytes;

    buffer_add(text, "  ");
    for (size_t i = 0; segment->offset >= 0 && i < layout->component_count; i++) {
        const struct darshan_component *part = &layout->components[i];
        uint64_t base = (uint64_t)part->first_byte, first = MAX((uint64_t)segment->offset, base);
        uint64_t stop = MIN(end, (uint64_t)part->end_byte);
        uint64_t size = (uint64_t)part->stripe_bytes, count = (uint64_t)part->stripe_count;
        for (uint64_t j = 0; size && j < count && first < stop; j++) {
            uint64_t stripe = (first - base) / size + j;
            if (stripe > (stop - 1 - base) / size)
                break;
            buffer_printf(text, " [%" PRId64 "]", targets[stripe % count]);
        }
        targets += count;
    }
}

static void add_segment(struct buffer *text, const struct darshan_cursor *cursor, int64_t index,
                        const struct darshan_segment *segment)
{
    int64_t writes = cursor->record.trace.write_count;

    buffer_add(text, cursor->module == DARSHAN_DXT_POSIX ? " X_POSIX" : " X_MPIIO");
    printer_add_integer(text, cursor->record.rank, 8);
    buffer_add(text, index < writes ? "  write" : "   read");
    printer_add_integer(text, index < writes ? index : index - writes, 9);
    printer_add_integer(text, segment->offset, 16);
    printer_add_integer(text, segment->bytes, 16);
    printer_add_fixed(text, segment->start_s, 12, 4);
    printer_add_fixed(text, segment->end_s, 12, 4);
}

static int list_record_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    struct trace_listing *listing = context;
    struct buffer *text = &listing->printer->text;
    bool has_threads = darshan_cursor_has_threads(cursor);
    struct darshan_segment segment;
    struct layout *layout;
    size_t threads = 1;
    int status;

    if (has_threads && count_threads(&listing->scout, &threads, error) < 0)
        return -1;
    HASH_FIND(hh, listing->layouts, &cursor->record.id, sizeof(cursor->record.id), layout);
    add_heading(text, cursor, threads, layout);
    for (int64_t i = 0; (status = printer_flush(listing->printer, false, error)) == 0 &&
                        (status = darshan_cursor_segment(cursor, &segment, error)) > 0;
         i++) {
        add_segment(text, cursor, i, &segment);
        if (layout)
            add_targets(text, layout, &segment);
        if (has_threads)
            buffer_printf(text, "   %" PRIu64 "\n", (uint64_t)segment.thread);
        else
            buffer_add(text, "   N/A\n");
    }
    return status;
}

int darshan_list_trace(struct printer *printer, enum darshan_module module, struct error *error)
{
    struct trace_listing listing = {.printer = printer};
    int status = 0;

    darshan_cursor_open(&listing.scout, printer->log, module);
    if (module == DARSHAN_DXT_POSIX)
        status = darshan_each_record(printer->log, DARSHAN_LUSTRE, keep_layout_cb, &listing, error);
    if (status == 0)
        status = darshan_each_record(printer->log, module, list_record_cb, &listing, error);
    darshan_cursor_close(&listing.scout);
    HASH_CLEAR(hh, listing.layouts);
    arena_release(&listing.arena);
    return status;
}
