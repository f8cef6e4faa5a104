/* A job's MPI calls and states, added up: from its profile if it has one, and else from its trace.
 * Waits always come from the trace. Times are sums over processes unless they say otherwise.
 * Processes, regions and sites are indices into `job_mpi`, or MPI_NONE. */
#pragma once

#include "base/buffer.h"
#include "model/mpi.h"
#include "model/mpi_wait.h"

struct mpi_tally {
    double count, bytes;
    double time_s, exclusive_s; /* with and without the states and calls inside */
    double wait_s;
};

/* A call or a state: of all processes or one, and from all sites or one. */
struct mpi_entry {
    int32_t process, region, site;
    struct mpi_tally tally;
    int32_t longest_process; /* where it is of all processes: the one with the most time in it */
    double longest_s;
};

/* Costliest first. */
struct mpi_entries {
    struct mpi_entry *items;
    size_t count;
};

/* One process, from the end of MPI_Init to the start of MPI_Finalize. */
struct mpi_rank {
    double start_s, end_s;
    double mpi_s, useful_s; /* inside MPI and outside it */
    double setup_s;         /* in MPI_Init and MPI_Finalize */
    double mpi_file_s;      /* the part of `mpi_s` in MPI-IO */
    double file_s;          /* the part of `useful_s` in file calls */
    double calls, messages, sent_bytes;
    double waited_s, caused_s; /* its own waits, and those of others for it */
    float *heat;               /* the share of each bin that it spent inside MPI */
};

/* As the POP centre defines them; NaN if unknown. */
struct mpi_efficiency {
    double load_balance, communication, parallel;
};

/* The ranks of one world: one `mpirun` of a job script. */
struct mpi_launch {
    size_t first_process, rank_count;
    double start_s, end_s;
    double mpi_s;
    struct mpi_efficiency efficiency;
    int32_t slow_process;   /* the one with the most time outside MPI */
    double median_useful_s; /* of its ranks */

    /* From the row's ranks to the column's. Past MPI_MATRIX_SIDE ranks, neighbours share cells. */
    struct mpi_cell {
        double messages, bytes;
    } * matrix;
    size_t matrix_side, ranks_per_cell;
};

enum {
    MPI_MATRIX_SIDE = 256
};

/* The waits of one kind, in one call at one site, for one process. */
struct mpi_wait {
    enum wait_kind kind;
    int32_t region, site;
    int32_t culprit;
    int32_t waiter; /* MPI_NONE if there were several */
    double count, time_s;
};

struct mpi_summary {
    bool present;        /* if not, the rest is zero */
    bool has_calls;      /* and not just states */
    bool has_waits;      /* it has a trace */
    double traced_share; /* of the time inside MPI, which is what the waits were looked for in */

    struct mpi_rank *ranks; /* one for each process */
    struct mpi_launch *launches;
    size_t launch_count;
    const struct mpi_launch *main_launch; /* with the most rank-seconds; NULL if there is none */
    size_t heat_bins;                     /* which cover the job */
    double heat_bin_s;

    struct mpi_tally total;            /* of the calls but MPI_Init and MPI_Finalize */
    struct mpi_entries calls, states;  /* by region; instants are states with no time */
    struct mpi_entries sites;          /* of calls: by region and site */
    struct mpi_entries details;        /* of calls and states: by process, region and site */
    double sizes[2][MPI_SIZE_CLASSES]; /* of messages, and then of collectives */
    double messages, message_bytes;

    double matched, unmatched_sends, unmatched_receives;
    double backward;            /* messages that still seem to arrive before they were sent */
    double partial_collectives; /* calls of collectives that not all members were seen in */
    double wait_s[WAIT_KIND_COUNT];
    struct mpi_wait *waits; /* costliest first */
    size_t wait_count;

    struct mpi_pending *pending; /* in order of process and thread */
    size_t pending_count;
};

/* All kinds of wait in collectives together, but that in MPI_Finalize. */
double mpi_collective_wait_s(const struct mpi_summary *summary);

/* "0 B", "1 B", "2-3 B", "1-2 KiB" and so on. */
void mpi_add_size_class(struct buffer *out, size_t class);
/* "solver.f90:212", "solve" or "app+0x1a2b", by what is known. Adds nothing for MPI_NONE. */
void mpi_add_site(struct buffer *out, const struct job_mpi *mpi, int32_t site);
/* "MPI_Recv at solver.f90:212", "MPI_Recv in solve", or just "MPI_Recv". */
void mpi_add_place(struct buffer *out, const struct job_mpi *mpi, int32_t region, int32_t site);
/* "rank 3", "rank 3 of launch 2" in a job with several, or "process 4711" outside MPI. */
void mpi_add_process(struct buffer *out, const struct job_mpi *mpi, int32_t process);
/* "rank 3", or "ranks 0-2, 5 and 7 more". The processes are of one launch, in rising order. */
void mpi_add_ranks(struct buffer *out, const struct job_mpi *mpi, const int32_t *processes,
                   size_t count);

/* Lists the processes of one launch that are in the same call at the same site as `shared`, and
 * with `by_peer` have its peer and tag too. It passes over the pending calls that are `told`, and
 * marks those that it takes. In `shared`, a peer or tag that they differ in becomes MPI_NONE, and
 * the start becomes the latest. */
size_t mpi_gather_pending(const struct mpi_summary *summary, const struct job_mpi *mpi, bool *told,
                          struct mpi_pending *shared, bool by_peer, int32_t *processes);
