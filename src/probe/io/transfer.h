/* Counting reads and writes. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "probe/io/call.h"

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

    return stream && stream->_flags & has_descriptor ? stream->_fileno : -1;
}
