/* What the writers of traces share: one thread's events as calls with their details, and the ranks
 * that processes have in communicators. */
#pragma once

#include "model/job.h"

struct outline_call {
    struct trace_event event; /* its region is MPI_NONE around a detail that has no call */
    const struct trace_event *details;
    size_t detail_count;
};

/* They return 0 to go on, or -1 with `error` set. */
struct outline_visitor {
    int (*call)(void *context, const struct outline_call *call, struct error *error);
    /* An enter, a leave or an instant. `payload` may be NULL. */
    int (*mark)(void *context, const struct trace_event *event, const char *payload,
                struct error *error);
    void *context;
};

/* Times start from 0 and never go back, and every state is left. */
int outline_thread(const struct job_mpi *mpi, const struct trace_thread *thread,
                   const struct outline_visitor *visitor, struct error *error);

/* Whether a detail happens as its call ends, and not as it starts. */
static inline bool outline_is_completion(const struct trace_event *detail)
{
    return detail->kind == TRACE_RECEIVE || detail->kind == TRACE_SENT ||
           detail->kind == TRACE_JOINED || detail->kind == TRACE_CANCEL;
}

/* The call's TRACE_COLLECTIVE, or NULL. */
const struct trace_event *outline_collective(const struct outline_call *call);

/* Says that the job has no trace, and how to get one. */
int outline_fail_untraced(const struct job *job, struct error *error);

struct roster {
    const struct job_mpi *mpi;
    struct roster_entry **sorted; /* by communicator, made when first needed */
    int32_t **ranks;              /* likewise, and then by place */
    struct arena arena;
};

/* Where a process stands among the members, or MPI_NONE. Running out of memory shows in the arena.
 * Either index may be below 0. */
int32_t roster_place(struct roster *roster, int32_t communicator, int32_t process);
/* Whether its members are all the job's processes, in order. */
bool roster_is_everybody(const struct job_mpi *mpi, const struct mpi_communicator *communicator);

/* Which side of an intercommunicator a place is on. */
static inline bool roster_on_second_side(const struct mpi_communicator *communicator, int32_t place)
{
    return communicator->first_side_count && (size_t)place >= communicator->first_side_count;
}

/* The rank on that side. The members that left no data are not counted: no format can name them. */
int32_t roster_rank(struct roster *roster, int32_t communicator, int32_t place);
