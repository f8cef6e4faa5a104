#include "probe/mpi/polls.h"

enum {
    UNTIMED_POLLS = 16,      /* a round of 17, a prime, gives each site of a loop its turn */
    MORE_UNTIMED_POLLS = 66, /* after a round so quick that such a one would take half the limit */
    LEAST_POLLS = 3,         /* in a row, before any goes untimed */
    ROUNDS_PER_MS = 32,      /* a slower round may hide a long call */
    SAVED_MS = 1000,         /* of time without a slow round, which pays for later ones */
    SLOW_ROUND_COST = 64,    /* one is paid for with this many times its length */
    GAPS_PER_MS = 10000, /* less than this between polls is the loop's own time, and the probe's */
    LEAST_SPINS = 4096,  /* a loop that does work between its polls soon makes another call */
    MOST_PREEMPTED_MS = 200,
};

/* Gives the untimed polls their time, and says whether the loop is still tight. The back-off keeps
 * the time that slow rounds hide to one round, plus a 64th of the run. Without savings, each
 * brief preemption, such as by the recorder, would have all polls timed for long after. */
static bool end_round(struct mpi_call *call, int64_t now)
{
    struct poll_pacing *pacing = &call->caller->pacing;
    struct probe_mpi_thread *shared = call->caller->shared;
    int64_t round_ticks = now - shared->polls.end;
    int64_t untimed = pacing->untimed_planned - pacing->untimed_left;
    int64_t ticks = untimed * pacing->poll_ticks;
    bool is_tight = round_ticks >= 0 && round_ticks < probe.rough_ticks_per_ms / ROUNDS_PER_MS;

    if (is_tight) {
        bool spins = round_ticks - ticks < (untimed + 1) * probe.rough_ticks_per_ms / GAPS_PER_MS;
        sole_add(&shared->polls.spins, spins ? untimed + 1 : 0);
        if (ticks > round_ticks || (spins && shared->polls.spins > LEAST_SPINS))
            ticks = round_ticks;
        sole_add(&call->row->ticks, ticks);
        own_add(&shared->busy.ticks, ticks);
    } else if (pacing->untimed_planned) {
        int64_t saved_since = now - SAVED_MS * probe.rough_ticks_per_ms;
        if (pacing->all_timed_until < saved_since)
            pacing->all_timed_until = saved_since;
        pacing->all_timed_until += SLOW_ROUND_COST * round_ticks;
    }
    pacing->untimed_planned = pacing->untimed_left = 0;
    return is_tight;
}

void poll_time_late(struct mpi_call *call)
{
    call->start = probe_ticks();
    if (end_round(call, call->start))
        STORE(call->caller->shared->polls.end, call->start);
}

void poll_stop_timed(struct mpi_call *call)
{
    struct poll_pacing *pacing = &call->caller->pacing;
    struct probe_mpi_thread *shared = call->caller->shared;
    struct probe_mpi_polls *polls = &shared->polls;

    call_count(call);
    if (call->is_paused)
        return;
    int64_t round_polls = pacing->untimed_planned - pacing->untimed_left + 1;
    int64_t limit_ticks = probe.rough_ticks_per_ms / ROUNDS_PER_MS;
    bool is_tight = polls->count && end_round(call, call->start);
    /* A span ends where the program has computed for a millisecond. */
    int64_t gap_ticks = call->start - polls->end;
    if (!polls->count || gap_ticks > probe.rough_ticks_per_ms) {
        bool goes_on = polls->count && polls->spins > LEAST_SPINS &&
                       gap_ticks < MOST_PREEMPTED_MS * probe.rough_ticks_per_ms;
        trace_end_polls(call->caller);
        STORE(polls->start, call->start);
        STORE(polls->row, call->row_number);
        STORE(polls->peer, shared->peer);
        STORE(polls->tag, shared->tag);
        STORE(polls->since, goes_on ? polls->since : call->start);
        STORE(polls->spins, goes_on ? polls->spins : 0);
    }
    STORE(polls->end, call->end);
    RELEASE(polls->count, polls->count + 1);

    pacing->poll_ticks = call->end - call->start;
    if (!pacing->all_timed_until)
        pacing->all_timed_until = call->start;
    if (!is_tight || polls->count < LEAST_POLLS || call->end <= pacing->all_timed_until ||
        UNTIMED_POLLS * pacing->poll_ticks >= limit_ticks)
        return;
    bool is_quick =
        round_polls > 1 && 2 * MORE_UNTIMED_POLLS * gap_ticks < round_polls * limit_ticks;
    pacing->untimed_planned = pacing->untimed_left = is_quick ? MORE_UNTIMED_POLLS : UNTIMED_POLLS;
}
