/* The communicators of a CLOG2 log. Files number them as they please, and share only their UUIDs.
 * An intercommunicator is known by its two groups. */
#pragma once

#include "formats/mpe/clog2_file.h"
#include "formats/tracing/builder.h"

struct clog2_uuid {
    uint64_t time_bits;
    int32_t random;
    char host[CLOG2_HOST_BYTES];
};

struct clog2_group {
    struct clog2_uuid uuid;
    int32_t *members; /* world ranks, or MPI_NONE */
    size_t member_count;
    int32_t index; /* in the job, once it is used */
    UT_hash_handle hh;
};

/* What one file means by a communicator's number. */
struct clog2_alias {
    uint64_t key;
    struct clog2_group *local, *remote; /* the same, but for an intercommunicator */
    UT_hash_handle hh;
};

struct clog2_groups {
    struct trace_builder *builder;
    int32_t ranks;

    struct clog2_group *groups, *world;
    struct clog2_alias *aliases, *recent, *open_inter;
    struct clog2_pair *pairs;
    size_t member_count;
    struct arena arena;
};

/* A communicator record's body. */
struct clog2_membership {
    int32_t kind, number, rank, world_rank;
    struct clog2_uuid uuid;
};

struct clog2_membership clog2_read_membership(struct fields *body);
/* `file` is 0 for a merged file, and counts spill files from 1. */
void clog2_groups_add(struct clog2_groups *groups, size_t file, const struct clog2_membership *new);
/* NULL for a number that the file never explains. */
const struct clog2_alias *clog2_groups_find(struct clog2_groups *groups, size_t file,
                                            int32_t number);
/* The job's communicator of one group, given twice, or between two. */
int32_t clog2_groups_index(struct clog2_groups *groups, struct clog2_group *local,
                           struct clog2_group *remote);
void clog2_groups_release(struct clog2_groups *groups);

static inline int32_t clog2_world_rank(const struct clog2_group *group, int32_t rank)
{
    return rank >= 0 && (size_t)rank < group->member_count ? group->members[rank] : MPI_NONE;
}
