/* SLOG2, which Jumpshot shows: finished shapes in a tree over time. A shape lies within the times
 * of its node. So the nodes are taken in order of their start, and the ends of their shapes wait in
 * a queue until no later node can hold an earlier one. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/text.h"
#include "formats/bounds.h"
#include "formats/format.h"
#include "formats/mpe/slog2_tables.h"
#include "formats/tracing/heap.h"
#include "formats/tracing/lane.h"

#define SLOG2_VERSION "SLOG 2.0.6"

enum {
    HEADER_BYTES = 108,
    DIRECTORY_ENTRY_BYTES = 34,
    NODE_HEADER_BYTES = 34,
    MAX_PART_BYTES = 64 << 20, /* a node or a table; a leaf usually has 64 KB */
};

/* The order of the header's pointers. */
enum part {
    PART_CATEGORIES,
    PART_METHODS,
    PART_LINES,
    PART_ROOT,
    PART_DIRECTORY,
    PART_COUNT
};

/* The order of what happens at one time. Between these lie the states that begin, longest first. */
static const int64_t receive_rank = INT64_MIN, leave_rank = INT64_MIN / 2, send_rank = INT64_MAX;

struct extent {
    uint64_t offset;
    uint32_t bytes;
};

struct tree_node {
    int64_t start_ns;
    struct extent extent;
};

/* One end of a shape. */
struct point {
    struct trace_event event; /* a state's has the time of its leave as its end */
    const struct slog2_line *line;
    bool has_payload;
    char payload[TRACE_PAYLOAD_BYTES];
};

struct reader {
    struct trace_builder builder;
    struct slog2_tables tables;
    struct scratch bytes;
    struct buffer part;
    struct heap queue;
};

static bool recognises(const char *start, size_t length)
{
    return length >= 12 && !start[0] && text_starts_with(start + 2, "SLOG 2.");
}

static int fail_damaged(struct reader *reader, const char *where)
{
    return builder_fail(&reader->builder, "the SLOG2 file is damaged in %s", where);
}

static struct extent take_extent(struct fields *fields)
{
    uint64_t offset = fields_uint64(fields);

    return (struct extent){offset, (uint32_t)fields_int32(fields)};
}

/* The fields last until the next call. */
static int load(struct reader *reader, struct extent extent, struct fields *fields)
{
    uint64_t size = scratch_length(&reader->bytes);

    if (extent.bytes > MAX_PART_BYTES)
        return builder_fail(&reader->builder,
                            "a part of the SLOG2 file claims %" PRIu32
                            " bytes, and the limit is %d",
                            extent.bytes, MAX_PART_BYTES);
    if (extent.offset > size || extent.bytes > size - extent.offset)
        return builder_fail(&reader->builder,
                            "the SLOG2 file is cut short, and its names and ranks were at its end; "
                            "give the CLOG2 file that it was made from");
    char *room = buffer_reserve(&reader->part, extent.bytes);
    if (!room)
        return builder_fail(&reader->builder, "out of memory");
    *fields = (struct fields){.at = room, .end = room + extent.bytes};
    return scratch_read(&reader->bytes, extent.offset, room, extent.bytes, reader->builder.error);
}

/* Takes over the point, which may be NULL for want of memory. */
static void enqueue(struct reader *reader, struct point *point, int64_t rank)
{
    if (reader->queue.count == MAX_TRACE_HELD_EVENTS)
        builder_fail(&reader->builder, "more than %d shapes of the SLOG2 file overlap in time",
                     MAX_TRACE_HELD_EVENTS);
    else if (point &&
             heap_push(&reader->queue, (struct heap_item){point->event.start_ns, rank, point}))
        return;
    builder_fail(&reader->builder, "out of memory");
    free(point);
}

static void add_point(struct reader *reader, const struct point *point, int64_t rank)
{
    struct point *copy = malloc(sizeof(*copy));

    if (copy)
        *copy = *point;
    enqueue(reader, copy, rank);
}

static void give_point(struct reader *reader, struct point *point)
{
    struct lane *lane =
        builder_lane(&reader->builder, point->line->world_rank, point->line->thread);
    const char *payload = point->has_payload ? point->payload : NULL;
    struct trace_event *event = &point->event;
    int64_t time_ns = event->start_ns;

    if (event->kind == TRACE_ENTER) {
        lane_enter_on(lane, time_ns, event->region, NULL, point->line->communicator);
        event->kind = TRACE_LEAVE;
        event->start_ns = event->end_ns;
        enqueue(reader, point, leave_rank + event->end_ns - time_ns);
        return;
    }
    if (event->kind == TRACE_LEAVE)
        lane_leave(lane, time_ns, event->region, payload);
    else if (event->kind == TRACE_INSTANT)
        lane_instant(lane, time_ns, event->region, payload);
    else
        lane_detail(lane, time_ns, *event);
    free(point);
}

static void give_before(struct reader *reader, int64_t time_ns)
{
    while (reader->queue.count && reader->queue.items[0].time_ns < time_ns &&
           !reader->builder.failed)
        give_point(reader, heap_pop(&reader->queue).value);
}

struct vertex {
    int64_t time_ns;
    const struct slog2_line *line;
};

static void add_arrow(struct reader *reader, const struct vertex ends[2], struct fields payload)
{
    const struct slog2_line *from = ends[0].line, *to = ends[1].line;
    struct point point = {.event = {.start_ns = ends[0].time_ns, .kind = TRACE_SEND}, .line = from};

    point.event.peer = to->world_rank;
    /* On an intercommunicator the two differ, and either will do to pair the ends by. */
    point.event.communicator = from->communicator;
    point.event.tag = fields_int32(&payload);
    point.event.bytes = (uint32_t)fields_int32(&payload);
    add_point(reader, &point, send_rank);
    point.event.start_ns = ends[1].time_ns;
    point.event.kind = TRACE_RECEIVE;
    point.event.peer = from->world_rank;
    point.line = to;
    add_point(reader, &point, receive_rank);
}

static void take_primitive(struct reader *reader, struct fields *fields)
{
    const struct slog2_category *category = slog2_category(&reader->tables, fields_int32(fields));
    size_t payload_bytes = fields_uint16(fields);
    const char *payload = fields_take(fields, payload_bytes);
    size_t vertex_count = fields_uint16(fields);
    struct vertex ends[2] = {0};

    for (size_t i = 0; i < vertex_count && !fields->overrun; i++) {
        ends[1].time_ns = builder_time(&reader->builder, fields_double(fields));
        ends[1].line = slog2_line(&reader->tables, fields_int32(fields));
        ends[0] = i ? ends[0] : ends[1];
    }
    fields->overrun |= !category || !ends[0].line || !ends[1].line ||
                       (category->shape == SLOG2_STATE && ends[1].time_ns < ends[0].time_ns);
    if (fields->overrun)
        return;
    if (category->shape == SLOG2_ARROW) {
        size_t known_bytes = category->has_tag_and_size ? payload_bytes : 0;
        add_arrow(reader, ends, (struct fields){.at = payload, .end = payload + known_bytes});
        return;
    }
    struct point point = {
        .event = {ends[0].time_ns, ends[1].time_ns,
                  category->shape == SLOG2_STATE ? TRACE_ENTER : TRACE_INSTANT,
                  .region = category->region_index},
        .line = ends[0].line,
        .has_payload = payload_bytes && category->region.format[0],
    };
    memcpy(point.payload, payload, MIN(payload_bytes, sizeof(point.payload)));
    add_point(reader, &point, MAX(ends[0].time_ns - ends[1].time_ns, leave_rank / 2));
}

static void take_shapes(struct reader *reader, struct fields *fields)
{
    for (size_t left = slog2_count(fields, 9); left && !fields->overrun && !reader->builder.failed;
         left--) {
        size_t primitives = 1;
        uint8_t is_composite = fields_byte(fields);
        if (is_composite) {
            fields_int32(fields);
            fields_take(fields, fields_uint16(fields));
            primitives = fields_uint16(fields);
        }
        fields->overrun |= is_composite > 1;
        for (; primitives && !fields->overrun; primitives--)
            take_primitive(reader, fields);
    }
}

static int take_node(struct reader *reader, const struct tree_node *node)
{
    struct fields fields = {0};

    give_before(reader, node->start_ns);
    if (load(reader, node->extent, &fields) < 0)
        return -1;
    fields_take(&fields, NODE_HEADER_BYTES);
    take_shapes(reader, &fields); /* arrows and instants */
    take_shapes(reader, &fields); /* states; summaries of the nodes below follow */
    return fields.overrun ? fail_damaged(reader, "its tree") : -reader->builder.failed;
}

static int compare_nodes(const void *first, const void *second)
{
    const struct tree_node *a = first, *b = second;

    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static int take_tree(struct reader *reader, struct fields *directory)
{
    size_t count = slog2_count(directory, DIRECTORY_ENTRY_BYTES);
    struct tree_node *nodes = arena_alloc(&reader->tables.arena, count + 1, sizeof(*nodes));
    uint64_t total_bytes = 0;

    if (reader->tables.arena.failed)
        return builder_fail(&reader->builder, "out of memory");
    for (size_t i = 0; i < count; i++) {
        fields_take(directory, 6); /* its depth and position */
        double start_s = fields_double(directory), end_s = fields_double(directory);
        nodes[i].start_ns = start_s > end_s ? 0 : builder_time(&reader->builder, start_s);
        nodes[i].extent = take_extent(directory);
        total_bytes += nodes[i].extent.bytes;
    }
    if (directory->overrun || total_bytes > scratch_length(&reader->bytes))
        return fail_damaged(reader, "its directory");
    qsort(nodes, count, sizeof(*nodes), compare_nodes);
    for (size_t i = 0; i < count; i++)
        if (take_node(reader, &nodes[i]) < 0)
            return -1;
    give_before(reader, INT64_MAX);
    return 0;
}

static int read_parts(struct reader *reader)
{
    struct extent parts[PART_COUNT];
    char version[sizeof(SLOG2_VERSION)];
    struct fields fields = {0};

    if (load(reader, (struct extent){0, HEADER_BYTES}, &fields) < 0)
        return -1;
    size_t version_bytes = fields_uint16(&fields);
    fields_text(&fields, version, sizeof(version) - 1);
    if (version_bytes != sizeof(version) - 1 || strcmp(version, SLOG2_VERSION) != 0)
        return builder_fail(&reader->builder,
                            "the file is of version %s, and Sonde reads " SLOG2_VERSION
                            "; MPE's slog2updater converts it",
                            version);
    fields_take(&fields, 12); /* the shape of the tree */
    for (size_t i = 0; i < PART_COUNT; i++)
        parts[i] = take_extent(&fields);

    if (load(reader, parts[PART_LINES], &fields) < 0)
        return -1;
    slog2_read_lines(&reader->tables, &fields);
    if (fields.overrun)
        return fail_damaged(reader, "its table of timelines");
    if (load(reader, parts[PART_CATEGORIES], &fields) < 0)
        return -1;
    slog2_read_categories(&reader->tables, &fields);
    if (fields.overrun)
        return fail_damaged(reader, "its table of categories");
    return load(reader, parts[PART_DIRECTORY], &fields) < 0 ? -1 : take_tree(reader, &fields);
}

static int slog2_read(struct source *source, struct job *job, struct error *error)
{
    struct reader reader = {.tables.builder = &reader.builder};

    builder_start(&reader.builder, job, error);
    int status = bytes_open(&reader.bytes, source, error) < 0 ? -1 : read_parts(&reader);
    for (size_t i = 0; i < reader.queue.count; i++)
        free(reader.queue.items[i].value);
    free(reader.queue.items);
    buffer_release(&reader.part);
    slog2_tables_release(&reader.tables);
    scratch_release(&reader.bytes);
    return builder_finish(&reader.builder, status);
}

const struct format slog2_format = {
    .name = "slog2",
    .recognises = recognises,
    .read = slog2_read,
};
