/* A job's MPI calls and named states: a profile, a trace, or both. The definitions sit in memory.
 * The profile is read through a visitor, and the trace in blocks. Processes, regions, sites and
 * communicators are known by their index. Times are nanoseconds since the job's start. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "model/mpi_region.h"

struct job;
struct node;

enum {
    MPI_NONE = -1, /* no such index, or none that is known */
    MPI_ANY = -2,  /* a wildcard for a peer or a tag */
    /* Class 0 is for empty messages, class n for 2^(n-1) to 2^n - 1 bytes, the last for all above.
     */
    MPI_SIZE_CLASSES = 32,
};

#define MPI_NO_TIME INT64_MIN

/* A rank, or a process outside MPI that names states. */
struct mpi_process {
    int32_t world; /* counts the job's launches from 0, in order of time; MPI_NONE outside MPI */
    int32_t rank;  /* in that world; MPI_NONE outside MPI */
    int32_t pid;   /* 0 if unknown */
    const struct node *node; /* NULL if unknown */
    /* From the end of MPI_Init to the start of MPI_Finalize, or else to when it was last seen.
     * MPI_NO_TIME in a source that has only a trace. */
    int64_t start_ns, end_ns;
    bool finalized;
    /* A time t of its trace is read as t + clock_shift_ns + t * clock_drift. */
    int64_t clock_shift_ns;
    double clock_drift;
};

/* The two sides of an intercommunicator are one entry, with the second side's members last. */
struct mpi_communicator {
    const int32_t *members; /* processes, by their rank in it; MPI_NONE where one left no data */
    size_t member_count;
    size_t first_side_count; /* 0 unless it is an intercommunicator */
};

/* All that one process did in one region, from one site. Several such rows add up. */
struct mpi_calls {
    int32_t process, region, site;
    int64_t count, bytes;       /* sent; received, for a call that only receives */
    int64_t time_ns, nested_ns; /* in all, and in the states and calls inside it */
};

/* Point-to-point messages and one-sided transfers, counted at their origin. */
struct mpi_pair {
    int32_t from, to;
    int64_t messages, bytes;
};

struct mpi_sizes {
    int32_t process;
    bool collective;
    int64_t counts[MPI_SIZE_CLASSES];
};

/* The time that a process spent inside MPI in each of some even bins. */
struct mpi_heat {
    int32_t process;
    int64_t start_ns, bin_ns;
    size_t bin_count;
    const int64_t *inside_ns;
};

/* A call that had not returned when its process was last seen. Its time is in `mpi_calls` too. */
struct mpi_pending {
    int32_t process, thread, region, site;
    int32_t peer, tag;
    int64_t since_ns;
};

/* Any of these may be NULL. They return 0 to go on, or -1 with `error` set. */
struct mpi_visitor {
    int (*calls)(void *context, const struct mpi_calls *calls, struct error *error);
    int (*pair)(void *context, const struct mpi_pair *pair, struct error *error);
    int (*sizes)(void *context, const struct mpi_sizes *sizes, struct error *error);
    int (*heat)(void *context, const struct mpi_heat *heat, struct error *error);
    int (*pending)(void *context, const struct mpi_pending *pending, struct error *error);
    void *context;
};

/* These numbers are in files. */
enum trace_kind {
    TRACE_CALL,  /* an MPI call, from start to end; no call lies in another */
    TRACE_ENTER, /* a state; those of a thread nest, but the last may never be left */
    TRACE_LEAVE,
    TRACE_INSTANT,

    /* The rest are details. Each follows the call that it belongs to, and has that call's times.
     * One that a program logged by itself, outside any call, has its own time and no length. */
    TRACE_SEND,       /* peer, communicator, tag, bytes; a request unless it ends in this call */
    TRACE_SENT,       /* request: that send is complete */
    TRACE_POST,       /* request: a receive is posted. A source may lack these. */
    TRACE_RECEIVE,    /* the true peer, communicator, tag, bytes; a request if it had a post */
    TRACE_CANCEL,     /* request: it never took effect */
    TRACE_COLLECTIVE, /* communicator, bytes, and the root as peer; a request if nonblocking */
    TRACE_JOINED,     /* request: that collective is complete */
    TRACE_PUT,        /* one-sided: peer, bytes */
    TRACE_GET,
    TRACE_KIND_COUNT
};

struct trace_event {
    int64_t start_ns, end_ns;
    enum trace_kind kind;
    union {
        struct { /* up to TRACE_INSTANT */
            int32_t region, site;
            int32_t payload; /* an index, or MPI_NONE */
            int64_t count;   /* of calls; above 1 where fruitless tests were folded into one span */
        };
        struct {          /* details */
            int32_t peer; /* a process */
            int32_t communicator, tag;
            uint32_t request; /* 0 for none; unique among a process's open requests */
            int64_t bytes;
        };
    };
};

enum {
    TRACE_BLOCK_EVENTS = 1024,
    TRACE_BLOCK_PAYLOADS = 128,
    TRACE_PAYLOAD_BYTES = 32, /* as MPE's: packed big-endian values, or text padded with NULs */
};

/* Some of one thread's events, in order of their start. A call's details may be in the next one. */
struct trace_block {
    size_t count, payload_count;
    struct trace_event events[TRACE_BLOCK_EVENTS];
    char payloads[TRACE_BLOCK_PAYLOADS][TRACE_PAYLOAD_BYTES];
};

struct trace_thread {
    int32_t process;
    int32_t number; /* from 0 in its process */
    size_t block_count;
    int64_t event_count;
    int64_t lost_calls; /* that came after its last event, and are only in the profile */
    size_t source_key;
};

/* What clocks_align() did. */
struct mpi_clocks {
    size_t corrected; /* nodes or, where those are not known, processes */
    int64_t largest_shift_ns;
    int64_t error_ns; /* by which corrected clocks may still be off */
};

/* The job frees the five arrays, which grow by ARRAY_APPEND. The rest is in its arena. */
struct job_mpi {
    struct mpi_process *processes; /* in order of world and rank, and then those outside MPI */
    size_t process_count;
    struct mpi_region *regions;
    size_t region_count;
    struct mpi_site *sites;
    size_t site_count;
    struct mpi_communicator *communicators;
    size_t communicator_count;
    struct trace_thread *threads; /* in order of process and number; none without a trace */
    size_t thread_count;

    const char *library;     /* "Open MPI" or "MPICH"; NULL if unknown */
    const char *unavailable; /* why a job that uses MPI has no data here, where that is known */
    bool trace_is_cut;       /* events are missing at its end; a warning says why */
    struct mpi_clocks clocks;

    /* A source checks every index that it gives, so its readers need not. */
    int (*visit)(void *source, const struct mpi_visitor *visitor, struct error *error);
    int (*read_block)(void *source, const struct trace_thread *thread, size_t index,
                      struct trace_block *block, struct error *error);
    void *source;      /* see job_adopt() */
    int64_t offset_ns; /* added to the source's times by the two functions below */
};

/* Goes through the profile, in no particular order. Does nothing where there is none. */
int mpi_visit(const struct job_mpi *mpi, const struct mpi_visitor *visitor, struct error *error);
/* Reads any of a thread's blocks, on the job's clock. */
int trace_read_block(const struct job_mpi *mpi, const struct trace_thread *thread, size_t index,
                     struct trace_block *block, struct error *error);

/* What the correction of a process's clock adds to a time. */
static inline int64_t mpi_clock_shift_ns(const struct mpi_process *process, int64_t time_ns)
{
    return process->clock_shift_ns + (int64_t)((double)time_ns * process->clock_drift);
}

/* Makes everything later by that much. */
void mpi_shift(struct job_mpi *mpi, int64_t shift_ns);
void mpi_release(struct job_mpi *mpi);

static inline size_t mpi_size_class(int64_t bytes)
{
    size_t class = bytes > 0 ? 64 - (size_t)__builtin_clzll((uint64_t)bytes) : 0;

    return class < MPI_SIZE_CLASSES ? class : MPI_SIZE_CLASSES - 1;
}
