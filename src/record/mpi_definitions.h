/* Keeps a part's definitions for one process in step with the probe's. */
#pragma once

#include "base/buffer.h"
#include "record/probe_mpi_reader.h"

/* Set the first two; the rest starts at zero. */
struct mpi_definitions {
    struct buffer *out;     /* takes the entries */
    int64_t loaded_unix_ns; /* when the program started */

    uint32_t *region_prints; /* of each as it was written, or 0 */
    size_t region_count;
    const char **objects;
    size_t object_count, site_count, communicator_count;
};

/* Adds the sites that are new, and the states that are new or newly described. */
void mpi_definitions_update(struct mpi_definitions *written,
                            const struct probe_mpi_definitions *known);
/* Only a trace needs these, and a job may make any number. */
void mpi_definitions_add_communicators(struct mpi_definitions *written,
                                       const struct probe_mpi_definitions *known);
/* Of the hundreds of calls that the probe knows, only those that are made are defined. */
void mpi_definitions_add_region(struct mpi_definitions *written,
                                const struct probe_mpi_definitions *known, int32_t region);
void mpi_definitions_release(struct mpi_definitions *written);

static inline bool mpi_definitions_have_region(const struct mpi_definitions *written,
                                               int32_t region)
{
    return (size_t)region < written->region_count && written->region_prints[region];
}
