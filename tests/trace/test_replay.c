#include "made_trace.h"

#include "base/buffer.h"
#include "trace/replay.h"

struct seen {
    struct trace_span *spans;
    size_t span_count;
    struct trace_message *messages;
    size_t message_count;
    struct replay_totals totals;
};

static int span_cb(void *context, const struct trace_span *span, struct error *error)
{
    struct seen *seen = context;

    (void)error;
    *ARRAY_APPEND(seen->spans, seen->span_count) = *span;
    return 0;
}

static int message_cb(void *context, const struct trace_message *message, struct error *error)
{
    struct seen *seen = context;

    (void)error;
    *ARRAY_APPEND(seen->messages, seen->message_count) = *message;
    return 0;
}

static int by_thread_and_start(const void *left, const void *right)
{
    const struct trace_span *a = left, *b = right;

    if (a->thread != b->thread)
        return a->thread - b->thread;
    return (a->start_ns > b->start_ns) - (a->start_ns < b->start_ns);
}

static struct seen replay(const struct made_trace *trace)
{
    struct seen seen = {0};
    struct replay_visitor visitor = {.span = span_cb, .message = message_cb, .context = &seen};
    struct error error;
    size_t spans = 0;

    assert_int_equal(trace_replay(&trace->job->mpi, &visitor, &seen.totals, &error), 0);
    for (size_t i = 0; i < trace->thread_count; i++)
        for (size_t k = 0; k < trace->threads[i].count; k++)
            spans += trace->threads[i].events[k].kind <= TRACE_ENTER;
    assert_int_equal(seen.span_count, spans);
    assert_int_equal(seen.message_count, seen.totals.matched);
    qsort(seen.spans, seen.span_count, sizeof(*seen.spans), by_thread_and_start);
    return seen;
}

static void finish(struct made_trace *trace, struct seen *seen)
{
    free(seen->spans);
    free(seen->messages);
    job_destroy(trace->job);
}

/* `expected` has "PROCESS CALL KIND MILLISECONDS for CULPRIT; " for each wait. Ends the trace. */
static void assert_waits(struct made_trace *trace, int matched, int unmatched, const char *expected)
{
    struct seen seen = replay(trace);
    struct buffer text = {0};

    for (const struct trace_span *span = seen.spans; span < seen.spans + seen.span_count; span++)
        if (span->wait_ns)
            buffer_printf(&text, "%d %s %s %g for %d; ", span->process,
                          trace->job->mpi.regions[span->region].name + strlen("MPI_"),
                          wait_kind_name(span->wait_kind), (double)span->wait_ns / 1e6,
                          span->culprit);
    assert_string_equal(buffer_text(&text), expected);
    assert_int_equal(seen.totals.matched, matched);
    assert_int_equal(seen.totals.unmatched_sends + seen.totals.unmatched_receives, unmatched);
    buffer_release(&text);
    finish(trace, &seen);
}

static void post(struct made_trace *trace, int thread, uint32_t request, double at_ms)
{
    made_call(trace, thread, "MPI_Irecv", at_ms, at_ms + 0.001);
    made_detail(trace, TRACE_POST, .request = request);
}

static void late_senders_and_receivers(void **state)
{
    struct made_trace *trace = made_trace(2, 1);

    (void)state;
    made_receive(trace, 1, 0, 10, 51);
    made_send(trace, 0, 1, 50, 51);
    made_send(trace, 0, 1, 60, 91);
    made_receive(trace, 1, 0, 90, 91);
    made_send(trace, 0, 1, 100, 101); /* buffered, and so it did not wait */
    made_receive(trace, 1, 0, 150, 151);
    assert_waits(trace, 3, 0, "0 Send late_receiver 30 for 1; 1 Recv late_sender 40 for 0; ");
}

static void a_call_waits_once_for_the_latest(void **state)
{
    struct made_trace *trace = made_trace(3, 1);

    (void)state;
    post(trace, 0, 1, 1);
    post(trace, 0, 2, 2);
    made_call(trace, 0, "MPI_Isend", 3, 4);
    made_detail(trace, TRACE_SEND, .peer = 1, .request = 3);
    made_call(trace, 0, "MPI_Waitall", 10, 71);
    made_detail(trace, TRACE_RECEIVE, .peer = 1, .request = 1);
    made_detail(trace, TRACE_RECEIVE, .peer = 2, .request = 2);
    made_detail(trace, TRACE_SENT, .request = 3);
    made_send(trace, 1, 0, 30, 31);
    made_receive(trace, 1, 0, 50, 51);
    made_send(trace, 2, 0, 70, 71);
    assert_waits(trace, 3, 0, "0 Waitall late_sender 60 for 2; ");
}

static void tests_never_wait_and_probes_do(void **state)
{
    struct made_trace *trace = made_trace(2, 1);

    (void)state;
    post(trace, 0, 1, 1);
    made_call(trace, 0, "MPI_Test", 10, 31);
    made_detail(trace, TRACE_RECEIVE, .peer = 1, .request = 1);
    made_call(trace, 0, "MPI_Probe", 40, 61);
    made_receive(trace, 0, 1, 62, 63);
    made_send(trace, 1, 0, 30, 31);
    made_send(trace, 1, 0, 60, 61);
    assert_waits(trace, 2, 0, "0 Probe late_sender 20 for 1; ");
}

/* The first post takes the first message, however many later receives complete before it. */
static void receives_match_in_the_order_of_posting(void **state)
{
    (void)state;
    for (int between = 1; between <= 1000; between *= 10) {
        struct made_trace *trace = made_trace(2, 1);

        post(trace, 0, 9, 0);
        made_send(trace, 1, 0, 1, 1.1);
        for (int i = 1; i <= between; i++) {
            made_receive(trace, 0, 1, 10 * i, 10 * i + 3);
            made_send(trace, 1, 0, 10 * i + 2, 10 * i + 3);
        }
        made_call(trace, 0, "MPI_Wait", 20000, 20001);
        made_detail(trace, TRACE_RECEIVE, .peer = 1, .request = 9);

        struct seen seen = replay(trace);
        assert_int_equal(seen.message_count, between + 1);
        for (size_t i = 0; i < seen.message_count; i++) {
            const struct trace_message *message = &seen.messages[i];
            assert_int_equal(message->receive_ns, message->send_ns == 1000000
                                                      ? 20001000000
                                                      : message->send_ns + 1000000);
        }
        finish(trace, &seen);
    }
}

static void tags_and_communicators_keep_messages_apart(void **state)
{
    struct made_trace *trace = made_trace(2, 1);
    int32_t other = made_communicator(trace, (int32_t[]){1, 0}, 2, 0);

    (void)state;
    made_send(trace, 0, 1, 1, 2);
    made_call(trace, 0, "MPI_Send", 20, 21);
    made_detail(trace, TRACE_SEND, .peer = 1, .tag = 5);
    made_call(trace, 0, "MPI_Send", 40, 41);
    made_detail(trace, TRACE_SEND, .peer = 1, .communicator = other);
    made_call(trace, 1, "MPI_Recv", 10, 21);
    made_detail(trace, TRACE_RECEIVE, .peer = 0, .tag = 5);
    made_call(trace, 1, "MPI_Recv", 25, 41);
    made_detail(trace, TRACE_RECEIVE, .peer = 0, .communicator = other);
    assert_waits(trace, 2, 1, "1 Recv late_sender 10 for 0; 1 Recv late_sender 15 for 0; ");
}

static void cancelled_requests_take_no_part(void **state)
{
    (void)state;
    for (int between = 0; between <= 200; between += 200) {
        struct made_trace *trace = made_trace(2, 1);

        made_call(trace, 0, "MPI_Isend", 1, 2);
        made_detail(trace, TRACE_SEND, .peer = 1, .request = 1);
        post(trace, 1, 1, 1);
        for (int i = 0; i < between; i++) {
            made_send(trace, 1, 0, 3 + i * 0.01, 3 + i * 0.01);
            made_receive(trace, 0, 1, 6 + i * 0.01, 6 + i * 0.01);
        }
        for (int rank = 0; rank < 2; rank++) {
            made_call(trace, rank, "MPI_Wait", 9, 10);
            made_detail(trace, TRACE_CANCEL, .request = 1);
        }
        made_send(trace, 0, 1, 50, 51);
        made_receive(trace, 1, 0, 20, 51);
        assert_waits(trace, between + 1, 0, "1 Recv late_sender 30 for 0; ");
    }
}

static void persistent_requests_are_used_again(void **state)
{
    struct made_trace *trace = made_trace(2, 1);

    (void)state;
    for (int round = 0; round < 2; round++) {
        made_call(trace, 0, "MPI_Start", 100 * round, 100 * round + 1);
        made_detail(trace, TRACE_SEND, .peer = 1, .request = 4);
        made_call(trace, 0, "MPI_Wait", 100 * round + 2, 100 * round + 31);
        made_detail(trace, TRACE_SENT, .request = 4);
        post(trace, 1, 4, 100 * round + 20 + round);
        made_call(trace, 1, "MPI_Wait", 100 * round + 30, 100 * round + 31);
        made_detail(trace, TRACE_RECEIVE, .peer = 0, .request = 4);
    }
    assert_waits(trace, 2, 0, "0 Wait late_receiver 18 for 1; 0 Wait late_receiver 19 for 1; ");
}

static void sources_may_lack_posts_and_completions(void **state)
{
    struct made_trace *trace = made_trace(2, 1);

    (void)state;
    for (uint32_t i = 1; i <= 300; i++) {
        made_call(trace, 0, "MPI_Isend", i, i + 0.5);
        made_detail(trace, TRACE_SEND, .peer = 1, .request = i);
        made_call(trace, 1, "MPI_Wait", i + 0.25, i + 0.75);
        made_detail(trace, TRACE_RECEIVE, .peer = 0);
    }
    made_send(trace, 0, 1, 400, 451); /* nothing says when its receive was posted */
    made_call(trace, 1, "MPI_Wait", 450, 451);
    made_detail(trace, TRACE_RECEIVE, .peer = 0);
    assert_waits(trace, 301, 0, "");
}

static void threads_share_requests_and_channels(void **state)
{
    struct made_trace *trace = made_trace(2, 2);

    (void)state;
    made_send(trace, 1, 1, 20, 21);
    made_send(trace, 0, 1, 50, 51);
    post(trace, 3, 1, 1);
    made_receive(trace, 3, 0, 2, 51);
    made_call(trace, 2, "MPI_Wait", 5, 21);
    made_detail(trace, TRACE_RECEIVE, .peer = 0, .request = 1);
    assert_waits(trace, 2, 0, "1 Wait late_sender 15 for 0; 1 Recv late_sender 48 for 0; ");
}

static void nothing_is_guessed_past_a_cut(void **state)
{
    struct made_trace *trace = made_trace(2, 2);

    (void)state;
    made_send(trace, 0, 1, 10, 11);
    made_send(trace, 1, 1, 90, 91); /* thread 0 had sent another by then, which was lost */
    trace->job->mpi.threads[0].lost_calls = 2;
    made_receive(trace, 2, 0, 5, 11);
    made_receive(trace, 2, 0, 20, 31);
    made_receive(trace, 2, 0, 40, 91);
    made_collective(trace, 2, "MPI_Barrier", MPI_NONE, 100, 200);
    assert_waits(trace, 1, 3, "1 Recv late_sender 5 for 0; ");
}

static void collectives_wait_by_their_kind(void **state)
{
    static const struct {
        const char *name, *waits;
        int root;
    } cases[] = {
        {"MPI_Barrier", "0 Barrier barrier 20 for 1; 2 Barrier barrier 10 for 1; ", MPI_NONE},
        {"MPI_Alltoall", "0 Alltoall all_to_all 20 for 1; 2 Alltoall all_to_all 10 for 1; ",
         MPI_NONE},
        {"MPI_Bcast", "0 Bcast late_broadcast 10 for 2; ", 2},
        {"MPI_Reduce", "0 Reduce early_reduce 20 for 1; ", 0},
        {"MPI_Bcast", "0 Bcast late_broadcast 20 for 1; 2 Bcast late_broadcast 10 for 1; ",
         MPI_NONE},
        {"MPI_Reduce", "0 Reduce early_reduce 20 for 1; ", MPI_NONE},
        {"MPI_Scan", "2 Scan early_scan 10 for 1; ", MPI_NONE},
        {"MPI_Finalize", "0 Finalize finalize 20 for 1; 2 Finalize finalize 10 for 1; ", MPI_NONE},
        {"MPI_Neighbor_alltoall", "", MPI_NONE},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct made_trace *trace = made_trace(3, 1);
        for (int rank = 0; rank < 3; rank++)
            made_collective(trace, rank, cases[i].name, cases[i].root, (int[]){10, 30, 20}[rank],
                            31);
        assert_waits(trace, 0, 0, cases[i].waits);
    }
}

static void a_nonblocking_collective_waits_where_it_is_joined(void **state)
{
    struct made_trace *trace = made_trace(2, 1);

    (void)state;
    for (int rank = 0; rank < 2; rank++) {
        made_call(trace, rank, "MPI_Iallreduce", 50 * rank, 50 * rank + 1);
        made_detail(trace, TRACE_COLLECTIVE, .peer = MPI_NONE, .request = 1);
        made_call(trace, rank, "MPI_Wait", 20 + 32 * rank, 53);
        made_detail(trace, TRACE_JOINED, .request = 1);
    }
    assert_waits(trace, 0, 0, "0 Wait all_to_all 30 for 1; ");
}

static void the_sides_of_an_intercommunicator_wait_for_each_other(void **state)
{
    struct made_trace *trace = made_trace(4, 1);
    int32_t both = made_communicator(trace, (int32_t[]){3, 2, 1, 0}, 4, 2);

    (void)state;
    for (int rank = 0; rank < 4; rank++) {
        made_call(trace, rank, "MPI_Barrier", (int[]){10, 30, 20, 25}[rank], 31);
        made_detail(trace, TRACE_COLLECTIVE, .peer = MPI_NONE, .communicator = both);
        made_call(trace, rank, "MPI_Bcast", (int[]){40, 50, 45, 50}[rank], 51);
        made_detail(trace, TRACE_COLLECTIVE, .peer = rank ? 1 : MPI_NONE, .communicator = both);
    }
    assert_waits(trace, 0, 0,
                 "0 Barrier barrier 15 for 3; 2 Barrier barrier 10 for 1; "
                 "2 Bcast late_broadcast 5 for 1; 3 Barrier barrier 5 for 1; ");
}

static void collectives_out_of_step_are_not_matched(void **state)
{
    struct made_trace *trace = made_trace(2, 1);

    (void)state;
    made_collective(trace, 0, "MPI_Bcast", 0, 1, 2);
    for (int rank = 0; rank < 2; rank++)
        for (int i = 1; i <= 3; i++)
            made_collective(trace, rank, "MPI_Barrier", MPI_NONE, 10 * i, 10 * i + 1);
    assert_waits(trace, 0, 0, "");
}

static void states_nest_and_may_stay_open(void **state)
{
    struct made_trace *trace = made_trace(1, 1);

    (void)state;
    made_event(trace, 0, TRACE_ENTER, "step", 0, 0);
    made_event(trace, 0, TRACE_ENTER, "step", 10, 10);
    made_call(trace, 0, "MPI_Wtime", 20, 25);
    made_event(trace, 0, TRACE_LEAVE, "step", 40, 40);
    made_call(trace, 0, "MPI_Abort", 90, 100);

    struct seen seen = replay(trace);
    assert_true(seen.spans[0].unfinished && !seen.spans[1].unfinished);
    assert_int_equal(seen.spans[0].end_ns, 100000000);
    assert_int_equal(seen.spans[0].exclusive_ns, 60000000);
    assert_int_equal(seen.spans[1].exclusive_ns, 25000000);
    assert_int_equal(seen.spans[2].depth, 2);
    finish(trace, &seen);
}

static int refuse_cb(void *context, const struct trace_message *message, struct error *error)
{
    (void)message;
    ++*(int *)context;
    return error_set(error, "enough");
}

static void a_visitor_can_stop_it(void **state)
{
    struct made_trace *trace = made_trace(2, 1);
    int calls = 0;
    struct replay_visitor visitor = {.message = refuse_cb, .context = &calls};
    struct error error;

    (void)state;
    for (int i = 0; i < 100; i++) {
        made_send(trace, 0, 1, i, i);
        made_receive(trace, 1, 0, i, i);
    }
    assert_int_equal(trace_replay(&trace->job->mpi, &visitor, NULL, &error), -1);
    assert_string_equal(error.text, "enough");
    assert_int_equal(calls, 1);
    job_destroy(trace->job);
}

enum {
    FLOOD_BLOCKS = 1500, /* of sends: more than may be open at once */
    FLOOD_SENDS = FLOOD_BLOCKS * TRACE_BLOCK_EVENTS,
};

/* Rank 0 floods rank 1 with the tag that `source` points to, and ends with one block of tag 0.
 * Only after all that does rank 1 receive one block of tag 0. */
static int read_flood(void *source, const struct trace_thread *thread, size_t index,
                      struct trace_block *block, struct error *error)
{
    (void)error;
    block->count = TRACE_BLOCK_EVENTS;
    for (size_t i = 0; i < block->count; i++) {
        int64_t time_ns = (int64_t)index + (thread->process ? FLOOD_SENDS : 0);
        block->events[i] =
            (struct trace_event){time_ns, time_ns, thread->process ? TRACE_RECEIVE : TRACE_SEND,
                                 .peer = !thread->process};
        if (!thread->process && index < FLOOD_BLOCKS)
            block->events[i].tag = *(const int32_t *)source;
    }
    return 0;
}

static struct replay_totals flood(int32_t tag)
{
    struct made_trace *trace = made_trace(2, 1);
    struct job_mpi *mpi = &trace->job->mpi;
    struct replay_totals totals;
    struct error error;

    mpi->read_block = read_flood;
    mpi->source = &tag;
    mpi->threads[0].block_count = FLOOD_BLOCKS + 1;
    mpi->threads[1].block_count = 1;
    assert_int_equal(trace_replay(mpi, &(struct replay_visitor){0}, &totals, &error), 0);
    job_destroy(trace->job);
    assert_int_equal(totals.matched + totals.unmatched_sends, FLOOD_SENDS + TRACE_BLOCK_EVENTS);
    assert_int_equal(totals.matched + totals.unmatched_receives, TRACE_BLOCK_EVENTS);
    return totals;
}

static void sends_that_nobody_receives_do_not_crowd_out_the_others(void **state)
{
    struct replay_totals totals = flood(7);

    (void)state;
    assert_false(totals.overflowed);
    assert_int_equal(totals.matched, TRACE_BLOCK_EVENTS);
}

static void too_many_open_messages_are_given_up_and_counted(void **state)
{
    (void)state;
    assert_true(flood(0).overflowed);
}

/* The first half of the blocks enters states, and the second leaves them. */
static int read_nest(void *source, const struct trace_thread *thread, size_t index,
                     struct trace_block *block, struct error *error)
{
    (void)source, (void)error;
    for (block->count = 0; block->count < TRACE_BLOCK_EVENTS; block->count++)
        block->events[block->count] = (struct trace_event){
            (int64_t)index, (int64_t)index,
            index < thread->block_count / 2 ? TRACE_ENTER : TRACE_LEAVE, .payload = MPI_NONE};
    return 0;
}

static int outermost_cb(void *context, const struct trace_span *span, struct error *error)
{
    (void)error;
    if (!span->depth)
        *(struct trace_span *)context = *span;
    return 0;
}

static void states_past_the_limit_count_for_those_around_them(void **state)
{
    struct made_trace *trace = made_trace(1, 1);
    struct job_mpi *mpi = &trace->job->mpi;
    struct trace_span outermost = {0};
    struct replay_visitor visitor = {.span = outermost_cb, .context = &outermost};
    struct replay_totals totals;
    struct error error;

    (void)state;
    mpi->read_block = read_nest;
    mpi->threads[0].block_count = 2 * ((1 << 22) / TRACE_BLOCK_EVENTS + 1);
    assert_int_equal(trace_replay(mpi, &visitor, &totals, &error), 0);
    assert_true(totals.overflowed);
    assert_int_equal(outermost.end_ns, mpi->threads[0].block_count - 1);
    job_destroy(trace->job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_senders_and_receivers),
        cmocka_unit_test(a_call_waits_once_for_the_latest),
        cmocka_unit_test(tests_never_wait_and_probes_do),
        cmocka_unit_test(receives_match_in_the_order_of_posting),
        cmocka_unit_test(tags_and_communicators_keep_messages_apart),
        cmocka_unit_test(cancelled_requests_take_no_part),
        cmocka_unit_test(persistent_requests_are_used_again),
        cmocka_unit_test(sources_may_lack_posts_and_completions),
        cmocka_unit_test(threads_share_requests_and_channels),
        cmocka_unit_test(nothing_is_guessed_past_a_cut),
        cmocka_unit_test(collectives_wait_by_their_kind),
        cmocka_unit_test(a_nonblocking_collective_waits_where_it_is_joined),
        cmocka_unit_test(the_sides_of_an_intercommunicator_wait_for_each_other),
        cmocka_unit_test(collectives_out_of_step_are_not_matched),
        cmocka_unit_test(states_nest_and_may_stay_open),
        cmocka_unit_test(a_visitor_can_stop_it),
        cmocka_unit_test(sends_that_nobody_receives_do_not_crowd_out_the_others),
        cmocka_unit_test(too_many_open_messages_are_given_up_and_counted),
        cmocka_unit_test(states_past_the_limit_count_for_those_around_them),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
