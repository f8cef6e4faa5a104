/* Adds up the file records of finished processes by path, so that a script of a million commands
 * does not leave a million records of each file that they share. It holds about 2 MB. */
#pragma once

#include "store/io_writer.h"

/* Set the first two. */
struct pool {
    struct io_writer *writer;
    uint32_t *last_number; /* of the part's records */
    struct pooled_file *files[IO_MODULE_COUNT];
    size_t count;
};

void pool_add(struct pool *pool, const struct io_file *file);
/* Gives the writer the sums that have changed. Their pid is 0. */
void pool_flush(struct pool *pool);
void pool_release(struct pool *pool);
