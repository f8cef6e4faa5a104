/* Without libdw's headers. */
#include "store/symbols/symbols.h"

enum symbols_result symbols_resolve(const char *path, struct binary_stamp stamp,
                                    struct mpi_site **sites, size_t count, struct arena *arena)
{
    (void)path, (void)stamp, (void)sites, (void)count, (void)arena;
    return SYMBOLS_LEFT_OUT;
}
