/* What a part says of one MPI process, as bytes. Indices are the process's own, peers are ranks in
 * its world, and times count from the part's time 0. See docs/file-formats.md. */
#pragma once

#include "model/mpi.h"
#include "store/symbols/stamp.h"
#include "wire/bytes.h"

enum {
    /* Without --trace, a job keeps its trace only if all of it fits: about a million calls. */
    MPI_SHORT_TRACE_BYTES = 4000000,
    MPI_MAX_HEAT_BINS = 200,
    /* A list of so many members still fits a packed block. */
    MPI_MAX_RANKS = 1 << 23,
    MPI_MAX_THREADS = 1 << 20,
    /* Of all worlds and communicators together, with the ranks that left no data: 256 MB. */
    MPI_MAX_MEMBERS = 1 << 26,
};

/* These numbers are in files. An entry is its type and a counted body. */
enum mpi_entry {
    ENTRY_REGION = 1,
    ENTRY_OBJECT = 2,
    ENTRY_SITE = 3,
    ENTRY_COMMUNICATOR = 4,
    ENTRY_IDENTITY = 5,
    ENTRY_CALLS = 6,
    ENTRY_PAIR = 7,
    ENTRY_SIZES = 8,
    ENTRY_HEAT = 9,
    ENTRY_PENDING = 10,
    ENTRY_LOST_CALLS = 11,
};

/* What a node's recorder has to say about its MPI data as a whole. */
struct mpi_status {
    bool has_ranks;
    bool traced;          /* the user asked for the trace */
    bool trace_abandoned; /* one that nobody asked for has grown too long */
    bool trace_limited;   /* one that was asked for has reached its limit */
    int64_t lost_processes;
};

struct mpi_identity {
    uint64_t world_key;
    int32_t rank, size, pid; /* MPI_NONE and 0 if unknown */
    const char *library;     /* NULL outside MPI */
    bool library_is_unknown;
    bool finalized;
    bool is_last; /* nothing later is missing */
    int64_t start_ns, end_ns;
    int64_t uncounted_calls;
};

#define MPI_NO_STATE_ID INT64_MIN

struct mpi_region_entry {
    int32_t index;
    int64_t state_id;
    struct mpi_region region; /* its name is NULL until some rank describes that id */
};

struct mpi_object_entry {
    const char *path;
    struct binary_stamp stamp;
};

struct mpi_site_entry {
    int32_t object; /* MPI_NONE for code in no file */
    uint64_t offset;
};

/* One process's place in a communicator. */
struct mpi_membership {
    uint64_t key;
    int32_t size, first_side_count; /* as in struct mpi_communicator */
    int32_t place;                  /* among the members */
};

/* "call", "state" or "instant". With the name, that gives the role. */
const char *mpi_region_kind(const struct mpi_region *region);
enum mpi_role mpi_region_role(const char *kind, const char *name);

void mpi_put_status(struct buffer *out, const struct mpi_status *status);
struct mpi_status mpi_read_status(struct bytes fields);

/* Each appends one entry. */
void mpi_put_region(struct buffer *out, const struct mpi_region_entry *entry);
void mpi_put_object(struct buffer *out, const struct mpi_object_entry *entry);
void mpi_put_site(struct buffer *out, const struct mpi_site_entry *entry);
void mpi_put_membership(struct buffer *out, const struct mpi_membership *membership);
void mpi_put_identity(struct buffer *out, const struct mpi_identity *identity);
void mpi_put_calls(struct buffer *out, const struct mpi_calls *calls);
void mpi_put_pair(struct buffer *out, const struct mpi_pair *pair);
void mpi_put_sizes(struct buffer *out, const struct mpi_sizes *sizes);
void mpi_put_heat(struct buffer *out, const struct mpi_heat *heat);
void mpi_put_pending(struct buffer *out, const struct mpi_pending *pending);
void mpi_put_lost_calls(struct buffer *out, int32_t thread, int64_t calls);

/* False at the end; `in->failed` tells whether that came early. */
bool mpi_next_entry(struct bytes *in, uint64_t *type, struct bytes *body);

/* Each reads a body, and fails that if it is malformed. Texts point into it. Whose the entry is
 * stays 0, and its indices are unchecked. */
struct mpi_region_entry mpi_take_region(struct bytes *body);
struct mpi_object_entry mpi_take_object(struct bytes *body);
struct mpi_site_entry mpi_take_site(struct bytes *body);
struct mpi_membership mpi_take_membership(struct bytes *body);
struct mpi_identity mpi_take_identity(struct bytes *body);
struct mpi_calls mpi_take_calls(struct bytes *body);
struct mpi_pair mpi_take_pair(struct bytes *body);
struct mpi_sizes mpi_take_sizes(struct bytes *body);
struct mpi_heat mpi_take_heat(struct bytes *body, int64_t room[MPI_MAX_HEAT_BINS]);
struct mpi_pending mpi_take_pending(struct bytes *body);
int64_t mpi_take_lost_calls(struct bytes *body, int32_t *thread);

/* Times within 2^60 ns, 36 years, can be added up a few times without overflow. */
static inline bool mpi_is_time(int64_t time_ns)
{
    return time_ns > -(INT64_C(1) << 60) && time_ns < INT64_C(1) << 60;
}
