/* Reads the files of proc and sys, below a root that tests replace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct root {
    int descriptor;
    bool live; /* proc is the running kernel's, so that system calls agree with it */
    int descriptors_left, events_left; /* for kept files, and for perf events */
    int64_t tick_ns, page_bytes;
    struct buffer text;
};

/* A file that is read at every sample. It stays open while the budget of descriptors lasts. */
struct kept_file {
    int descriptor;
    bool open;
};

int root_open(struct root *root, const char *path, struct error *error);
void root_close(struct root *root);

/* The whole text of a file, valid until the next read, or NULL with errno set. Give no `kept` for
 * a file that is read once, or whose lines can be longer than half a page. */
const char *root_read(struct root *root, struct kept_file *kept, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void root_release(struct root *root, struct kept_file *kept);

bool root_has(const struct root *root, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The names in a folder, without those that start with a dot. Unlike a DIR, it allocates nothing.
 */
struct listing {
    int descriptor;
    long position, length;
    bool is_folder; /* of the last name */
    _Alignas(8) char entries[4096];
};

/* A folder that cannot be read lists as empty. */
void listing_open(struct listing *listing, const struct root *root, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
const char *listing_next(struct listing *listing);
void listing_close(struct listing *listing);
