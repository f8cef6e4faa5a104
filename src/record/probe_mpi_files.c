/* Turns the probe's block for a file used through MPI-IO into Darshan's counters. */
#include <math.h>

#include "base/array.h"
#include "record/probe_mpi_view.h"

static const struct flow_places {
    int calls[PROBE_ACCESSES], bytes, first_size_class, longest_size;
    int time, longest_time, start, end;
} flow_places[PROBE_DIRECTIONS] = {
    {{MPIIO_INDEP_READS, MPIIO_COLL_READS, MPIIO_SPLIT_READS, MPIIO_NB_READS},
     MPIIO_BYTES_READ,
     MPIIO_SIZE_READ_AGG_0_100,
     MPIIO_MAX_READ_TIME_SIZE,
     MPIIO_F_READ_TIME,
     MPIIO_F_MAX_READ_TIME,
     MPIIO_F_READ_START_TIMESTAMP,
     MPIIO_F_READ_END_TIMESTAMP},
    {{MPIIO_INDEP_WRITES, MPIIO_COLL_WRITES, MPIIO_SPLIT_WRITES, MPIIO_NB_WRITES},
     MPIIO_BYTES_WRITTEN,
     MPIIO_SIZE_WRITE_AGG_0_100,
     MPIIO_MAX_WRITE_TIME_SIZE,
     MPIIO_F_WRITE_TIME,
     MPIIO_F_MAX_WRITE_TIME,
     MPIIO_F_WRITE_START_TIMESTAMP,
     MPIIO_F_WRITE_END_TIMESTAMP},
};

struct filling {
    struct probe_view *view;
    struct probe_scale scale;
    struct io_file record;
};

static void put_count(struct filling *filling, int counter, int64_t count)
{
    filling->record.counters[counter] = probe_view_count(filling->view, count);
}

static void put_duration(struct filling *filling, int timer, int64_t ticks)
{
    filling->record.timers[timer] =
        (double)probe_view_count(filling->view, ticks) * filling->scale.s_per_tick;
}

static void put_span(struct filling *filling, int start, int end, struct probe_span span)
{
    double *timers = filling->record.timers;

    if (span.start == 0)
        return;
    timers[start] = probe_moment_s(&filling->scale, span.start);
    timers[end] = fmax(timers[start], span.end ? probe_moment_s(&filling->scale, span.end) : 0);
}

static void put_flow(struct filling *filling, const struct probe_mpi_flow *flow,
                     const struct flow_places *places)
{
    for (int access = 0; access < PROBE_ACCESSES; access++)
        put_count(filling, places->calls[access], flow->calls[access]);
    for (int i = 0; i < PROBE_SIZE_CLASSES; i++)
        put_count(filling, places->first_size_class + i, flow->size_classes[i]);
    put_count(filling, places->bytes, flow->bytes);
    put_count(filling, places->longest_size, flow->longest_bytes);
    put_duration(filling, places->time, flow->ticks);
    put_duration(filling, places->longest_time, flow->longest_ticks);
    put_span(filling, places->start, places->end, flow->span);
}

static void fill(struct filling *filling, struct probe_mpi_file file)
{
    put_count(filling, MPIIO_INDEP_OPENS, file.independent_opens);
    put_count(filling, MPIIO_COLL_OPENS, file.collective_opens);
    put_count(filling, MPIIO_SYNCS, file.syncs);
    put_count(filling, MPIIO_HINTS, file.hints);
    put_count(filling, MPIIO_VIEWS, file.views);
    put_count(filling, MPIIO_MODE, file.mode);
    put_count(filling, MPIIO_RW_SWITCHES, file.switches);
    put_duration(filling, MPIIO_F_META_TIME, file.meta_ticks);
    put_span(filling, MPIIO_F_OPEN_START_TIMESTAMP, MPIIO_F_OPEN_END_TIMESTAMP, file.opens);
    put_span(filling, MPIIO_F_CLOSE_START_TIMESTAMP, MPIIO_F_CLOSE_END_TIMESTAMP, file.closes);
    for (int direction = 0; direction < PROBE_DIRECTIONS; direction++)
        put_flow(filling, &file.flows[direction], &flow_places[direction]);
    for (size_t i = 0; i < ARRAY_LENGTH(file.sizes); i++)
        file.sizes[i] = (struct probe_value){probe_view_count(filling->view, file.sizes[i].value),
                                             probe_view_count(filling->view, file.sizes[i].count)};
    probe_put_commonest(file.sizes, ARRAY_LENGTH(file.sizes),
                        &filling->record.counters[MPIIO_ACCESS1_ACCESS]);
}

int probe_view_mpi_files(struct probe_view *view, const struct probe_timeline *timeline,
                         const struct io_visitor *visitor, struct error *error)
{
    const struct probe_mpi *block =
        probe_view_first(view, offsetof(struct probe_header, mpi), sizeof(*block));
    int64_t head = block ? PROBE_LOAD(block->files) : 0;
    char name[PROBE_NAME_BYTES];

    if (!head || !probe_view_refresh(view))
        return 0;
    for (const struct probe_mpi_file *file = probe_view_block(view, head, sizeof(*file)); file;
         file = probe_view_next(view, file, PROBE_LOAD(file->next), sizeof(*file))) {
        struct filling filling = {
            view, probe_view_scale(view, timeline),
            .record = {.module = IO_MPIIO,
                       .path = name,
                       .process = {.rank = view->identity.rank, .pid = view->identity.pid}}};
        if (!probe_view_name(view, PROBE_LOAD(file->file), name))
            continue;
        fill(&filling, PROBE_COPY(probe_mpi_file, *file));
        if (visitor->file(visitor->context, &filling.record, error) < 0)
            return -1;
    }
    return 0;
}
