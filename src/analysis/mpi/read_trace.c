#include <math.h>

#include "analysis/mpi/ledger.h"
#include "base/array.h"
#include "trace/replay.h"

enum {
    BRIEF_NS = 50000,   /* a few times the latency of TCP */
    LONG_NS = 30000000, /* a few of the scheduler's time slices */
    /* With their bins, this many rows take 100 MB. Later ones do not tell their culprits apart. */
    MOST_WAIT_ROWS = 250000,
};

static struct timed_wait *find_wait(struct ledger *ledger, const struct trace_span *span,
                                    enum wait_length length)
{
    struct mpi_survey *survey = ledger->survey;
    uint32_t what = ((uint32_t)span->region * WAIT_KIND_COUNT + span->wait_kind) * 4 + length;
    struct table_key key = {(int32_t)what, span->site, span->culprit};
    struct table_slot *slot = table_find(&ledger->waits, key);

    if (!slot) {
        key.third = survey->wait_count < MOST_WAIT_ROWS ? span->culprit : MPI_NONE;
        if (!(slot = table_add(&ledger->waits, key)))
            return NULL;
    }
    if (!slot->number) {
        struct timed_wait *row = ARRAY_APPEND(survey->waits, survey->wait_count);
        if (!row)
            return NULL;
        row->wait = (struct mpi_wait){span->wait_kind, span->region, span->site, key.third,
                                      .waiter = span->process};
        row->length = length;
        if (length != WAIT_BRIEF &&
            !(row->bins_s = arena_alloc(&survey->arena, WAIT_BINS, sizeof(double))))
            return NULL;
        slot->number = survey->wait_count;
    }
    return &survey->waits[slot->number - 1];
}

static int add_wait(struct ledger *ledger, const struct trace_span *span)
{
    struct mpi_summary *summary = ledger->summary;
    enum wait_length length = (span->wait_ns >= BRIEF_NS) + (span->wait_ns >= LONG_NS);
    struct timed_wait *row = find_wait(ledger, span, length);
    const struct mpi_launch *launch = ledger->processes[span->process].launch;
    double start_s = (double)span->start_ns * 1e-9, wait_s = (double)span->wait_ns * 1e-9;

    if (!row)
        return -1;
    row->wait.count++;
    row->wait.time_s += wait_s;
    if (row->wait.waiter != span->process)
        row->wait.waiter = MPI_NONE;
    if (length == WAIT_BRIEF)
        return 0;
    bins_add(row->bins_s, WAIT_BINS, summary->heat_bin_s * (double)summary->heat_bins / WAIT_BINS,
             start_s, start_s + wait_s, 1);
    if (launch && span->wait_kind != WAIT_FINALIZE)
        bins_add(ledger->survey->waits_s[wait_class_of(span->wait_kind)][length],
                 summary->heat_bins, summary->heat_bin_s, start_s, start_s + wait_s,
                 1 / (double)launch->rank_count);
    return 0;
}

static int span_cb(void *context, const struct trace_span *span, struct error *error)
{
    struct ledger *ledger = context;
    struct process_ledger *process = &ledger->processes[span->process];
    enum mpi_role role = ledger->job->mpi.regions[span->region].role;
    double time_s = (double)(span->end_ns - span->start_ns) * 1e-9;
    bool communicates = role > ROLE_FINALIZE;

    if (span->start_ns < process->first_ns)
        process->first_ns = span->start_ns;
    if (span->end_ns > process->last_ns)
        process->last_ns = span->end_ns;
    ledger->traced_s += communicates ? time_s : 0;
    if (ledger->has_profile && !span->wait_ns)
        return 0;

    struct mpi_tally *tally = ledger_tally(ledger, span->process, span->region, span->site);
    if (!tally || (span->wait_ns && add_wait(ledger, span) < 0))
        return error_no_memory(error);
    tally->wait_s += (double)span->wait_ns * 1e-9;
    if (ledger->has_profile)
        return 0;
    tally->count += (double)span->count;
    tally->bytes += (double)span->bytes;
    tally->time_s += time_s;
    tally->exclusive_s += (double)span->exclusive_ns * 1e-9;
    if (communicates)
        bins_add(process->inside_s, ledger->summary->heat_bins, ledger->summary->heat_bin_s,
                 (double)span->start_ns * 1e-9, (double)span->end_ns * 1e-9, 1);
    else if (role == ROLE_INIT)
        process->initialized_ns = span->end_ns;
    else if (role == ROLE_FINALIZE)
        process->finalized_ns = span->start_ns;
    return 0;
}

static int transfer_cb(void *context, int32_t process, const struct trace_event *detail,
                       struct error *error)
{
    struct ledger *ledger = context;
    bool collective = detail->kind == TRACE_COLLECTIVE;

    (void)error;
    /* Many sources do not know what a collective moved. */
    if (!collective || detail->bytes > 0)
        ledger->summary->sizes[collective][mpi_size_class(detail->bytes)]++;
    if (!collective)
        ledger_add_pair(ledger, &(struct mpi_pair){process, detail->peer, 1,
                                                   detail->bytes > 0 ? detail->bytes : 0});
    return 0;
}

int ledger_read_trace(struct ledger *ledger, struct error *error)
{
    const struct job_mpi *mpi = &ledger->job->mpi;
    struct mpi_summary *summary = ledger->summary;
    struct replay_visitor visitor = {.span = span_cb,
                                     .instant = span_cb,
                                     .transfer = ledger->has_profile ? NULL : transfer_cb,
                                     .context = ledger,
                                     .next = ledger->rider};
    struct replay_totals totals;

    if (trace_replay(mpi, &visitor, &totals, error) < 0)
        return -1;
    summary->has_waits = totals.events > 0;
    summary->matched = (double)totals.matched;
    summary->unmatched_sends = (double)totals.unmatched_sends;
    summary->unmatched_receives = (double)totals.unmatched_receives;
    summary->backward = (double)totals.backward;
    summary->partial_collectives = (double)totals.partial_collectives;

    ledger->survey->overflowed = totals.overflowed;
    ledger->survey->traced_until_s = summary->has_waits ? INFINITY : 0;
    for (const struct trace_thread *thread = mpi->threads;
         thread < mpi->threads + mpi->thread_count; thread++)
        if (thread->lost_calls)
            ledger->survey->traced_until_s =
                fmin(ledger->survey->traced_until_s,
                     fmax((double)ledger->processes[thread->process].last_ns / 1e9, 0));
    return 0;
}
