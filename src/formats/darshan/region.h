/* The contents of one region of a log, decompressed a piece at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <zlib.h>
#ifdef HAVE_BZIP2
#include <bzlib.h>
#endif

#include "base/error.h"
#include "formats/darshan/layout.h"

enum {
    REGION_WINDOW_BYTES = 32 * 1024
};

struct region {
    enum darshan_compression compression;
    bool swapped; /* the log has the other byte order */
    const char *stored;
    size_t stored_left;
    uint64_t allowance_bytes; /* what more it may expand to */

    bool in_stream;
    z_stream zlib;
#ifdef HAVE_BZIP2
    bz_stream bzip2;
#endif
    size_t at, end;
    char window[REGION_WINDOW_BYTES];
};

void region_open(struct region *region, const char *stored, size_t stored_bytes,
                 enum darshan_compression compression, bool swapped);
void region_close(struct region *region);

/* 1 if there is more, 0 at the end, or -1. */
int region_more(struct region *region, struct error *error);
/* These fail if the region ends first. */
int region_read(struct region *region, void *bytes, size_t count, struct error *error);
/* Integers or doubles of eight bytes, in this machine's order. */
int region_read_words(struct region *region, void *words, size_t count, struct error *error);
/* Up to and including a NUL, which must come within `capacity` bytes. */
int region_read_text(struct region *region, char *text, size_t capacity, struct error *error);
