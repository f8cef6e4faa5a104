/* A job's file I/O, added up. Times are sums over processes unless they say otherwise. */
#pragma once

#include "model/io.h"

struct io_tally {
    double files, opens, reads, writes, meta_calls, syncs;
    double read_bytes, written_bytes;
    double read_s, write_s, meta_s;
    double sync_s; /* part of write_s */
};

/* An area, a directory, or files whose names differ only in their numbers, such as "dat.*". */
struct io_entry {
    const char *name;
    const char *type; /* of an area's file system, or NULL */
    struct io_tally tally;
    const struct io_area *own; /* for an area that the file system itself measured, or NULL */
};

/* Costliest first. */
struct io_entries {
    struct io_entry *items;
    size_t count;
};

struct io_worker {
    struct io_process process;
    double time_s, bytes;
};

struct io_summary {
    bool has_files, has_areas;
    /* POSIX and STDIO. MPI-IO lies above POSIX, and only stands in for it where that is missing. */
    struct io_tally total;
    struct io_tally modules[IO_MODULE_COUNT];
    struct io_entries areas, directories, groups;

    /* Of POSIX requests, for reads and then for writes. */
    double sizes[2][IO_SIZE_CLASSES];
    double sequential[2], consecutive[2];

    double workers; /* ranks or, outside MPI, the processes that did any I/O */
    struct io_worker fastest, slowest;
    double wall_s;   /* how long the job spent in all of it; NaN if unknown */
    double queued_s; /* the part of that in which it waited for a core, and not for files */
};

static inline double io_tally_time_s(const struct io_tally *tally)
{
    return tally->read_s + tally->write_s + tally->meta_s;
}

static inline double io_tally_bytes(const struct io_tally *tally)
{
    return tally->read_bytes + tally->written_bytes;
}

void io_tally_add(struct io_tally *sum, const struct io_tally *part);

/* What one record amounts to. It counts no file, since several records may share one. */
struct io_tally io_tally_of(const struct io_file *file);

/* "0-100 B", "100 B-1 KiB" and so on. */
const char *io_size_class_name(size_t class);

/* A record's counter or timer, with 0 for one that was not measured. */
double io_count(const struct io_file *file, int counter);
double io_seconds(const struct io_file *file, int timer);
