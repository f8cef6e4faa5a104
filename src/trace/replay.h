/* Goes through a trace once, in bounded memory: closes its spans, matches its messages and
 * collectives, and works out who waited for whom. Threads are indices into `job_mpi.threads`.
 *
 * Things are given as soon as all about them is known. That is roughly in order of time, but NOT
 * in order within a thread: a call that waited may come after later ones. */
#pragma once

#include "model/mpi.h"
#include "model/mpi_wait.h"

/* A call, a state, or an instant, which has no length. */
struct trace_span {
    int64_t start_ns, end_ns;
    int64_t exclusive_ns; /* outside the states and calls in it */
    int64_t count;        /* of calls; above 1 for folded tests */
    int64_t bytes;        /* sent; received, for a call that only receives */
    int64_t wait_ns;      /* a call waits from its start */
    /* TRACE_PAYLOAD_BYTES each, or NULL. A state may have one from each end; a call has none. */
    const char *payload, *end_payload;
    int32_t thread, process;
    int32_t depth; /* the number of states around it */
    int32_t region, site;
    int32_t culprit; /* the process that it waited for, or MPI_NONE */
    enum wait_kind wait_kind;
    bool unfinished; /* a state that was never left, and ends with its thread's last event */
};

struct trace_message {
    int64_t send_ns, receive_ns; /* the start of the sending call; the end of the receiving one */
    int64_t bytes;
    int32_t from_thread, to_thread;
    int32_t from, to; /* processes */
    int32_t communicator, tag;
};

struct trace_member {
    int64_t enter_ns, leave_ns; /* the latter is MPI_NO_TIME in a nonblocking collective */
    int64_t bytes;
    int32_t process;
};

/* One that all its members were seen to enter. */
struct trace_collective {
    int32_t region;                     /* of the call that began it, or MPI_NONE */
    enum mpi_role role;                 /* that of its blocking form */
    int32_t root;                       /* a process, or MPI_NONE */
    const struct trace_member *members; /* by their rank in the communicator */
    size_t member_count, first_side_count;
};

/* Any of these may be NULL. They return 0 to go on, or -1 with `error` set. What they are given
 * lasts only until they return. */
struct replay_visitor {
    int (*span)(void *context, const struct trace_span *span, struct error *error);
    int (*instant)(void *context, const struct trace_span *instant, struct error *error);
    int (*message)(void *context, const struct trace_message *message, struct error *error);
    int (*collective)(void *context, const struct trace_collective *collective,
                      struct error *error);
    /* Each send, put, get and collective as it is read, whether or not it will find its match. */
    int (*transfer)(void *context, int32_t process, const struct trace_event *detail,
                    struct error *error);
    void *context;
    const struct replay_visitor *next; /* is given the same, which spares it a replay of its own */
};

struct replay_totals {
    int64_t events;
    int64_t matched; /* messages */
    int64_t unmatched_sends, unmatched_receives;
    int64_t backward;                         /* matched, and received before they were sent */
    int64_t collectives, partial_collectives; /* the latter counts calls, and they have no waits */
    bool overflowed; /* so much was open at once that some messages or states were given up */
};

/* `totals` may be NULL. Does nothing where there is no trace. */
int trace_replay(const struct job_mpi *mpi, const struct replay_visitor *visitor,
                 struct replay_totals *totals, struct error *error);
