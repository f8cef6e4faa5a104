/* Checked access to a process's mapped file, for the parts of the probe reader. */
#pragma once

#include <string.h>

#include "record/probe_reader.h"
#include "wire/probe_file.h"

/* The process may change a field at any moment, so one that is checked is read once. */
#define PROBE_LOAD(field) __atomic_load_n(&(field), __ATOMIC_ACQUIRE)

/* A copy of a `struct name` that the process may be changing, in whole words. */
#define PROBE_COPY(name, fields)                                            \
    ({                                                                      \
        const struct name *original = &(fields);                            \
        struct name copy;                                                   \
        _Static_assert(sizeof(copy) % sizeof(int64_t) == 0, "whole words"); \
        probe_copy_words(&copy, original, sizeof(copy));                    \
        copy;                                                               \
    })

static inline void probe_copy_words(void *out, const void *fields, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(int64_t)) {
        int64_t word = PROBE_LOAD(*(const int64_t *)((const char *)fields + at));
        memcpy((char *)out + at, &word, sizeof(word));
    }
}

struct probe_view {
    int fd;
    char *bytes;
    int64_t size;
    bool is_ready, is_damaged;
    struct probe_identity identity;
    enum probe_clock clock;
};

/* Follows the file's growth, after which earlier addresses are void. NULL until it is ready. */
const struct probe_header *probe_view_refresh(struct probe_view *view);
void probe_view_unmap(struct probe_view *view);

/* NULL for no link, and for one that is damaged or lies in a part added since the last refresh. */
void *probe_view_block(struct probe_view *view, int64_t link, int64_t bytes);
/* The next block of a list. Links must fall, so that damage cannot make a loop. */
void *probe_view_next(struct probe_view *view, const void *block, int64_t link, int64_t bytes);
/* The first block of the list at that offset in the header, or NULL. Refreshes the view. */
void *probe_view_first(struct probe_view *view, size_t head_offset, int64_t bytes);
/* The name of the file at a link, or NULL. `out` has PROBE_NAME_BYTES. */
const char *probe_view_name(struct probe_view *view, int64_t link, char *out);

/* Damage can leave any bits. This gives 0 for what no run could count, so that sums stay in range.
 */
int64_t probe_view_count(struct probe_view *view, int64_t count);
int64_t probe_view_sum(struct probe_view *view, int64_t sum, int64_t count);

struct probe_scale {
    int64_t origin_ticks;
    double origin_s, s_per_tick;
};

struct probe_scale probe_view_scale(const struct probe_view *view,
                                    const struct probe_timeline *timeline);

/* In seconds from the job's start. */
static inline double probe_moment_s(const struct probe_scale *scale, int64_t ticks)
{
    int64_t elapsed = (int64_t)((uint64_t)ticks - (uint64_t)scale->origin_ticks);
    double moment_s = scale->origin_s + (double)elapsed * scale->s_per_tick;

    return moment_s > 0 ? moment_s : 0;
}

/* Sorts the values, and fills in the four commonest and then their four counts. */
void probe_put_commonest(struct probe_value *values, size_t count, int64_t *counters);

int probe_view_files(struct probe_view *view, const struct probe_timeline *timeline,
                     const struct io_visitor *visitor, struct error *error);
