#include "trace/census.h"

#include <stdlib.h>

enum {
    /* 16 MB. With ten million channels, one in 14 of the others shares a bit with them. */
    INDEX_BITS = 27
};

/* Tags often count the steps, so those of one pair lie side by side. */
static size_t bit_of(enum trace_kind kind, struct channel channel)
{
    uint64_t mixed = (uint32_t)channel.from * 0x9e3779b97f4a7c15 +
                     (uint32_t)channel.to * 0xc2b2ae3d27d4eb4f +
                     (uint32_t)channel.communicator * 0xd6e8feb86659fd93 + kind;

    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
    return ((mixed >> 32) + (uint32_t)channel.tag) % (1U << INDEX_BITS);
}

static void count_block(struct census *census, int32_t process, const struct trace_block *block)
{
    for (const struct trace_event *event = block->events; event < block->events + block->count;
         event++) {
        if (event->kind != TRACE_SEND && event->kind != TRACE_RECEIVE)
            continue;
        bool is_send = event->kind == TRACE_SEND;
        size_t bit = bit_of(event->kind, (struct channel){is_send ? process : event->peer,
                                                          is_send ? event->peer : process,
                                                          event->communicator, event->tag});
        census->bits[bit / 64] |= UINT64_C(1) << bit % 64;
    }
}

int census_take(struct census *census, const struct job_mpi *mpi, struct error *error)
{
    struct trace_block *block = malloc(sizeof(*block));

    census->bits = calloc((1U << INDEX_BITS) / 64, sizeof(*census->bits));
    int status = block && census->bits ? 0 : error_no_memory(error);
    for (const struct trace_thread *thread = mpi->threads;
         thread < mpi->threads + mpi->thread_count; thread++)
        for (size_t i = 0; status == 0 && i < thread->block_count; i++)
            if ((status = trace_read_block(mpi, thread, i, block, error)) == 0)
                count_block(census, thread->process, block);
    free(block);
    return status;
}

bool census_may_have(const struct census *census, enum trace_kind kind, struct channel channel)
{
    size_t bit = bit_of(kind, channel);

    return census->bits[bit / 64] >> bit % 64 & 1;
}
