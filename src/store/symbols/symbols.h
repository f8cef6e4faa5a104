/* Names call sites from a binary and its debug file, both on this machine. */
#pragma once

#include "base/arena.h"
#include "model/mpi_region.h"
#include "store/symbols/stamp.h"

enum symbols_result {
    SYMBOLS_READ,    /* as many as there were */
    SYMBOLS_CHANGED, /* the binary is gone, or is not known to be the one that ran */
    SYMBOLS_NO_LIBDW,
    SYMBOLS_LEFT_OUT, /* of this build */
};

/* Fills in sites of one binary, and reorders the array. An offset is an address within the calling
 * instruction. */
enum symbols_result symbols_resolve(const char *path, struct binary_stamp stamp,
                                    struct mpi_site **sites, size_t count, struct arena *arena);
