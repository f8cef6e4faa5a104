#include "made_trace.h"

#include "trace/clocks.h"
#include "trace/replay.h"

enum {
    RANKS = 48,
    STEPS = 60,
    LATE_RANK = 7,
};

static const double STEP_MS = 100, LATENESS_MS = 20;

struct clocks {
    double most_offset_ms, most_drift;
};

/* Repeatable, and evenly spread from -1 to 1. */
static double noise(int seed)
{
    return 2 * fmod(fabs(sin(seed + 1.0)) * 43758.5453, 1) - 1;
}

static double reading_ms(struct clocks clocks, int rank, double true_ms)
{
    return 1000 + true_ms + clocks.most_offset_ms * noise(rank) +
           true_ms * clocks.most_drift * noise(RANKS + rank);
}

/* In each step every rank sends to both neighbours, and one of them does so late. */
static struct made_trace *ring(struct clocks clocks)
{
    struct made_trace *trace = made_trace(RANKS, 1);

    for (int step = 0; step < STEPS; step++) {
        for (int rank = 0; rank < RANKS; rank++) {
            int peers[] = {(rank + 1) % RANKS, (rank + RANKS - 1) % RANKS};
            bool is_late_step = step % 2;
            double now_ms = step * STEP_MS + (is_late_step && rank == LATE_RANK ? LATENESS_MS : 0);

            for (int i = 0; i < 2; i++) {
                double sent_ms = reading_ms(clocks, rank, now_ms);
                made_send(trace, rank, peers[i], sent_ms, sent_ms);
            }
            for (int i = 0; i < 2; i++) {
                double sent_ms =
                    step * STEP_MS + (is_late_step && peers[i] == LATE_RANK ? LATENESS_MS : 0);
                double end_ms = fmax(now_ms, sent_ms) + 0.03 + 0.01 * noise(step * RANKS + rank);
                made_receive(trace, rank, peers[i], reading_ms(clocks, rank, now_ms),
                             reading_ms(clocks, rank, end_ms));
                now_ms = end_ms;
            }
        }
    }
    return trace;
}

static int add_wait_cb(void *context, const struct trace_span *span, struct error *error)
{
    (void)error;
    if (span->culprit == LATE_RANK)
        *(double *)context += (double)span->wait_ns / 1e6;
    return 0;
}

static int64_t count_backward(const struct made_trace *trace, double *waited_ms)
{
    struct replay_visitor visitor = {.span = add_wait_cb, .context = waited_ms};
    struct replay_totals totals;
    struct error error;

    *waited_ms = 0;
    assert_int_equal(trace_replay(&trace->job->mpi, &visitor, &totals, &error), 0);
    assert_int_equal(totals.matched, 2 * RANKS * STEPS);
    return totals.backward;
}

static void assert_corrected(struct clocks clocks)
{
    struct made_trace *trace = ring(clocks);
    struct error error;
    double waited_ms;

    assert_int_equal(count_backward(trace, &waited_ms) > 0, clocks.most_offset_ms > 0);
    assert_int_equal(clocks_align(trace->job, &error), 0);
    assert_int_equal(trace->job->mpi.clocks.corrected > 0, clocks.most_offset_ms > 0);
    assert_int_equal(count_backward(trace, &waited_ms), 0);
    assert_near(waited_ms / (STEPS * LATENESS_MS), 1, 0.01);
    job_destroy(trace->job);
}

static void clocks_that_agree_are_left_alone(void **state)
{
    (void)state;
    assert_corrected((struct clocks){0, 0});
}

static void offsets_are_corrected(void **state)
{
    (void)state;
    assert_corrected((struct clocks){500, 0});
}

/* Each link alone could hide the smaller of these in its latency, but not the whole ring. */
static void drifts_are_corrected_around_a_loop(void **state)
{
    (void)state;
    for (int i = 0; i < 7; i++)
        assert_corrected((struct clocks){500, 1e-3 / pow(3, i)});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(clocks_that_agree_are_left_alone),
        cmocka_unit_test(offsets_are_corrected),
        cmocka_unit_test(drifts_are_corrected_around_a_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
