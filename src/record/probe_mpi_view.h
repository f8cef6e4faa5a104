/* What the parts of the reader of a process's MPI data share. */
#pragma once

#include "base/arena.h"
#include "record/probe_mpi_reader.h"
#include "record/probe_view.h"
#include "wire/probe_mpi.h"

struct known_row {
    int64_t link;
    int32_t region, site;
};

struct known_object {
    int64_t link;
    const char *path;
};

struct known_thread {
    int64_t link;
    double mpi_s;
    /* How far its trace has been drained. */
    int64_t chunk, index, drained_chunks;
    int64_t start_ns, end_ns; /* of the last event */
    bool has_ended;
};

struct probe_mpi_reader {
    struct probe_reader *reader;
    struct probe_view *view;
    int64_t link, newest_definition;
    int32_t rank, size;
    /* When it was last seen alive, and first seen gone, in ticks. */
    int64_t alive_ticks, gone_ticks;
    struct arena texts;
    struct probe_mpi_definitions definitions;
    struct known_row *rows;
    size_t row_count;
    struct known_object *objects;
    size_t object_count;
    struct known_thread *threads; /* oldest first */
    size_t thread_count;
};

/* NULL if the process has no MPI data, or memory runs out. */
struct probe_mpi_reader *probe_mpi_open(struct probe_reader *reader, struct probe_view *view);
void probe_mpi_close(struct probe_mpi_reader *reader);

/* Learns of new threads and definitions. Earlier addresses in the view are then void. */
int probe_mpi_catch_up(struct probe_mpi_reader *reader, struct error *error);
/* The present, or the end of a process that has gone. */
int64_t probe_mpi_now(struct probe_mpi_reader *reader, const struct probe_scale *scale);

/* NULL for a number that has not been defined. */
static inline const struct known_row *probe_mpi_row(const struct probe_mpi_reader *reader,
                                                    int64_t number)
{
    return number >= 0 && (size_t)number < reader->row_count ? &reader->rows[number] : NULL;
}

static inline int32_t probe_mpi_peer(const struct probe_mpi_reader *reader, int32_t peer)
{
    return peer == PROBE_MPI_ANY ? MPI_ANY : peer >= 0 && peer < reader->size ? peer : MPI_NONE;
}

static inline int32_t probe_mpi_tag(int32_t tag)
{
    return tag == PROBE_MPI_ANY ? MPI_ANY : tag >= 0 ? tag : MPI_NONE;
}

static inline int64_t probe_mpi_ns(double seconds)
{
    return seconds < 1e9 ? (int64_t)(seconds * 1e9) : INT64_C(1000000000000000000);
}

static inline int64_t probe_mpi_moment_ns(const struct probe_scale *scale, int64_t ticks)
{
    return probe_mpi_ns(probe_moment_s(scale, ticks));
}

struct probe_mpi_progress {
    int64_t since; /* 0 outside a call */
    int32_t row, peer, tag;
};

struct probe_mpi_progress probe_mpi_progress(const struct probe_mpi_thread *thread);

/* Gives the MPI-IO records, as probe_reader_files() does. */
int probe_view_mpi_files(struct probe_view *view, const struct probe_timeline *timeline,
                         const struct io_visitor *visitor, struct error *error);
