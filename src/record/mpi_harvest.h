/* The harvest's MPI side: profiles, traces, and the time that the node's ranks spend in MPI. */
#pragma once

#include "record/probe_mpi_reader.h"
#include "store/mpi/writer.h"

/* Set the first three; the rest starts at zero. */
struct mpi_harvest {
    struct mpi_writer *writer;
    const struct probe_timeline *timeline; /* of the current poll */
    int folder_fd;

    double inside_s; /* the mean over the ranks that lived at each moment, added up over time */
    double most_ranks;
    bool traces_stopped;
    struct buffer entries;

    /* Of the current poll. */
    double gained_s;
    int64_t ranks;
    int32_t world_size; /* the largest */
};

/* What is kept of one process. */
struct mpi_watch;

/* Sets `*watch`, which starts as NULL, once the process has something to do with MPI. */
void mpi_harvest_poll(struct mpi_harvest *harvest, struct mpi_watch **watch,
                      struct probe_reader *reader, bool is_final);
void mpi_harvest_end_poll(struct mpi_harvest *harvest);
/* Writes a living process's latest events, and its profile if that is due. */
void mpi_harvest_snapshot(struct mpi_watch *watch);
void mpi_harvest_forget(struct mpi_watch *watch);
void mpi_harvest_release(struct mpi_harvest *harvest);
