/* The probe's memory: blocks of the mapped file, and private ones. It is zeroed and never freed. */
#pragma once

#include <stddef.h>

#include "wire/probe_file.h"

enum probe_purpose {
    PROBE_FOR_COUNTERS,
    PROBE_FOR_TRACE,
    PROBE_PURPOSES
};

struct probe_block {
    void *address; /* NULL if there was no room */
    int64_t link;
};

/* These two need the lock. The first block makes the file, sets the clock and the header. */
struct probe_block probe_allocate_shared(size_t bytes, enum probe_purpose purpose);
void *probe_allocate_private(size_t bytes);

/* Whole pages, or NULL. */
void *probe_map_private(size_t bytes);
void probe_unmap(void *address, size_t bytes);

/* NULL before the first block; the budget also in a folder that has none. */
struct probe_header *probe_header(void);
struct probe_budget *probe_budget(void);

void probe_count_lost_call(void);
/* In a forked child: lets go of the parent's file. */
void probe_memory_restart(void);
