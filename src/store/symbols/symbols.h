/* Names call sites from a binary and its debug file, both on this machine. */
#pragma once

#include "base/arena.h"
#include "model/mpi_region.h"

/* What tells one build of a binary from another. Zeros match nothing. */
struct binary_stamp {
    int64_t bytes, modified_ns;
};

/* Zeros if the file has changed since a process loaded it, which was no earlier than that time. */
struct binary_stamp symbols_stamp(const char *path, int64_t loaded_unix_ns);

enum symbols_result {
    SYMBOLS_READ,    /* as many as there were */
    SYMBOLS_CHANGED, /* the binary is gone, or is not known to be the one that ran */
    SYMBOLS_NO_LIBDW,
};

/* Fills in sites of one binary, and reorders the array. An offset is an address within the calling
 * instruction. */
enum symbols_result symbols_resolve(const char *path, struct binary_stamp stamp,
                                    struct mpi_site **sites, size_t count, struct arena *arena);
