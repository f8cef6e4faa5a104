/* A job's file I/O. There can be more of it than fits in memory, so it is read through visitors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"
#include "model/io_counters.h"

struct job;

enum {
    IO_ALL_RANKS = -1, /* the records of all ranks, merged into one */
    IO_NO_RANK = -2,   /* a process outside MPI */
};

/* Who did the I/O. */
struct io_process {
    int32_t rank;
    int32_t pid;      /* 0 if unknown */
    const char *node; /* NULL if unknown */
};

/* What one process, or all ranks together, did to one file through one interface. Paths are
 * absolute, or else like "<STDOUT>". Times are in seconds, and timestamps count from the job's
 * start. One process can have several records of a file, which then add up. */
struct io_file {
    enum io_module module;
    const char *path;
    struct io_process process;
    int64_t counters[POSIX_COUNTER_COUNT]; /* by the module's own enum; POSIX has the most */
    double timers[POSIX_TIMER_COUNT];
    bool has_own; /* whether the next two were measured */
    int64_t own_counters[SONDE_COUNTER_COUNT];
    double own_timers[SONDE_TIMER_COUNT];
};

enum io_call {
    IO_READ,
    IO_WRITE,
    IO_OPEN,
    IO_CLOSE,
    IO_SEEK,
    IO_STAT,
    IO_SYNC,
    IO_MMAP,
    IO_OTHER,
    IO_CALL_COUNT
};

/* One call, from a trace. Those of one thread come in order of time, for each call and file. */
struct io_operation {
    enum io_module module;
    enum io_call call;
    const char *path;
    struct io_process process;
    int64_t thread;        /* 0 if unknown */
    int64_t offset, bytes; /* -1 where they are unknown or make no sense */
    double start_s, end_s;
};

/* The bytes that one process moved in each of some even bins of time. */
struct io_heat {
    enum io_module module;
    struct io_process process;
    double start_s, bin_s;
    size_t bin_count;
    const int64_t *read_bytes, *written_bytes;
};

/* How a file on Lustre is spread. One whose layout changes along it has an entry for each part. */
struct io_stripes {
    const char *path;
    int64_t stripe_bytes;
    int64_t first_byte, end_byte; /* -1 for no end */
    size_t target_count;
    const int64_t *targets; /* OST numbers */
};

/* Any of these may be NULL, which spares the source that work. What they are given lasts only for
 * the call. They return 0 to go on, or -1 with `error` set. */
struct io_visitor {
    int (*file)(void *context, const struct io_file *file, struct error *error);
    int (*operation)(void *context, const struct io_operation *operation, struct error *error);
    int (*heat)(void *context, const struct io_heat *heat, struct error *error);
    int (*stripes)(void *context, const struct io_stripes *stripes, struct error *error);
    void *context;
};

struct io_mount {
    const char *path, *type;
};

/* One kind of call, or one class of request sizes, in an area. Unknown numbers are NaN. */
struct io_area_row {
    enum {
        IO_ROW_META,
        IO_ROW_READ,
        IO_ROW_WRITE
    } kind;
    const char *name;   /* "lookup", or "cached, 1 B to 4 KiB" */
    double below_bytes; /* for a class of sizes: its requests are smaller than this */
    double count, bytes, time_s;
};

/* A storage area whose totals come from the file system itself, with no files: LLIO's. */
struct io_area {
    const char *name;
    double meta_s, data_s;
    struct io_area_row *rows;
    size_t row_count;
    double cache_hits, cache_misses;
};

struct io_server {
    const char *name;
    double meta_s, data_s;
};

/* All arrays are in the job's arena. */
struct job_io {
    /* NULL where there are no file records.  */
    int (*visit)(void *source, const struct io_visitor *visitor, struct error *error);
    void *source;              /* see job_adopt() */
    const char *source_format; /* lets a writer of the same format recognise `source` */
    double offset_s;           /* added to the source's times by io_visit() */

    size_t chained;        /* further logs that `source` takes in; see io_chain() */
    int64_t ranks;         /* in the MPI job; 0 outside one */
    double side_threads_s; /* of the time in calls: that of all but each process's busiest thread */
    bool traced;
    bool truncated;          /* some records were lost; a warning says which */
    const char *unavailable; /* why there are no file records, where that is known */
    struct io_mount *mounts;
    size_t mount_count;

    struct io_area *areas;
    size_t area_count;
    struct io_server *servers;
    size_t server_count;
};

/* Goes through the job's files, operations, heat and stripes, in no particular order. */
int io_visit(const struct job *job, const struct io_visitor *visitor, struct error *error);

/* Adds the records of other processes. Where both have one process, or `io` already stands for
 * several such logs, each becomes a rank. Running out of memory shows in the arena. */
void io_chain(struct job_io *io, const struct job_io *other, struct arena *arena);

/* The longest mount point that holds the path, or NULL. */
const struct io_mount *io_mount_of(const struct job_io *io, const char *path);
