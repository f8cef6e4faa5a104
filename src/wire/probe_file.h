/* How the probe, inside a job's processes, hands its measurements to the node's recorder.
 *
 * The recorder makes a private folder in node-local memory and names it in the environment. Each
 * program, at its first file I/O, makes one file there and maps it. So a program that does none
 * leaves no file, and a process that calls exec can leave several. */
#pragma once

#include <stdint.h>

/* An absolute path. Without it the probe passes every call through. */
#define PROBE_FOLDER_VARIABLE "SONDE_PROBE_DIR"
/* "1" keeps every operation as well as the counters. */
#define PROBE_TRACE_VARIABLE "SONDE_PROBE_TRACE"

/* A process's file is named PID-NUMBER.probe. */
#define PROBE_FILE_SUFFIX ".probe"
/* Holds a struct probe_budget. In a folder without it, nothing caps the mapped bytes. */
#define PROBE_BUDGET_NAME "budget"

/* Shared by all of a node's processes, and changed atomically. Traces stop growing at half of the
 * cap, which leaves room for counters. */
struct probe_budget {
    int64_t cap_bytes, used_bytes;
    int64_t clock;               /* the enum probe_clock that suits this node */
    int64_t mpi_traces_end;      /* set by the recorder */
    int64_t unasked_trace_bytes; /* of MPI traces, without PROBE_TRACE_VARIABLE */
};

/* What a tick is. */
enum probe_clock {
    PROBE_MONOTONIC_NS,
    PROBE_CYCLES
};

/* The rest is a process's file, in the machine's byte order: a header, and blocks that it leads to.
 * A link is a block's offset in the file, a multiple of 8, or 0 for none. A block is complete
 * before anything links to it. Lists grow at the front, so their links fall. The process reads no
 * address back from the file, so damage to it cannot crash the job. */
#define PROBE_MAGIC UINT64_C(0x626f7265646e6f53)

enum {
    PROBE_VERSION = 1,
    PROBE_NAME_BYTES = 4096,
};

/* The process holds a shared flock for as long as it has the header mapped. */
enum {
    PROBE_EXIT_NAME_BYTES = 16
};

/* Written as the process ends, unless a signal ends it. */
struct probe_exit {
    char name[PROBE_EXIT_NAME_BYTES]; /* as the kernel has it */
    int64_t user_us, system_us;
};

struct probe_header {
    uint64_t magic; /* written last */
    int32_t version, clock;
    int32_t pid, rank; /* a rank of -1 is none */
    int64_t started_ns;
    int64_t threads, files; /* lists */
    int64_t uncounted_calls;
    char program[64];
    int64_t mpi; /* a link: see probe_mpi.h */
    struct probe_exit exit;
};

enum probe_layer {
    PROBE_POSIX,
    PROBE_STDIO,
    PROBE_LAYERS
};

enum probe_direction {
    PROBE_READ,
    PROBE_WRITE,
    PROBE_DIRECTIONS
};

/* A thread clears `since` before it adds to `ticks`. So whoever reads `ticks` first may miss a call
 * for a moment, but never counts one twice. */
struct probe_busy {
    int64_t ticks;
    int64_t since; /* the start of the call in progress, or 0 */
};

/* One thread's totals. When it ends, a later thread goes on with them. */
struct probe_thread {
    int64_t next;
    int64_t tid;
    int64_t bytes[PROBE_DIRECTIONS], meta_calls;
    struct probe_busy busy[PROBE_LAYERS];
    int64_t first_chunk, dropped_operations;
    int64_t drained_chunks; /* the one field that the recorder writes */
};

/* Calls that move no data. */
enum probe_event {
    PROBE_OPEN,
    PROBE_FILENO,
    PROBE_DUP,
    PROBE_CLOSE,
    PROBE_SEEK,
    PROBE_STAT,
    PROBE_MMAP,
    PROBE_FSYNC,
    PROBE_FDSYNC,
    PROBE_RENAME_SOURCE,
    PROBE_RENAME_TARGET,
    PROBE_UNLINK,
    PROBE_MKDIR,
    PROBE_READDIR,
    PROBE_OTHER,
    PROBE_FAILED,
    PROBE_FOPEN, /* from here on, stdio's */
    PROBE_FDOPEN,
    PROBE_FCLOSE,
    PROBE_FSEEK,
    PROBE_FFLUSH,
    PROBE_EVENTS
};

/* From the start of the first call of some kind to the end of the last. */
struct probe_span {
    int64_t start, end;
};

struct probe_event_times {
    int64_t meta_ticks, sync_ticks;
    struct probe_span opens, closes;
};

/* What all threads share of one file. */
struct probe_file {
    int64_t next;
    int64_t flows;        /* a list */
    int64_t renamed_from; /* a link to a file */
    int64_t folded_files;
    int32_t mode, block_bytes;
    int64_t events[PROBE_EVENTS];
    struct probe_event_times times[PROBE_LAYERS];
    char name[]; /* ended by NUL */
};

/* The reads, or the writes, of one thread on one file through one layer. */
struct probe_flow {
    int64_t next;
    int32_t layer, direction;
    int64_t calls, bytes, ticks;
    int64_t end_byte; /* one past the highest */
    struct probe_span span;
};

enum probe_measure {
    PROBE_SIZES,
    PROBE_STRIDES,
    PROBE_MEASURES
};

enum {
    PROBE_SIZE_CLASSES = 10,
    PROBE_FIRST_VALUES = 4,
    PROBE_LATER_VALUES = 28, /* Darshan too follows the first 32 distinct values */
    PROBE_MEMORY_ALIGNMENT = 8,
};

struct probe_value {
    int64_t value, count; /* a value of 0 marks a free place */
};

struct probe_later_values {
    struct probe_value values[PROBE_MEASURES][PROBE_LATER_VALUES];
};

/* A flow of the POSIX layer is the start of one of these. */
struct probe_pattern {
    struct probe_flow flow;
    int64_t consecutive, strided; /* together, the sequential calls */
    int64_t switches, memory_unaligned, file_unaligned;
    int64_t longest_ticks, longest_bytes;
    int64_t later_values; /* a link */
    int64_t size_classes[PROBE_SIZE_CLASSES];
    struct probe_value values[PROBE_MEASURES][PROBE_FIRST_VALUES];
};

/* The kind of a traced call is an event, or one of these plus a direction. */
enum {
    PROBE_POSIX_TRANSFER = PROBE_EVENTS,
    PROBE_STDIO_TRANSFER = PROBE_POSIX_TRANSFER + PROBE_DIRECTIONS,
    PROBE_KINDS = PROBE_STDIO_TRANSFER + PROBE_DIRECTIONS,
    PROBE_KIND_BITS = 8,
};

/* A call in a trace takes either these five words or one repeat. */
struct probe_operation {
    uint64_t what; /* from the top: the thread's id (24 bits), the kind (8), the file's link / 8 */
    int64_t offset, bytes;
    int64_t start, end;
};

/* A repeat is a call like the one before it, at the offset where that one ended. Only small calls
 * in a row come fast enough for a trace's memory to matter. From the top: this bit, the ticks since
 * the end of the call before (31 bits), the ticks that it took (32). */
#define PROBE_REPEAT (UINT64_C(1) << 63)

enum {
    PROBE_OPERATION_WORDS = sizeof(struct probe_operation) / sizeof(uint64_t)
};

/* A piece of one thread's trace. The thread sets `next` once it is full, and uses it again after
 * the recorder has counted it in `drained_chunks`. */
struct probe_chunk {
    int64_t next;
    int64_t word_count;
    uint64_t words[];
};
