#include "formats/darshan/visit.h"

#include <string.h>

#include "base/array.h"
#include "formats/darshan/records.h"

struct tour {
    const struct io_visitor *visitor;
    enum io_module module;
};

static int visit_file_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    const struct tour *tour = context;
    const struct counter_names *names = &io_module_names[tour->module];
    const struct darshan_record *record = &cursor->record;
    struct io_file file = {
        .module = tour->module, .path = record->name, .process.rank = (int32_t)record->rank};

    memcpy(file.counters, record->counters, names->counter_count * sizeof(*file.counters));
    memcpy(file.timers, record->timers, names->timer_count * sizeof(*file.timers));
    return tour->visitor->file(tour->visitor->context, &file, error);
}

static int visit_trace_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    const struct tour *tour = context;
    const struct darshan_record *record = &cursor->record;
    struct io_operation operation = {
        .module = tour->module,
        .path = record->name,
        .process = {(int32_t)record->rank, 0, *record->trace.host ? record->trace.host : NULL},
    };
    struct darshan_segment segment;
    int status;

    for (int64_t i = 0; (status = darshan_cursor_segment(cursor, &segment, error)) > 0; i++) {
        operation.call = i < record->trace.write_count ? IO_WRITE : IO_READ;
        operation.thread = segment.thread;
        operation.offset = segment.offset;
        operation.bytes = segment.bytes;
        operation.start_s = segment.start_s;
        operation.end_s = segment.end_s;
        if (tour->visitor->operation(tour->visitor->context, &operation, error) < 0)
            return -1;
    }
    return status;
}

static int visit_heat_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    const struct tour *tour = context;
    const struct darshan_record *record = &cursor->record;
    struct io_heat heat = {
        .process.rank = (int32_t)record->rank,
        .bin_s = record->heat.bin_s,
        .bin_count = record->heat.bin_count,
        .read_bytes = record->heat.read_bytes,
        .written_bytes = record->heat.written_bytes,
    };

    /* By id, which outlasts the anonymising of names. */
    for (heat.module = 0; heat.module < IO_MODULE_COUNT; heat.module++)
        if (record->id == darshan_record_id(darshan_heat_names[heat.module]))
            return tour->visitor->heat(tour->visitor->context, &heat, error);
    return 0;
}

static int visit_stripes_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    const struct tour *tour = context;
    const struct darshan_record *record = &cursor->record;
    const int64_t *targets = record->stripes.targets;

    for (size_t i = 0; i < record->stripes.component_count; i++) {
        const struct darshan_component *part = &record->stripes.components[i];
        struct io_stripes stripes = {
            .path = record->name,
            .stripe_bytes = part->stripe_bytes,
            .first_byte = part->first_byte,
            .end_byte = part->end_byte,
            .target_count = (size_t)part->stripe_count,
            .targets = targets,
        };
        if (tour->visitor->stripes(tour->visitor->context, &stripes, error) < 0)
            return -1;
        targets += part->stripe_count;
    }
    return 0;
}

int darshan_visit(void *source, const struct io_visitor *visitor, struct error *error)
{
    const struct {
        bool wanted;
        enum darshan_module from;
        enum io_module module;
        int (*visit)(void *context, struct darshan_cursor *cursor, struct error *error);
    } stops[] = {
        {visitor->file, DARSHAN_POSIX, IO_POSIX, visit_file_cb},
        {visitor->file, DARSHAN_MPIIO, IO_MPIIO, visit_file_cb},
        {visitor->file, DARSHAN_STDIO, IO_STDIO, visit_file_cb},
        {visitor->stripes, DARSHAN_LUSTRE, IO_POSIX, visit_stripes_cb},
        {visitor->heat, DARSHAN_HEATMAP, IO_POSIX, visit_heat_cb},
        {visitor->operation, DARSHAN_DXT_POSIX, IO_POSIX, visit_trace_cb},
        {visitor->operation, DARSHAN_DXT_MPIIO, IO_MPIIO, visit_trace_cb},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(stops); i++) {
        struct tour tour = {visitor, stops[i].module};
        if (stops[i].wanted &&
            darshan_each_record(source, stops[i].from, stops[i].visit, &tour, error) < 0)
            return -1;
    }
    return 0;
}
