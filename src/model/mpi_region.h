/* What a process can be inside of: an MPI call, or a state that the program has named. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Calls of one role can wait for the same reasons. */
enum mpi_role {
    ROLE_STATE,   /* the program's own, as is the next; all others are MPI calls */
    ROLE_INSTANT, /* an event with no length */
    ROLE_INIT,
    ROLE_FINALIZE,
    ROLE_SEND, /* blocking */
    ROLE_RECEIVE,
    ROLE_SEND_RECEIVE,
    ROLE_START, /* begins a nonblocking or persistent operation */
    ROLE_WAIT,
    ROLE_TEST,  /* returns at once, as MPI_Iprobe does too */
    ROLE_PROBE, /* blocking */
    ROLE_BARRIER,
    ROLE_ALL_TO_ALL, /* each member needs all the others */
    ROLE_ONE_TO_ALL,
    ROLE_ALL_TO_ONE,
    ROLE_SCAN,
    ROLE_NEIGHBOURS,
    ROLE_ONE_SIDED,
    ROLE_COMMUNICATOR,
    ROLE_FILE,
    ROLE_OTHER,
    ROLE_COUNT
};

struct mpi_region {
    const char *name; /* "MPI_Send", or whatever the program chose */
    enum mpi_role role;
    const char *colour; /* an X11 name or "#rrggbb", as the program gave it; may be NULL */
    const char *format; /* of its events' payloads, in MPE's notation; may be NULL */
};

/* ROLE_STATE unless the name is spelled as an MPI function's is in C. */
enum mpi_role mpi_role_of(const char *name);

static inline bool mpi_region_is_call(const struct mpi_region *region)
{
    return region->role > ROLE_INSTANT;
}

/* Where in the program a call was made. */
struct mpi_site {
    const char *object;          /* the program or library */
    uint64_t offset;             /* in that */
    const char *function, *file; /* NULL without symbols, or without line tables */
    int32_t line;
};
