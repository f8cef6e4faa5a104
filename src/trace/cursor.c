#include "trace/cursor.h"

#include <stdlib.h>

static int refill(struct cursor *cursor, struct strand *strand, struct error *error)
{
    const struct trace_thread *thread = &cursor->mpi->threads[strand->thread];

    while (strand->block && strand->next == strand->end) {
        if (strand->next_block == thread->block_count) {
            free(strand->block);
            *strand = (struct strand){.thread = strand->thread};
            cursor->passed_cut |= thread->lost_calls > 0;
            break;
        }
        if (trace_read_block(cursor->mpi, thread, strand->next_block++, strand->block, error) < 0)
            return -1;
        strand->next = strand->block->events;
        strand->end = strand->next + strand->block->count;
    }
    return 0;
}

int cursor_open(struct cursor *cursor, const struct job_mpi *mpi, size_t first_thread,
                size_t thread_count, struct error *error)
{
    *cursor = (struct cursor){.mpi = mpi, .others_ns = INT64_MIN};
    cursor->current = cursor->strands = calloc(thread_count, sizeof(*cursor->strands));
    if (!cursor->strands)
        return error_no_memory(error);
    cursor->strand_count = thread_count;
    for (size_t i = 0; i < thread_count; i++) {
        struct strand *strand = &cursor->strands[i];
        strand->thread = (int32_t)(first_thread + i);
        if (!(strand->block = malloc(sizeof(*strand->block))))
            return error_no_memory(error);
        if (refill(cursor, strand, error) < 0)
            return -1;
    }
    return 0;
}

void cursor_close(struct cursor *cursor)
{
    for (size_t i = 0; i < cursor->strand_count; i++)
        free(cursor->strands[i].block);
    free(cursor->strands);
    *cursor = (struct cursor){0};
}

int cursor_turn(struct cursor *cursor, struct error *error)
{
    if (refill(cursor, cursor->current, error) < 0)
        return -1;

    struct strand *first = cursor->current->block ? cursor->current : NULL;
    cursor->others_ns = INT64_MAX;
    for (size_t i = 0; i < cursor->strand_count; i++) {
        struct strand *later = &cursor->strands[i];
        if (!later->block || later == cursor->current)
            continue;
        if (!first || later->next->start_ns < first->next->start_ns) {
            struct strand *earlier = later;
            later = first;
            first = earlier;
        }
        if (later && later->next->start_ns < cursor->others_ns)
            cursor->others_ns = later->next->start_ns;
    }
    if (first)
        cursor->current = first;
    return first != NULL;
}
