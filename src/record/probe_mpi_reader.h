/* Reads one process's MPI calls and named states, while it runs and afterwards. Nothing here waits
 * for the process or trusts its file: every number given is in range, and damage shows in
 * probe_reader_losses(). Times are nanoseconds since the job's start.
 *
 * The model's structures are filled with what one process can know. `process` and `from` are its
 * rank (MPI_NONE outside MPI), peers are ranks in its world (MPI_NONE for one of another world),
 * and regions, sites and communicators are indexes into its own definitions. */
#pragma once

#include "model/mpi.h"
#include "record/probe_reader.h"
#include "wire/probe_mpi.h"

struct probe_mpi_reader;

/* NULL until the process has entered MPI_Init or named a state. Cheap. `reader` owns it. */
struct probe_mpi_reader *probe_reader_mpi(struct probe_reader *reader);

/* Ends the MPI trace of every process that uses the folder, now or later. Each thread first fills
 * the piece that it has begun, of 256 KB at most. Without PROBE_TRACE_VARIABLE they also stop by
 * themselves, once they have together written 32 MiB, which is about 800,000 calls. */
void probe_folder_stop_mpi_traces(int folder_fd);

struct probe_mpi_identity {
    enum probe_mpi_phase phase;
    /* The same for all ranks of a launch, and different between launches, but 0 under a launcher
     * that gives nothing to tell them by. Launchers reuse their numbers in the end, so a rank that
     * comes twice under one key belongs to a later launch. */
    uint64_t world_key;
    int32_t rank, size;    /* MPI_NONE and 0 if unknown */
    char library[64];      /* "Open MPI", "MPICH", an unknown one's file name, or "" */
    int64_t init_start_ns; /* these three are MPI_NO_TIME until they have come */
    int64_t start_ns;      /* the end of MPI_Init */
    int64_t finalize_ns;   /* the start of MPI_Finalize */
};

struct probe_mpi_identity probe_mpi_identity(struct probe_mpi_reader *reader,
                                             const struct probe_timeline *timeline);

/* A call that a process died in lasts until the first of these functions finds it gone. */
struct probe_mpi_thread_totals {
    int32_t number; /* from 0. A new thread may go on from the figures of one that has ended. */
    pid_t tid;
    /* Inside MPI, with MPI_Init, MPI_Finalize and the call in progress, less the time of file I/O
     * in those, which is in io_s. It never decreases. */
    double mpi_s;
    int64_t lost_calls; /* that came after the end of its trace */
};

/* Cheap: its cost grows with threads alone. Gives the sum of mpi_s. `thread_cb` may be NULL. */
double probe_mpi_each_thread(struct probe_mpi_reader *reader, const struct probe_timeline *timeline,
                             void (*thread_cb)(void *context,
                                               const struct probe_mpi_thread_totals *totals),
                             void *context);

#define PROBE_MPI_NO_ID INT64_MIN

struct probe_mpi_region {
    /* The name is NULL for a state that this process has used but not described, so far. */
    struct mpi_region region;
    /* States of one world with the same id are one, whichever rank describes it and whenever.
     * Calls, and states that are known by their name alone, have PROBE_MPI_NO_ID. */
    int64_t id;
};

struct probe_mpi_communicator {
    uint64_t key;        /* the same for all its members, and unique in their world */
    int32_t size, rank;  /* of this process's side */
    int32_t remote_size; /* 0 unless it is an intercommunicator */
    int32_t side;        /* 0 for the first or only one, or 1 */
};

/* The arrays only grow, but may move in any call on the reader. Their texts stay. */
struct probe_mpi_definitions {
    struct probe_mpi_region
        *regions; /* every call that the probe knows, used or not; then states */
    size_t region_count;
    /* Only `object` and `offset`: the return address less one, as an address in the ELF file (what
     * addr2line takes). The same place can come more than once. */
    struct mpi_site *sites;
    size_t site_count;
    struct probe_mpi_communicator *communicators; /* those that its trace may name */
    size_t communicator_count;
};

/* Stays at one address. It is brought up to date by the next two functions, before they call back,
 * and so covers every index that they give. */
const struct probe_mpi_definitions *probe_mpi_definitions(const struct probe_mpi_reader *reader);

/* Gives the profile since the program's start, so a later visit replaces an earlier one. Rows and
 * pairs come once for each thread, and add up. A site may be MPI_NONE. There is no heat. Fails only
 * if the visitor does or memory runs out. */
int probe_mpi_visit(struct probe_mpi_reader *reader, const struct probe_timeline *timeline,
                    const struct mpi_visitor *visitor, struct error *error);

/* Gives what each thread has traced since the last time, in order, and lets it reuse the room. A
 * thread's trace has no holes: once it finds no room it ends. Once the process is gone, or with
 * `is_last`, the call that a thread is still in comes as its last. A busy thread can trace 10
 * million calls a second, so call it every 25 ms or so. A communicator may be MPI_NONE. */
int probe_mpi_drain(struct probe_mpi_reader *reader, const struct probe_timeline *timeline,
                    bool is_last,
                    int (*block_cb)(void *context, int32_t thread, const struct trace_block *block,
                                    struct error *error),
                    void *context, struct error *error);

/* Calls that are missing even from the profile, for want of room. */
int64_t probe_mpi_uncounted_calls(struct probe_mpi_reader *reader);
