/* One wrapped call, from before the real function to after it. Nothing here changes errno. A
 * wrapper ends every call that it begins, and one that is not counted then does nothing. */
#pragma once

#include "probe/io/descriptors.h"

struct call {
    struct thread *thread; /* NULL if the call is not counted */
    struct file *file;
    struct descriptor *descriptor;
    int fd;
    enum probe_layer layer;
    bool is_storage; /* whether it goes into the thread's totals */
    int64_t start, end;
    size_t room_bytes; /* in a stream's buffer, before the call */
    struct descriptor spare;
};

enum {
    CALL_AT_OFFSET = -1 /* a transfer at the descriptor's own offset, which it moves */
};

/* Finds the descriptor's record, without starting the clock. */
INLINE bool call_attach_with(struct call *call, int fd, enum probe_layer layer,
                             struct descriptor *spare)
{
    struct descriptor *descriptor = descriptor_find(fd);

    if (UNLIKELY(!descriptor_is_ready(descriptor, layer))) {
        descriptor = descriptor_prepare(fd, layer, spare);
        if (!descriptor) {
            call->thread = NULL;
            return false;
        }
    }
    call->thread = probe_self.thread;
    call->file = ACQUIRE(descriptor->files[layer]);
    call->descriptor = descriptor;
    call->fd = fd;
    call->layer = layer;
    call->is_storage = LOAD(descriptor->kind) == DESCRIPTOR_STORAGE;
    return true;
}

INLINE bool call_attach(struct call *call, int fd, enum probe_layer layer)
{
    return call_attach_with(call, fd, layer, &call->spare);
}

INLINE void call_start_clock(struct call *call)
{
    call->start = probe_ticks();
    if (LIKELY(call->is_storage))
        STORE(call->thread->totals->busy[call->layer].since, call->start);
}

INLINE void call_stop_clock(struct call *call)
{
    int64_t now = probe_ticks();

    call->end = now > call->start ? now : call->start;
    if (LIKELY(call->is_storage))
        probe_busy_end(&call->thread->totals->busy[call->layer], call->end - call->start);
}

/* In place of stopping the clock, for a call that turns out not to have reached the file. */
INLINE void call_discard_time(struct call *call)
{
    call->end = call->start;
    if (LIKELY(call->is_storage))
        STORE(call->thread->totals->busy[call->layer].since, 0);
}

/* The time of a call that no other thread's call of that kind on the file has yet been given. */
INLINE int64_t call_own_ticks(const struct call *call, int64_t *counted_until)
{
    int64_t counted = LOAD(*counted_until), from = counted > call->start ? counted : call->start;

    if (UNLIKELY(call->end < from))
        return 0;
    STORE(*counted_until, call->end);
    return call->end - from;
}

/* Calls on a descriptor. A negative result is a failure. */
void call_begin(struct call *call, int fd, enum probe_layer layer);
void call_end(struct call *call, enum probe_event event, int64_t result);
/* Forgets the descriptor now, since another thread can have its number as soon as it is closed. */
void call_begin_close(struct call *call, int fd, enum probe_layer layer);

/* Calls on a name. A failure counts on the name's directory. An empty name means the descriptor. */
void call_begin_named(struct call *call, enum probe_layer layer);
void call_end_named(struct call *call, enum probe_event event, int directory_fd, const char *name,
                    int64_t result);
/* With a name of NULL, the new descriptor tells it. */
void call_end_open(struct call *call, enum probe_event event, int directory_fd, const char *name,
                   int flags, unsigned mode, int fd);
void call_end_rename(struct call *call, int from_fd, const char *from, int to_fd, const char *to,
                     int result);
