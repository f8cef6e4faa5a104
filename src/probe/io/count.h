/* The work that every read and write does. It is inline so that the commonest wrappers can keep a
 * call in registers, with its direction known. */
#pragma once

#include "probe/io/call.h"
#include "probe/io/trace.h"
#include "probe/memory.h"
#include "probe/tallies.h"

INLINE int64_t advance(struct descriptor *descriptor, enum probe_layer layer, int64_t bytes)
{
    int64_t *offset = &descriptor->offsets[layer];

    return LOAD(probe.threaded) ? ATOMIC_ADD(*offset, bytes) : own_fetch_add(offset, bytes);
}

INLINE void count_amount(struct probe_flow *counts, int64_t calls, int64_t offset, int64_t bytes)
{
    own_add(&counts->calls, calls);
    own_add(&counts->bytes, bytes);
    if (bytes > 0 && offset + bytes > counts->end_byte)
        STORE(counts->end_byte, offset + bytes);
}

/* What both layers count. A start of 0 marks a call that was not timed. */
INLINE struct flow *count_flow(const struct call *call, enum probe_layer layer,
                               enum probe_direction direction, int64_t calls, int64_t offset,
                               int64_t bytes)
{
    struct flow *flow = files_flow(call->thread, call->file, layer, direction);

    if (LIKELY(call->is_storage))
        own_add(&call->thread->totals->bytes[direction], bytes);
    if (UNLIKELY(!flow)) {
        probe_count_lost_call();
        return NULL;
    }
    struct probe_flow *counts = flow->shared;
    count_amount(counts, calls, offset, bytes);
    if (call->start != 0) {
        own_add(&counts->ticks, call_own_ticks(call, &call->file->counted_until[layer][direction]));
        STORE(counts->span.end, call->end);
    }
    if (UNLIKELY(counts->span.start == 0)) {
        STORE(counts->span.end, probe_ticks());
        STORE(counts->span.start, call->start ? call->start : counts->span.end);
    }
    return flow;
}

INLINE void count_value(struct flow *flow, enum probe_measure measure, int64_t value)
{
    struct probe_value *first = ((struct probe_pattern *)flow->shared)->values[measure];

    if (LIKELY(first->value == value))
        own_add(&first->count, 1);
    else
        files_count_value(flow, measure, value);
}

INLINE bool is_multiple(int64_t offset, uint32_t unit)
{
    if (LIKELY((unit & (unit - 1)) == 0))
        return unit == 0 || (offset & (unit - 1)) == 0;
    return offset % unit == 0;
}

INLINE void count_pattern(const struct call *call, struct flow *flow,
                          enum probe_direction direction, int64_t offset, int64_t bytes)
{
    struct probe_pattern *pattern = (struct probe_pattern *)flow->shared;
    struct file *file = call->file;
    int64_t last_byte = LOAD(file->last_byte[direction]), stride = offset - last_byte - 1;
    int8_t last_direction = LOAD(file->last_direction);

    STORE(file->last_byte[direction], offset + bytes - 1);
    if (LIKELY(stride == 0)) {
        own_add(&pattern->consecutive, 1);
    } else if (stride > 0) {
        own_add(&pattern->strided, 1);
        if (last_byte != 0)
            count_value(flow, PROBE_STRIDES, stride);
    }
    if (UNLIKELY(last_direction != (int8_t)direction)) {
        own_add(&pattern->switches, last_direction >= 0);
        STORE(file->last_direction, (int8_t)direction);
    }
    own_add(&pattern->size_classes[tally_size_class(bytes)], 1);
    if (LIKELY(bytes > 0))
        count_value(flow, PROBE_SIZES, bytes);
    own_add(&pattern->file_unaligned, !is_multiple(offset, LOAD(file->block_bytes)));
    if (UNLIKELY(call->end - call->start > pattern->longest_ticks)) {
        STORE(pattern->longest_ticks, call->end - call->start);
        STORE(pattern->longest_bytes, bytes);
    }
}

INLINE void count_posix(struct call *call, enum probe_direction direction, uintptr_t memory,
                        int64_t offset, int64_t bytes)
{
    if (offset == CALL_AT_OFFSET) {
        offset = advance(call->descriptor, PROBE_POSIX, bytes);
        if (UNLIKELY(LOAD(call->descriptor->is_shared)))
            offset = descriptor_check_offset(call->descriptor, call->fd, offset, bytes, call->end);
    }
    struct flow *flow = count_flow(call, PROBE_POSIX, direction, 1, offset, bytes);
    if (LIKELY(flow)) {
        count_pattern(call, flow, direction, offset, bytes);
        own_add(&((struct probe_pattern *)flow->shared)->memory_unaligned,
                memory % PROBE_MEMORY_ALIGNMENT != 0);
    }
    if (probe.settings.trace)
        trace_add(call->thread, call->file, PROBE_POSIX_TRANSFER + direction, offset, bytes,
                  call->start, call->end);
}
