/* Writing an archive. Locations are the job's threads, and after them the processes that have none.
 * Regions, sites and communicators keep their indices, and every process is a rank. */
#pragma once

#include <otf2/otf2.h>

#include "formats/tracing/outline.h"

enum {
    OTF2_SITE_ATTRIBUTE = 0
};

struct otf2_writer {
    const struct job *job;
    OTF2_Archive *archive;
    uint64_t *event_counts; /* by location */
    size_t location_count;
    int64_t end_ns;
    bool has_window;
};

/* The communicator of all processes, on which the one window lies too. */
static inline OTF2_CommRef otf2_everybody(const struct job_mpi *mpi)
{
    return (OTF2_CommRef)mpi->communicator_count;
}

/* An error of the library's shows in its complaint, and not in what these return. */
int otf2_write_events(struct otf2_writer *writer, struct error *error);
int otf2_write_definitions(const struct otf2_writer *writer, struct error *error);
