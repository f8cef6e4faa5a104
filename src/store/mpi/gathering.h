/* What a merge has gathered of a job's MPI data, for the files that share that work. */
#pragma once

#include "base/array.h"
#include "model/job.h"
#include "store/mpi/codec.h"
#include "store/mpi/index_list.h"
#include "store/mpi/tables.h"

/* A process's region. One with an id may have no name until all parts have been read. */
struct gathered_region {
    int32_t region; /* the job's, or MPI_NONE */
    bool is_instant;
    int64_t state_id;
    /* For a loose event that turns out to be an end of a state: see loose_events.h. */
    bool opens, closes, follows_opener;
};

struct gathered_thread {
    int64_t key; /* in the record; 0 until it has a block */
    int64_t block_count, event_count, lost_calls;
};

struct gathered_process {
    size_t node;
    int64_t offset_ns;
    struct buffer profile;        /* the last one, packed */
    struct mpi_identity identity; /* from that, on the job's clock */
    int32_t world;
    struct buffer loose_rows; /* of struct mpi_calls */

    /* By its own indices. */
    struct gathered_region *regions;
    size_t region_count;
    struct index_list objects, sites;
    struct mpi_membership *memberships;
    size_t membership_count;
    struct gathered_thread *threads;
    size_t thread_count;
};

struct gathered_world {
    int32_t size;
    size_t process_count;
    struct index_list processes; /* by rank */
};

struct gathered_site {
    int32_t object;
    struct mpi_site site;
};

struct gathering {
    struct mpi_tables tables;
    struct block_codec codec;
    struct arena arena; /* its failure stands for any lack of memory */
    struct buffer key, body, packed;
    struct gathered_key *keys;
    int32_t no_index; /* stands in for a key's when out of memory */

    struct gathered_process **processes; /* in the record's order, once there are worlds */
    size_t process_count;
    struct gathered_world *worlds;
    size_t world_count;
    struct mpi_region *regions;
    size_t region_count;
    struct mpi_object_entry *objects;
    size_t object_count;
    struct gathered_site *sites;
    size_t site_count;
    struct mpi_communicator *communicators;
    size_t communicator_count;
    size_t member_count;                   /* of all worlds and communicators */
    bool has_too_many_members;             /* so that some of those were left out */
    size_t gap_bytes, gap_allowance_bytes; /* see gathering_allows_gap() */
    int64_t last_thread_key;
    double lost_calls; /* of the trace, once the profiles are stored */
};

/* Takes room for the members of a world or communicator, if there is any. */
static inline bool gathering_claim_members(struct gathering *gathering, size_t count)
{
    bool fits = count <= MPI_MAX_MEMBERS - gathering->member_count;

    gathering->member_count += fits ? count : 0;
    gathering->has_too_many_members |= !fits;
    return fits;
}

enum {
    /* A process skips the MPI functions that it never calls, which takes under 10 kB. */
    GAP_BYTES_PER_PROCESS = 16 << 10,
    GAP_SPARE_BYTES = 64 << 20,
};

/* Whether an array of `count` items may grow to hold that index. Processes, threads and regions are
 * numbered in turn, with some left out, and a few bytes of a part must not cost megabytes. */
static inline bool gathering_allows_gap(struct gathering *gathering, size_t count, uint64_t index,
                                        size_t item_bytes)
{
    uint64_t skipped = index > count ? index - count : 0;

    if (skipped >
        (GAP_SPARE_BYTES + gathering->gap_allowance_bytes - gathering->gap_bytes) / item_bytes)
        return false;
    gathering->gap_bytes += skipped * item_bytes;
    return true;
}

static inline bool gathering_allows_thread(struct gathering *gathering,
                                           const struct gathered_process *process, uint64_t number)
{
    return number < MPI_MAX_THREADS && gathering_allows_gap(gathering, process->thread_count,
                                                            number, sizeof(*process->threads));
}

/* Finds the thread, or adds it. NULL when out of memory. */
static inline struct gathered_thread *gathered_thread(struct gathered_process *process,
                                                      size_t number)
{
    while (process->thread_count <= number)
        if (!ARRAY_APPEND(process->threads, process->thread_count))
            return NULL;
    return &process->threads[number];
}

/* names.c gives the job one index for what its processes each define. */

/* False if the entry is malformed. */
bool gathering_define(struct gathering *gathering, struct gathered_process *process, uint64_t type,
                      struct bytes body);
/* Gives each state the description that any rank of its world gave. Needs the worlds. */
void gathering_join_states(struct gathering *gathering, struct job *job);
/* Adds a process to its communicators, and gives their indices. Needs the worlds. */
struct index_list gathering_join_communicators(struct gathering *gathering, int32_t process);
void gathering_resolve_sites(struct gathering *gathering, struct job *job);
void gathering_release_keys(struct gathering *gathering);

/* worlds.c sorts the processes into launches. */
void gathering_form_worlds(struct gathering *gathering);

/* rows.c fills the tables, but for the summary and the trace's blocks. */
int gathering_store(struct gathering *gathering, bool with_trace, struct job *job,
                    struct error *error);
