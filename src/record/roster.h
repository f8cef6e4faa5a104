/* Which of a living process's file records the part has already, and under which numbers. It takes
 * about 32 bytes a record, and holds no paths. */
#pragma once

#include "model/io.h"

struct roster_entry {
    uint64_t key; /* a hash of the module and path; 0 in a free entry */
    uint32_t number, fingerprint;
};

/* A zeroed roster is empty. Release it with free(entries). */
struct roster {
    struct roster_entry *entries;
    size_t capacity, count;
};

/* The file's entry, or NULL. With `add`, one that was not there has number 0, and NULL means that
 * memory has run out. */
struct roster_entry *roster_find(struct roster *roster, const struct io_file *file, bool add);
/* Changes when the file's counters do. */
uint32_t roster_fingerprint(const struct io_file *file);
