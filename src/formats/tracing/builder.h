/* Makes a job's trace out of what a foreign one holds: enters, leaves, instants and messages, in
 * order of time within each thread. Processes go by ids, which for ranks are their world ranks.
 * The first failure is kept, and all later calls do nothing, so a reader need only look at `failed`
 * in its loops. */
#pragma once

#include "formats/tracing/tape.h"
#include "model/job.h"

/* What was wrong with the events. Each gets one warning, which names a region. */
enum mistake {
    MISTAKE_NOT_ENTERED,
    MISTAKE_NOT_LEFT,
    MISTAKE_OVERLAP,
    MISTAKE_ONE_ID,
    MISTAKE_TOO_DEEP,
    MISTAKE_INSIDE_CALL,
    MISTAKE_COUNT
};

struct trace_builder {
    struct job *job;
    struct error *error;
    bool failed;

    struct tape *tape;
    struct arena arena;
    struct builder_process *processes;
    struct builder_region *regions;
    struct lane *lanes, *recent_lane;
    size_t member_count, held_count;
    int64_t earliest_ns, latest_ns;
    int64_t backward_steps, longest_step_ns;
    struct {
        int64_t count;
        int32_t region; /* where it was first made */
    } mistakes[MISTAKE_COUNT];
};

void builder_start(struct trace_builder *builder, struct job *job, struct error *error);
/* Hands the trace to the job, with its duration, warnings and `mpi_time`, and releases the builder.
 * With a `status` below 0 it only releases. A cut trace needs builder_cut() first. */
int builder_finish(struct trace_builder *builder, int status);

/* Keeps the failure unless there is one already, and gives -1. */
int builder_fail(struct trace_builder *builder, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Notes that events are missing at the end. The caller gives the warning. */
void builder_cut(struct trace_builder *builder);

/* Finds the process, or adds it as that rank of world 0. NULL after a failure. */
struct mpi_process *builder_process(struct trace_builder *builder, int32_t id);
/* Finds the region of that name and role, or adds a copy. MPI_NONE after a failure. */
int32_t builder_region(struct trace_builder *builder, const struct mpi_region *region);
/* Adds a communicator of processes' ids. MPI_NONE after a failure. */
int32_t builder_communicator(struct trace_builder *builder, const struct mpi_communicator *members);
/* Adds one of ranks 0 to `size` - 1. */
int32_t builder_world(struct trace_builder *builder, size_t size);
/* Finds or adds a thread, and its process. NULL after a failure. */
struct lane *builder_lane(struct trace_builder *builder, int32_t id, int32_t thread);

/* A time in seconds as nanoseconds. One that no run can have is a failure. */
int64_t builder_time(struct trace_builder *builder, double time_s);
