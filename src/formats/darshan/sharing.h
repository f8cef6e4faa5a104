/* Records of counters on their way into a log, which has one for each file and rank. */
#pragma once

#include "formats/darshan/builder.h"
#include "model/io_combine.h"

/* Starts zeroed. */
struct darshan_sharing {
    struct shared_file *files;
    struct shared_part *parts;
    struct arena arena;
};

/* Combines the record with any earlier one of the same file and rank. */
int darshan_sharing_add(struct darshan_sharing *sharing, enum io_module module, uint64_t id,
                        int64_t rank, const struct io_counts *counts, struct error *error);
/* Where each of the first `ranks` ranks has a record of a file, those become one, of rank -1.
 * With fewer than two ranks none do. */
void darshan_sharing_write(const struct darshan_sharing *sharing, int64_t ranks,
                           struct darshan_builder *builder);
void darshan_sharing_release(struct darshan_sharing *sharing);
