/* The blocks of a process's file (probe_file.h) that hold its MPI calls and named states. */
#pragma once

#include "wire/probe_file.h"
#include "wire/probe_mpi_calls.h"

enum {
    PROBE_MPI_NONE = -1, /* for a peer, a tag, or the number of a communicator */
    PROBE_MPI_ANY = -2,
    PROBE_MPI_SIZE_CLASSES = 32,
    PROBE_MPI_STATE_DEPTH = 64,
    PROBE_MPI_PAYLOAD_BYTES = 32,
};

enum probe_mpi_phase {
    PROBE_MPI_OUTSIDE,  /* it has only named states, so far */
    PROBE_MPI_UNKNOWN,  /* it started an MPI that is not measured; `library` names it */
    PROBE_MPI_STARTING, /* inside MPI_Init: the rank is the launcher's word, and the size is 0 */
    PROBE_MPI_RUNNING,
    PROBE_MPI_FINALIZED, /* it has entered MPI_Finalize */
};

/* What probe_header.mpi links to. The phase is written after what it vouches for. */
struct probe_mpi {
    int32_t phase, rank, size;
    uint64_t world_key;
    int64_t init_start, init_end, finalize_start;
    int64_t threads, definitions, pairs, files; /* lists */
    int64_t uncounted_calls;
    char library[64];
};

enum probe_mpi_defined {
    PROBE_MPI_ROW,
    PROBE_MPI_COMMUNICATOR,
    PROBE_MPI_STATE,
    PROBE_MPI_DESCRIPTION,
    PROBE_MPI_DEFINED_KINDS
};

/* Starts each of the next three. Those of a kind are numbered from 0, in the order of their links;
 * states from PROBE_MPI_FIRST_STATE. */
struct probe_mpi_definition {
    int64_t next;
    int32_t kind;
};

/* What one thread did in one region, from one site. A call is counted when it has ended. */
struct probe_mpi_row {
    struct probe_mpi_definition definition;
    int64_t count, bytes, ticks, nested_ticks;
    int64_t offset;
    uint32_t object; /* a link / 8, to a path ended by NUL; 0 for no site */
    int32_t region;
};

struct probe_mpi_group { /* a communicator */
    struct probe_mpi_definition definition;
    uint64_t key;
    int32_t size, rank, remote_size, side;
};

/* A new state, or a later description of one. Empty texts say nothing. */
struct probe_mpi_state {
    struct probe_mpi_definition definition;
    int64_t id;     /* INT64_MIN for none */
    int32_t region; /* that a description is of */
    int32_t is_instant;
    char name[128], colour[32], format[64];
};

/* The id of a state that MPE's events `start` and `end` open and close. */
static inline int64_t probe_mpi_state_id(int32_t start, int32_t end)
{
    return (int64_t)((uint64_t)((uint32_t)end - (uint32_t)start) << 32 | (uint32_t)start);
}

static inline int32_t probe_mpi_state_start(int64_t id)
{
    return (int32_t)(uint32_t)id;
}

static inline int32_t probe_mpi_state_end(int64_t id)
{
    return (int32_t)((uint32_t)id + (uint32_t)((uint64_t)id >> 32));
}

struct probe_mpi_pair {
    int64_t next;
    int64_t peer, messages, bytes;
};

struct probe_mpi_open_state {
    int64_t row, start;
    int64_t call_ticks_before; /* the thread's, when it was entered */
    int64_t inner_ticks;       /* in the states that it held, outside their calls */
};

/* Fruitless tests and probes in a row, which are not yet in the trace. */
struct probe_mpi_polls {
    int64_t count, start, end;
    int32_t row, peer, tag;
    int64_t since; /* the start, or that of the spans before it in a spin that was only preempted */
    int64_t spins; /* polls since then with nothing between them */
};

struct probe_mpi_thread {
    int64_t next;
    struct probe_busy
        busy; /* `since` is set last, and so is the sequence number of the next three */
    int32_t row, peer, tag;
    int32_t tid;
    int64_t lost_calls;
    struct probe_mpi_polls polls;
    int64_t io_ticks;        /* of file I/O inside calls that have ended */
    int64_t io_ticks_before; /* 1 + the thread's I/O time, during a call that can do I/O; else 0 */
    int64_t first_chunk, trace_has_ended;
    int64_t drained_chunks;                   /* the one field that the recorder writes */
    int64_t sizes[2][PROBE_MPI_SIZE_CLASSES]; /* of messages, and of collectives */
    int64_t depth;
    struct probe_mpi_open_state states[PROBE_MPI_STATE_DEPTH];
};

/* A trace is chunks of records. The first word of each has its kind in the lowest 4 bits, then a
 * number (28 bits), then a value (32). */
enum probe_mpi_record {
    RECORD_CALL,      /* row, ticks; start */
    RECORD_LONG_CALL, /* row; start; end; count */
    RECORD_MARK,      /* row, enum probe_mpi_mark; time; four words of payload if it says so */
    RECORD_MOMENT,    /* none; the time of the details that follow it */
    /* 1 + communicator, request; the peer in the upper half and the tag in the lower; bytes */
    RECORD_SEND,
    RECORD_RECEIVE,
    RECORD_COLLECTIVE,
    RECORD_PUT,
    RECORD_GET,
    /* none, request */
    RECORD_SENT,
    RECORD_POST,
    RECORD_CANCEL,
    RECORD_JOINED,
    RECORD_KINDS
};

enum probe_mpi_mark {
    MARK_ENTER,
    MARK_LEAVE,
    MARK_INSTANT,
    MARK_WITH_PAYLOAD = 4,
};

enum {
    RECORD_KIND_BITS = 4,
    RECORD_NUMBERS = 1 << 28,
};

enum probe_mpi_access {
    PROBE_INDEPENDENT,
    PROBE_COLLECTIVE,
    PROBE_SPLIT,
    PROBE_NONBLOCKING,
    PROBE_ACCESSES
};

struct probe_mpi_flow {
    int64_t calls[PROBE_ACCESSES], bytes, ticks;
    int64_t longest_ticks, longest_bytes;
    struct probe_span span;
    int64_t size_classes[PROBE_SIZE_CLASSES];
};

/* What a process did to one file through MPI-IO. */
struct probe_mpi_file {
    int64_t next;
    int64_t file; /* a link to the probe_file that has its name */
    int64_t independent_opens, collective_opens, syncs, hints, views, mode, switches;
    int64_t meta_ticks;
    struct probe_span opens, closes;
    struct probe_mpi_flow flows[PROBE_DIRECTIONS];
    struct probe_value sizes[PROBE_FIRST_VALUES + PROBE_LATER_VALUES];
};
