/* Batches on disk, from when they are made until a server has stored them: files `NUMBER.batch`, of
 * which only the newest grows. Past its bound the oldest go. Any thread may call these. */
#pragma once

#include "base/error.h"
#include "wire/bytes.h"

enum {
    SPOOL_LEAST_BYTES = 64 << 10
};

struct spool;

/* Makes the folder if need be. Fails if another agent has it. */
struct spool *spool_open(const char *path, int64_t bound_bytes, struct error *error);
void spool_close(struct spool *spool);

/* Takes whole batches. While the disk refuses them, a megabyte of them waits in memory. */
void spool_append(struct spool *spool, struct bytes batches);
/* Becomes readable at each append. It is an eventfd. */
int spool_descriptor(const struct spool *spool);

/* Lends out the oldest batches, or gives false if there are none. One loan at a time. */
bool spool_lend(struct spool *spool, struct buffer *batches);

enum spool_outcome {
    SPOOL_STORED,
    SPOOL_KEEP,
    SPOOL_REJECTED, /* for good: the file stays as NUMBER.rejected until its room is needed */
};

void spool_end_loan(struct spool *spool, enum spool_outcome outcome);

/* How much has been dropped or rejected since the spool was opened. */
int64_t spool_lost_bytes(struct spool *spool);

/* Small files beside the batches, which are replaced whole or not at all. A `name` may lie in a
 * folder of the spool. -1 with errno set on failure. Only one thread may save. */
int spool_save(const struct spool *spool, const char *name, struct bytes contents);
int spool_load(const struct spool *spool, const char *name, struct buffer *contents);
