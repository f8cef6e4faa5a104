/* One thread's way into the cluster store, with what it remembers of that. */
#pragma once

#include "store/db/tables.h"
#include "wire/block.h"

struct rules;

struct centre {
    char *address;
    struct db *db;
    const struct rules *rules; /* NULL where no job is analysed */
    struct layout *layouts;
    struct block_codec codec;
    struct machine *machines;
    struct mark *marks; /* see tasks.h */
};

struct centre *centre_open(const char *address, enum db_mode mode, const struct rules *rules,
                           struct error *error);
/* A way into the same store for another thread. */
struct centre *centre_open_again(const struct centre *centre, struct error *error);
void centre_close(struct centre *centre);

/* Stores the changes and marks so far if `status` is 0. Otherwise, or if that fails, it drops them
 * and gives -1. */
int centre_commit(struct centre *centre, int status, struct error *error);

/* The key of a `struct content_row`. */
int64_t centre_hash(struct bytes data);
/* Appends the data with that key. Gives 1, 0 if there is none, or -1. */
int centre_read_content(struct centre *centre, const struct db_table *table, int64_t hash,
                        struct buffer *out, struct error *error);
/* The same for a `struct entry_row`. */
int centre_read_entry(struct centre *centre, const char *kind, const char *name, struct buffer *out,
                      struct error *error);
int centre_put_entry(struct centre *centre, const char *kind, const char *name, struct bytes data,
                     struct error *error);

/* Whether two names of clusters can mean the same one. */
bool centre_same_cluster(const char *first, const char *second);
double centre_now_s(void);
