/* Traces made to order, for the tests of any folder. Times are in milliseconds. Communicator 0 is
 * the world, and each rank has the same number of threads. */
#pragma once

#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/job.h"

struct made_thread {
    struct trace_event *events;
    size_t count;
    double offset_ms, drift; /* of its clock */
};

struct made_trace {
    struct job *job;
    struct made_thread *threads;
    size_t thread_count;
    int latest;   /* the thread of the last call, which details are added to */
    int32_t site; /* of the calls that follow */
};

/* Small, so that a call and its details are often in different ones. */
enum {
    MADE_BLOCK_EVENTS = 7
};

static inline int made_trace_read(void *source, const struct trace_thread *thread, size_t index,
                                  struct trace_block *block, struct error *error)
{
    const struct made_thread *made = &((struct made_trace *)source)->threads[thread->source_key];
    size_t first = index * MADE_BLOCK_EVENTS, left = made->count - first;

    (void)error;
    block->count = left < MADE_BLOCK_EVENTS ? left : MADE_BLOCK_EVENTS;
    block->payload_count = 0;
    memcpy(block->events, made->events + first, block->count * sizeof(*block->events));
    return 0;
}

static inline void made_trace_destroy(void *source)
{
    struct made_trace *trace = source;

    for (size_t i = 0; i < trace->thread_count; i++)
        free(trace->threads[i].events);
    free(trace->threads);
    free(trace);
}

static inline int32_t made_communicator(struct made_trace *trace, const int32_t *members,
                                        size_t count, size_t first_side_count)
{
    struct job_mpi *mpi = &trace->job->mpi;
    int32_t *copy = arena_alloc(&trace->job->arena, count, sizeof(*copy));

    for (size_t i = 0; i < count; i++)
        copy[i] = members ? members[i] : (int32_t)i;
    *ARRAY_APPEND(mpi->communicators, mpi->communicator_count) =
        (struct mpi_communicator){copy, count, first_side_count};
    return (int32_t)mpi->communicator_count - 1;
}

/* It ends with its job. */
static inline struct made_trace *made_trace(int ranks, int threads_per_rank)
{
    struct made_trace *trace = calloc(1, sizeof(*trace));
    struct job_mpi *mpi = &(trace->job = job_create())->mpi;

    for (int rank = 0; rank < ranks; rank++) {
        *ARRAY_APPEND(mpi->processes, mpi->process_count) =
            (struct mpi_process){.rank = rank, .start_ns = MPI_NO_TIME, .end_ns = MPI_NO_TIME};
        for (int number = 0; number < threads_per_rank; number++)
            *ARRAY_APPEND(mpi->threads, mpi->thread_count) = (struct trace_thread){
                .process = rank, .number = number, .source_key = trace->thread_count++};
    }
    trace->threads = calloc(trace->thread_count, sizeof(*trace->threads));
    trace->site = MPI_NONE;
    mpi->read_block = made_trace_read;
    mpi->source = trace;
    trace->job->duration_s = 0;
    made_communicator(trace, NULL, (size_t)ranks, 0);
    assert_int_equal(job_adopt(trace->job, trace, made_trace_destroy), 0);
    return trace;
}

static inline int32_t made_region(struct made_trace *trace, const char *name)
{
    struct job_mpi *mpi = &trace->job->mpi;

    for (size_t i = 0; i < mpi->region_count; i++)
        if (strcmp(mpi->regions[i].name, name) == 0)
            return (int32_t)i;
    *ARRAY_APPEND(mpi->regions, mpi->region_count) =
        (struct mpi_region){.name = name, .role = mpi_role_of(name)};
    return (int32_t)mpi->region_count - 1;
}

/* The calls that follow are at that line of solver.c. */
static inline void made_at(struct made_trace *trace, int line)
{
    struct job_mpi *mpi = &trace->job->mpi;

    for (trace->site = 0; (size_t)trace->site < mpi->site_count; trace->site++)
        if (mpi->sites[trace->site].line == line)
            return;
    *ARRAY_APPEND(mpi->sites, mpi->site_count) =
        (struct mpi_site){"/bin/app", (uint64_t)line, "solve", "/src/solver.c", line};
}

static inline void made_add(struct made_trace *trace, int thread, struct trace_event event)
{
    struct made_thread *made = &trace->threads[thread];
    struct trace_thread *described = &trace->job->mpi.threads[thread];

    *ARRAY_APPEND(made->events, made->count) = event;
    described->event_count = (int64_t)made->count;
    described->block_count = (made->count + MADE_BLOCK_EVENTS - 1) / MADE_BLOCK_EVENTS;
    trace->job->duration_s = fmax(trace->job->duration_s, (double)event.end_ns / 1e9);
    trace->latest = thread;
}

static inline void made_event(struct made_trace *trace, int thread, enum trace_kind kind,
                              const char *name, double start_ms, double end_ms)
{
    const struct made_thread *made = &trace->threads[thread];

    made_add(trace, thread,
             (struct trace_event){
                 .start_ns = llround((start_ms * (1 + made->drift) + made->offset_ms) * 1e6),
                 .end_ns = llround((end_ms * (1 + made->drift) + made->offset_ms) * 1e6),
                 .kind = kind,
                 .region = made_region(trace, name),
                 .site = trace->site,
                 .payload = MPI_NONE,
                 .count = 1});
}

static inline void made_call(struct made_trace *trace, int thread, const char *name,
                             double start_ms, double end_ms)
{
    made_event(trace, thread, TRACE_CALL, name, start_ms, end_ms);
}

/* Adds to the last call: made_detail(trace, TRACE_SEND, .peer = 1, .tag = 7). */
#define made_detail(trace, ...) made_add_detail(trace, (struct trace_event){.kind = __VA_ARGS__})

static inline void made_add_detail(struct made_trace *trace, struct trace_event detail)
{
    const struct made_thread *made = &trace->threads[trace->latest];

    detail.start_ns = made->events[made->count - 1].start_ns;
    detail.end_ns = made->events[made->count - 1].end_ns;
    made_add(trace, trace->latest, detail);
}

static inline void made_send(struct made_trace *trace, int thread, int to, double start_ms,
                             double end_ms)
{
    made_call(trace, thread, "MPI_Send", start_ms, end_ms);
    made_detail(trace, TRACE_SEND, .peer = to, .bytes = 8);
}

static inline void made_receive(struct made_trace *trace, int thread, int from, double start_ms,
                                double end_ms)
{
    made_call(trace, thread, "MPI_Recv", start_ms, end_ms);
    made_detail(trace, TRACE_RECEIVE, .peer = from, .bytes = 8);
}

static inline void made_collective(struct made_trace *trace, int thread, const char *name, int root,
                                   double start_ms, double end_ms)
{
    made_call(trace, thread, name, start_ms, end_ms);
    made_detail(trace, TRACE_COLLECTIVE, .peer = root, .bytes = 8);
}
