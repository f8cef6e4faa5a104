/* Turns the records of a thread's trace into the model's events. */
#include <stdlib.h>
#include <string.h>

#include "record/probe_mpi_view.h"

enum {
    PAYLOAD_WORDS = TRACE_PAYLOAD_BYTES / sizeof(uint64_t),
    LONGEST_RECORD_WORDS = 2 + PAYLOAD_WORDS,
};

static const struct {
    uint8_t words;
    uint8_t kind;
} records[1 << RECORD_KIND_BITS] = {
    [RECORD_CALL] = {2, TRACE_CALL},
    [RECORD_LONG_CALL] = {4, TRACE_CALL},
    [RECORD_MARK] = {2, TRACE_ENTER},
    [RECORD_MOMENT] = {2, TRACE_KIND_COUNT},
    [RECORD_SEND] = {3, TRACE_SEND},
    [RECORD_RECEIVE] = {3, TRACE_RECEIVE},
    [RECORD_COLLECTIVE] = {3, TRACE_COLLECTIVE},
    [RECORD_PUT] = {3, TRACE_PUT},
    [RECORD_GET] = {3, TRACE_GET},
    [RECORD_SENT] = {1, TRACE_SENT},
    [RECORD_POST] = {1, TRACE_POST},
    [RECORD_CANCEL] = {1, TRACE_CANCEL},
    [RECORD_JOINED] = {1, TRACE_JOINED},
};

struct draining {
    struct probe_mpi_reader *reader;
    struct probe_scale scale;
    int64_t bytes_left; /* so that neither a loop nor a fast writer can keep the recorder here */
    int32_t number;
    int (*block_cb)(void *context, int32_t thread, const struct trace_block *block,
                    struct error *error);
    void *context;
    struct trace_block block;
};

static int flush(struct draining *pass, struct error *error)
{
    int status =
        pass->block.count ? pass->block_cb(pass->context, pass->number, &pass->block, error) : 0;

    pass->block.count = pass->block.payload_count = 0;
    return status;
}

/* The scale is refined between passes, which must not turn time back. */
static inline void move_to(const struct draining *pass, struct known_thread *thread, int64_t start,
                           int64_t end)
{
    int64_t start_ns = probe_mpi_moment_ns(&pass->scale, start);
    int64_t end_ns = probe_mpi_moment_ns(&pass->scale, end);

    thread->start_ns = start_ns > thread->end_ns ? start_ns : thread->end_ns;
    thread->end_ns = end_ns > thread->start_ns ? end_ns : thread->start_ns;
}

/* These give false for what no probe writes. */
static inline bool add_span(struct draining *pass, const struct known_thread *thread,
                            enum trace_kind kind, int64_t number, int64_t count)
{
    const struct known_row *row = probe_mpi_row(pass->reader, number);

    if (!row || count <= 0 || count >> 56 ||
        (kind == TRACE_CALL) != (row->region < PROBE_MPI_FIRST_STATE))
        return false;
    pass->block.events[pass->block.count++] = (struct trace_event){.start_ns = thread->start_ns,
                                                                   .end_ns = thread->end_ns,
                                                                   .kind = kind,
                                                                   .region = row->region,
                                                                   .site = row->site,
                                                                   .payload = MPI_NONE,
                                                                   .count = count};
    return true;
}

static bool add_mark(struct draining *pass, struct known_thread *thread, int32_t row, uint32_t mark,
                     const uint64_t *words)
{
    static const enum trace_kind kinds[] = {
        [MARK_ENTER] = TRACE_ENTER, [MARK_LEAVE] = TRACE_LEAVE, [MARK_INSTANT] = TRACE_INSTANT};
    struct trace_block *block = &pass->block;
    uint32_t plain = mark & ~(uint32_t)MARK_WITH_PAYLOAD;

    move_to(pass, thread, (int64_t)words[1], (int64_t)words[1]);
    if (plain > MARK_INSTANT || !add_span(pass, thread, kinds[plain], row, 1))
        return false;
    if (mark & MARK_WITH_PAYLOAD) {
        block->events[block->count - 1].payload = (int32_t)block->payload_count;
        memcpy(block->payloads[block->payload_count++], &words[2], TRACE_PAYLOAD_BYTES);
    }
    return true;
}

static inline bool add_detail(struct draining *pass, const struct known_thread *thread,
                              unsigned kind, int32_t number, uint32_t request,
                              const uint64_t *words)
{
    struct trace_event *event = &pass->block.events[pass->block.count];
    bool is_message = records[kind].words > 1;
    uint64_t address = is_message ? words[1] : UINT64_MAX, bytes = is_message ? words[2] : 0;

    if ((size_t)number > pass->reader->definitions.communicator_count || bytes >> 56)
        return false;
    *event = (struct trace_event){.start_ns = thread->start_ns,
                                  .end_ns = thread->end_ns,
                                  .kind = records[kind].kind,
                                  .peer = probe_mpi_peer(pass->reader, (int32_t)(address >> 32)),
                                  .communicator = number - 1,
                                  .tag = probe_mpi_tag((int32_t)(uint32_t)address),
                                  .request = request,
                                  .bytes = (int64_t)bytes};
    pass->block.count++;
    return true;
}

/* Gives the words that the record took, or 0 for damage. */
static inline int64_t decode(struct draining *pass, struct known_thread *thread,
                             const uint64_t *words, int64_t word_count)
{
    uint64_t head = __atomic_load_n(words, __ATOMIC_RELAXED);
    unsigned kind = head % (1U << RECORD_KIND_BITS);
    int32_t number = (int32_t)((uint32_t)head >> RECORD_KIND_BITS);
    uint32_t value = (uint32_t)(head >> 32);
    int64_t length = kind == RECORD_MARK && value & MARK_WITH_PAYLOAD ? LONGEST_RECORD_WORDS
                                                                      : records[kind].words;
    bool is_sound = true;

    if (length == 0 || length > word_count)
        return 0;
    if (kind >= RECORD_SEND) {
        is_sound = add_detail(pass, thread, kind, number, value, words);
    } else if (kind == RECORD_CALL) {
        move_to(pass, thread, (int64_t)words[1], (int64_t)(words[1] + value));
        is_sound = add_span(pass, thread, TRACE_CALL, number, 1);
    } else if (kind == RECORD_LONG_CALL) {
        move_to(pass, thread, (int64_t)words[1], (int64_t)words[2]);
        is_sound = add_span(pass, thread, TRACE_CALL, number, (int64_t)words[3]);
    } else if (kind == RECORD_MARK) {
        is_sound = add_mark(pass, thread, number, value, words);
    } else {
        move_to(pass, thread, (int64_t)words[1], (int64_t)words[1]);
    }
    return is_sound ? length : 0;
}

/* Gives 1 if it has moved on to another chunk. */
static int drain_chunk(struct draining *pass, struct error *error)
{
    struct probe_mpi_reader *reader = pass->reader;
    struct probe_view *view = reader->view;
    int64_t link = reader->threads[pass->number].chunk;
    const struct probe_chunk *chunk = probe_view_block(view, link, sizeof(*chunk));

    if (!chunk)
        return 0;
    /* In this order, since the count is final once there is a next chunk, and since a record can
     * name only what was defined before it. */
    int64_t next = PROBE_LOAD(chunk->next);
    int64_t count = probe_view_count(view, PROBE_LOAD(chunk->word_count));
    int64_t bytes = (int64_t)sizeof(*chunk) + count * (int64_t)sizeof(*chunk->words);
    if (count == reader->threads[pass->number].index && next == 0)
        return 0;
    if (probe_mpi_catch_up(reader, error) < 0)
        return -1;
    if (!(chunk = probe_view_block(view, link, bytes)))
        return 0;

    struct known_thread *thread = &reader->threads[pass->number];
    pass->bytes_left -= bytes;
    while (thread->index < count) {
        int64_t length = decode(pass, thread, &chunk->words[thread->index], count - thread->index);
        if (length == 0) {
            view->is_damaged = thread->has_ended = true;
            return 0;
        }
        thread->index += length;
        if ((pass->block.count == TRACE_BLOCK_EVENTS ||
             pass->block.payload_count == TRACE_BLOCK_PAYLOADS) &&
            flush(pass, error) < 0)
            return -1;
    }
    if (next == 0)
        return 0;
    thread->chunk = next;
    thread->index = 0;
    thread->drained_chunks++;
    return 1;
}

static struct probe_mpi_thread *shared_thread(const struct draining *pass)
{
    return probe_view_block(pass->reader->view, pass->reader->threads[pass->number].link,
                            sizeof(struct probe_mpi_thread));
}

/* What a thread had not yet written: its fruitless tests, and the call that it is in. */
static int add_unfinished(struct draining *pass, struct error *error)
{
    struct known_thread *thread = &pass->reader->threads[pass->number];
    const struct probe_mpi_thread *shared = shared_thread(pass);

    if (!shared || thread->has_ended || PROBE_LOAD(shared->trace_has_ended))
        return 0;
    thread->has_ended = true;
    struct probe_mpi_polls polls = PROBE_COPY(probe_mpi_polls, shared->polls);
    struct probe_mpi_progress progress = probe_mpi_progress(shared);
    /* A living thread may have written more meanwhile, and then these would follow a hole. */
    const struct probe_chunk *chunk =
        probe_view_block(pass->reader->view, thread->chunk, sizeof(*chunk));
    if (chunk && (PROBE_LOAD(chunk->word_count) != thread->index || PROBE_LOAD(chunk->next)))
        return 0;
    if (pass->block.count + 2 > TRACE_BLOCK_EVENTS && flush(pass, error) < 0)
        return -1;
    if (polls.count > 0) {
        move_to(pass, thread, polls.start, polls.end);
        add_span(pass, thread, TRACE_CALL, polls.row, polls.count);
    }
    if (progress.since) {
        move_to(pass, thread, progress.since, probe_mpi_now(pass->reader, &pass->scale));
        add_span(pass, thread, TRACE_CALL, progress.row, 1);
    }
    return 0;
}

static int drain_thread(struct draining *pass, bool is_last, struct error *error)
{
    struct probe_mpi_reader *reader = pass->reader;
    struct probe_mpi_thread *shared = shared_thread(pass);
    int status = shared && !reader->threads[pass->number].has_ended ? 1 : 0;

    if (shared && reader->threads[pass->number].chunk == 0)
        reader->threads[pass->number].chunk = PROBE_LOAD(shared->first_chunk);
    while (status > 0 && pass->bytes_left > 0) {
        status = drain_chunk(pass, error);
        if ((shared = shared_thread(pass)))
            __atomic_store_n(&shared->drained_chunks, reader->threads[pass->number].drained_chunks,
                             __ATOMIC_RELEASE);
    }
    if (status == 0 && is_last)
        status = add_unfinished(pass, error);
    return status < 0 ? -1 : flush(pass, error);
}

int probe_mpi_drain(struct probe_mpi_reader *reader, const struct probe_timeline *timeline,
                    bool is_last,
                    int (*block_cb)(void *context, int32_t thread, const struct trace_block *block,
                                    struct error *error),
                    void *context, struct error *error)
{
    struct draining *pass = malloc(sizeof(*pass));

    if (!pass)
        return error_no_memory(error);
    pass->reader = reader;
    pass->scale = probe_view_scale(reader->view, timeline);
    pass->block_cb = block_cb;
    pass->context = context;
    pass->block.count = pass->block.payload_count = 0;
    probe_mpi_now(reader, &pass->scale);

    int status = probe_mpi_catch_up(reader, error);
    pass->bytes_left = reader->view->size;
    for (size_t i = 0; i < reader->thread_count && status == 0; i++) {
        pass->number = (int32_t)i;
        status = drain_thread(pass, is_last || reader->gone_ticks, error);
    }
    free(pass);
    return status;
}
