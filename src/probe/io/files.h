/* The process's file records, by name. */
#pragma once

#include "probe/io/path.h"
#include "probe/thread.h"

/* The private half of a record. Threads share the access pattern, as they do in Darshan, and change
 * it without a lock: a race can misjudge one call's pattern, but never a total. */
struct file {
    struct probe_file *shared;
    int64_t link;
    struct flow *flows;
    int32_t epoch;
    uint32_t number;
    int64_t last_byte[PROBE_DIRECTIONS];
    int64_t counted_until[PROBE_LAYERS][PROBE_DIRECTIONS + 1]; /* the last is for metadata */
    uint32_t block_bytes;
    int last_fd;
    int8_t last_direction; /* -1 for none */
    bool is_storage;       /* not under /proc, /sys or /dev */
    bool stands_for_others;
    uint16_t name_length;
    char name[];
};

struct flow {
    struct probe_flow *shared;
    const struct file *file;
    const struct thread *thread;
    unsigned kind;
    struct probe_later_values *later_values;
    struct flow *next;
};

/* The record that counts a finished path: its own, or past the bound a directory's. NULL if there
 * is no room. May shorten the path. */
struct file *files_get(struct path *path);
/* For a name such as "<STDOUT>". */
struct file *files_get_special(const char *name);
/* For files whose names cannot be learnt. */
#define FILES_UNNAMED "<OTHER>"

struct flow *files_find_flow(struct thread *thread, struct file *file, unsigned kind);
/* Counts a size or a stride, if it is among the first distinct ones of a POSIX flow. */
void files_count_value(struct flow *flow, enum probe_measure measure, int64_t value);

static inline unsigned files_flow_slot(const struct file *file, unsigned kind)
{
    return (file->number * PROBE_LAYERS * PROBE_DIRECTIONS + kind) % PROBE_CACHED_FLOWS;
}

/* NULL unless the thread has lately used it. */
INLINE struct flow *files_cached_flow(const struct thread *thread, const struct file *file,
                                      enum probe_layer layer, enum probe_direction direction)
{
    struct flow *flow = thread->flows[files_flow_slot(file, layer * PROBE_DIRECTIONS + direction)];

    /* The slot implies the kind. */
    return LIKELY(flow && flow->file == file) ? flow : NULL;
}

/* NULL if there is no room. */
INLINE struct flow *files_flow(struct thread *thread, struct file *file, enum probe_layer layer,
                               enum probe_direction direction)
{
    struct flow *flow = files_cached_flow(thread, file, layer, direction);

    return LIKELY(flow) ? flow
                        : files_find_flow(thread, file, layer * PROBE_DIRECTIONS + direction);
}
