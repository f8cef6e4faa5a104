/* Counting reads and writes. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "probe/io/count.h"

/* Ends a POSIX call. `offset` may be CALL_AT_OFFSET. Only the alignment of `memory` is used. */
void transfer_end(struct call *call, enum probe_direction direction, uintptr_t memory,
                  int64_t offset, ssize_t result);
/* The same for a call whose clock has been stopped. */
void transfer_count(struct call *call, enum probe_direction direction, uintptr_t memory,
                    int64_t offset, ssize_t result);

/* For a call whose size is not known before it, or that does more than copy. */
#define STREAM_ANY_SIZE SIZE_MAX

/* A call that only copies at most `bytes` to or from the stream's buffer is not timed: reading the
 * clock would take longer than it does. One that formats or scans within the buffer is computing,
 * and gets no time either. */
void stream_begin(struct call *call, FILE *stream, enum probe_direction direction, size_t bytes);
/* A call that moved nothing is not counted, as in Darshan. */
void stream_end(struct call *call, FILE *stream, enum probe_direction direction, size_t bytes);

/* Around a seek, a flush or a close. */
void stream_begin_event(struct call *call, FILE *stream);
void stream_end_event(struct call *call, FILE *stream, enum probe_event event, int result);
void stream_begin_close(struct call *call, FILE *stream);

/* Negative for a stream in memory, or one with the program's own functions. */
static inline int stream_fd(const FILE *stream)
{
    const int has_descriptor = 0x2000; /* glibc's _IO_IS_FILEBUF */

    return stream && LOAD(stream->_flags) & has_descriptor ? stream->_fileno : -1;
}

INLINE const char *stream_pointer(const FILE *stream, enum probe_direction direction)
{
    return direction == PROBE_READ ? LOAD(stream->_IO_read_ptr) : LOAD(stream->_IO_write_ptr);
}

INLINE size_t stream_room_bytes(const FILE *stream, enum probe_direction direction,
                                const char *pointer)
{
    const char *end =
        direction == PROBE_READ ? LOAD(stream->_IO_read_end) : LOAD(stream->_IO_write_end);

    return pointer < end ? (size_t)(end - pointer) : 0;
}

/* A call that only copies `bytes` to or from the buffer cannot fail, so it is counted before it is
 * made, and its wrapper need not be returned to. False for a call that takes the two steps above.
 * With threads, another may have read the bytes by then. */
INLINE bool stream_count_copy(const FILE *stream, enum probe_direction direction, size_t bytes)
{
    struct descriptor *descriptor = descriptor_find(stream_fd(stream));

    if (UNLIKELY(!descriptor_is_ready(descriptor, PROBE_STDIO) || probe.settings.trace ||
                 (direction == PROBE_READ && LOAD(probe.threaded))))
        return false;
    const char *pointer = stream_pointer(stream, direction);
    if (UNLIKELY(pointer != LOAD(descriptor->stream_marks[direction]) || bytes == 0 ||
                 bytes > stream_room_bytes(stream, direction, pointer)))
        return false;
    const struct thread *thread = probe_self.thread;
    const struct flow *flow =
        files_cached_flow(thread, ACQUIRE(descriptor->files[PROBE_STDIO]), PROBE_STDIO, direction);
    if (UNLIKELY(!flow))
        return false;

    STORE(descriptor->stream_marks[direction], pointer + bytes);
    if (LIKELY(LOAD(descriptor->kind) == DESCRIPTOR_STORAGE))
        own_add(&thread->totals->bytes[direction], (int64_t)bytes);
    count_amount(flow->shared, 1, advance(descriptor, PROBE_STDIO, (int64_t)bytes), (int64_t)bytes);
    return true;
}
