/* Finds call sites in a binary's DWARF. */
#pragma once

#include "base/arena.h"
#include "model/mpi_region.h"
#include "store/symbols/elfutils.h"

/* The first of the sites, which are in order of offset, that is not below the address. */
size_t sites_lower_bound(struct mpi_site *const *sites, size_t count, uint64_t address);

/* Sets the file, line and function of each site that the DWARF covers. */
void lines_resolve(const struct elfutils *dw, Dwarf *dwarf, struct mpi_site *const *sites,
                   size_t count, struct arena *arena);
