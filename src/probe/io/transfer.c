#include "probe/io/transfer.h"

void transfer_count(struct call *call, enum probe_direction direction, uintptr_t memory,
                    int64_t offset, ssize_t result)
{
    if (call->thread && result >= 0)
        count_posix(call, direction, memory, offset, result);
}

void transfer_end(struct call *call, enum probe_direction direction, uintptr_t memory,
                  int64_t offset, ssize_t result)
{
    if (!call->thread)
        return;
    call_stop_clock(call);
    if (LIKELY(result >= 0))
        count_posix(call, direction, memory, offset, result);
}

INLINE void count_stream(struct call *call, enum probe_direction direction, int64_t calls,
                         int64_t bytes)
{
    int64_t offset = advance(call->descriptor, PROBE_STDIO, bytes);

    if (probe.settings.trace) {
        if (call->start == 0)
            call->start = call->end = probe_ticks();
        trace_add(call->thread, call->file, PROBE_STDIO_TRANSFER + direction, offset, bytes,
                  call->start, call->end);
    }
    count_flow(call, PROBE_STDIO, direction, calls, offset, bytes);
}

INLINE void mark(const struct call *call, const FILE *stream)
{
    for (enum probe_direction way = 0; way < PROBE_DIRECTIONS; way++)
        STORE(call->descriptor->stream_marks[way], stream_pointer(stream, way));
}

/* getc_unlocked() and putc_unlocked() are compiled into the program, and show only in how far the
 * stream's pointer has moved since the last call. With threads, another's call could have moved it.
 */
static void count_inline_calls(struct call *call, const FILE *stream,
                               enum probe_direction direction)
{
    const char *base =
        direction == PROBE_READ ? LOAD(stream->_IO_read_base) : LOAD(stream->_IO_write_base);
    const char *marked = LOAD(call->descriptor->stream_marks[direction]);
    const char *pointer = stream_pointer(stream, direction);

    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (LOAD(probe.threaded) || !marked || marked < base || marked >= pointer)
        return;
    STORE(call->descriptor->stream_marks[direction], pointer);
    call->start = 0;
    count_stream(call, direction, pointer - marked, pointer - marked);
}

void stream_begin(struct call *call, FILE *stream, enum probe_direction direction, size_t bytes)
{
    if (!call_attach(call, stream_fd(stream), PROBE_STDIO))
        return;
    const char *pointer = stream_pointer(stream, direction);
    if (UNLIKELY(pointer != LOAD(call->descriptor->stream_marks[direction])))
        count_inline_calls(call, stream, direction);
    call->room_bytes = stream_room_bytes(stream, direction, pointer);
    if (LIKELY(call->room_bytes > 0 && bytes <= call->room_bytes))
        call->start = 0;
    else
        call_start_clock(call);
}

void stream_end(struct call *call, FILE *stream, enum probe_direction direction, size_t bytes)
{
    if (!call->thread)
        return;
    if (call->start != 0 && bytes > 0 && bytes < call->room_bytes)
        call_discard_time(call);
    else if (UNLIKELY(call->start != 0))
        call_stop_clock(call);
    mark(call, stream);
    if (LIKELY(bytes > 0))
        count_stream(call, direction, 1, (int64_t)bytes);
}

static bool catch_up(struct call *call, const FILE *stream)
{
    if (!call_attach(call, stream_fd(stream), PROBE_STDIO))
        return false;
    count_inline_calls(call, stream, PROBE_READ);
    count_inline_calls(call, stream, PROBE_WRITE);
    return true;
}

void stream_begin_event(struct call *call, FILE *stream)
{
    if (catch_up(call, stream))
        call_start_clock(call);
}

void stream_end_event(struct call *call, FILE *stream, enum probe_event event, int result)
{
    if (!call->thread)
        return;
    call_end(call, event, result);
    mark(call, stream);
    STORE(call->descriptor->right_guesses, 0);
    if (event == PROBE_FSEEK && result == 0) {
        int saved_errno = errno;
        off_t offset = ftello(stream);
        errno = saved_errno;
        if (offset >= 0)
            STORE(call->descriptor->offsets[PROBE_STDIO], offset);
    }
}

void stream_begin_close(struct call *call, FILE *stream)
{
    const struct descriptor *descriptor = descriptor_find(stream_fd(stream));

    if (descriptor && LOAD(descriptor->ready_epochs[PROBE_STDIO]) == probe_epoch())
        catch_up(call, stream);
    call_begin_close(call, stream_fd(stream), PROBE_STDIO);
}
