/* What the probe knows of each open descriptor. One that it did not see opened is looked up in
 * /proc when it is first used. */
#pragma once

#include "probe/io/files.h"

enum descriptor_kind {
    DESCRIPTOR_UNKNOWN,
    DESCRIPTOR_NAMED,   /* seen opened, and not yet examined */
    DESCRIPTOR_STORAGE, /* a regular file, a directory or a block device */
    DESCRIPTOR_DEVICE,  /* has a record, but is not file I/O: /dev/null, /proc */
    DESCRIPTOR_CHANNEL, /* a pipe, a socket or a terminal */
};

/* Any thread may read or change any field at any time, without a lock. The records outlive it. */
struct descriptor {
    struct file *files[PROBE_LAYERS];
    int32_t ready_epochs[PROBE_LAYERS]; /* in which `files` and `offsets` can be used as they are */
    int64_t offsets[PROBE_LAYERS];
    struct file *named; /* what it was opened as, in any epoch */
    uint8_t kind;
    bool is_inherited, appends;
    /* Whether something unseen can move the offset: another descriptor or process, or stdio. */
    bool is_shared;
    uint8_t right_guesses, unchecked_calls;
    uint16_t resets;
    int64_t last_used;
    const char *stream_marks[PROBE_DIRECTIONS]; /* the stream's pointers after its last call */
    /* To two cache lines, so that threads on neighbouring descriptors share none. */
    char padding[48];
};

enum {
    DESCRIPTORS_PER_PAGE = 1024,
    DESCRIPTOR_PAGES = 1024, /* Linux's default ceiling is 2^20 descriptors */
};

extern HIDDEN struct descriptor *descriptor_pages[DESCRIPTOR_PAGES];

/* NULL where nothing near it was ever stored. */
static inline struct descriptor *descriptor_find(int fd)
{
    unsigned page = (unsigned)fd / DESCRIPTORS_PER_PAGE;
    struct descriptor *descriptors =
        page < DESCRIPTOR_PAGES ? ACQUIRE(descriptor_pages[page]) : NULL;

    return descriptors ? &descriptors[(unsigned)fd % DESCRIPTORS_PER_PAGE] : NULL;
}

/* Whether this thread can use it as it is. Takes NULL. */
INLINE bool descriptor_is_ready(const struct descriptor *descriptor, enum probe_layer layer)
{
    int32_t epoch = probe_self.epoch;

    return descriptor && ACQUIRE(descriptor->ready_epochs[layer]) == epoch &&
           epoch == probe_epoch();
}

/* Makes the descriptor's file and offset for one layer ready. NULL if its calls are not counted.
 * Where the table cannot be used, this fills in `spare`. */
struct descriptor *descriptor_prepare(int fd, enum probe_layer layer, struct descriptor *spare);

void descriptor_opened(int fd, struct file *file, int flags);
void descriptor_duplicated(int from, int to);
/* Says that its offset can now move unseen. */
void descriptor_share(int fd);
/* Not for a guest. */
void descriptor_forget(struct descriptor *descriptor);
void descriptors_forget(unsigned first, unsigned last);

/* Where a transfer began that has just ended, on a shared descriptor. `guess` follows from the
 * calls that the probe saw. */
int64_t descriptor_check_offset(struct descriptor *descriptor, int fd, int64_t guess, int64_t bytes,
                                int64_t now);

bool descriptor_is_channel(int fd);

enum name_use {
    NAME_ITSELF,
    NAME_OPENED, /* `opened_fd` tells what a name such as /dev/stdout stands for */
    NAME_PARENT,
};

/* The record for a name relative to a directory's descriptor or AT_FDCWD. With a name of NULL, that
 * of the descriptor itself. NULL if there is no room. */
struct file *descriptor_resolve(struct thread *thread, int directory_fd, const char *name,
                                enum name_use use, int opened_fd);
