#include "analysis/mpi/entries.h"

#include <stdlib.h>
#include <string.h>

#define ORDER_BY(a, b) \
    if ((a) != (b))    \
    return (a) < (b) ? -1 : 1

static int by_region_then_process(const void *left, const void *right)
{
    const struct mpi_entry *a = left, *b = right;

    ORDER_BY(a->region, b->region);
    ORDER_BY(a->process, b->process);
    return 0;
}

static int by_place(const void *left, const void *right)
{
    const struct mpi_entry *a = left, *b = right;

    ORDER_BY(a->region, b->region);
    ORDER_BY(a->site, b->site);
    ORDER_BY(a->process, b->process);
    return 0;
}

static int by_cost(const void *left, const void *right)
{
    const struct mpi_entry *a = left, *b = right;

    ORDER_BY(b->tally.time_s, a->tally.time_s);
    return by_place(left, right);
}

static void add_tally(struct mpi_tally *sum, const struct mpi_tally *part)
{
    sum->count += part->count;
    sum->bytes += part->bytes;
    sum->time_s += part->time_s;
    sum->exclusive_s += part->exclusive_s;
    sum->wait_s += part->wait_s;
}

static bool same_entry(const struct mpi_entry *a, const struct mpi_entry *b, bool by_site)
{
    return a->region == b->region && (!by_site || a->site == b->site);
}

/* Adds up the details of calls, or else of states. They are sorted to suit `by_site`. */
static struct mpi_entries add_up(struct ledger *ledger, bool of_calls, bool by_site)
{
    const struct mpi_entry *details = ledger->details;
    struct mpi_entries list = {0};
    size_t most = 0;
    double own_s = 0;

    for (size_t i = 0; i < ledger->detail_count; i++)
        most += !i || !same_entry(&details[i], &details[i - 1], by_site);
    if (!(list.items = arena_alloc(ledger->arena, most, sizeof(*list.items))))
        return list;
    for (size_t i = 0; i < ledger->detail_count; i++) {
        const struct mpi_entry *detail = &details[i];
        bool starts = !i || !same_entry(detail, detail - 1, by_site);
        if (mpi_region_is_call(&ledger->job->mpi.regions[detail->region]) != of_calls)
            continue;
        if (starts)
            list.items[list.count++] =
                (struct mpi_entry){MPI_NONE, detail->region, by_site ? detail->site : MPI_NONE,
                                   .longest_process = detail->process};

        struct mpi_entry *entry = &list.items[list.count - 1];
        add_tally(&entry->tally, &detail->tally);
        own_s =
            detail->tally.time_s + (!starts && detail->process == detail[-1].process ? own_s : 0);
        if (own_s > entry->longest_s) {
            entry->longest_s = own_s;
            entry->longest_process = detail->process;
        }
    }
    qsort(list.items, list.count, sizeof(*list.items), by_cost);
    return list;
}

void entries_list_calls(struct ledger *ledger)
{
    struct mpi_summary *summary = ledger->summary;
    size_t count = ledger->detail_count, size = sizeof(*ledger->details);

    if (!count)
        return;
    qsort(ledger->details, count, size, by_region_then_process);
    summary->calls = add_up(ledger, true, false);
    summary->states = add_up(ledger, false, false);
    qsort(ledger->details, count, size, by_place);
    summary->sites = add_up(ledger, true, true);
    qsort(ledger->details, count, size, by_cost);
    if ((summary->details.items = arena_alloc(ledger->arena, count, size))) {
        memcpy(summary->details.items, ledger->details, count * size);
        summary->details.count = count;
    }
    for (size_t i = 0; i < summary->calls.count; i++)
        if (!role_is_setup(ledger->job->mpi.regions[summary->calls.items[i].region].role))
            add_tally(&summary->total, &summary->calls.items[i].tally);
    summary->has_calls = summary->calls.count > 0;
}

static int by_wait_place(const void *left, const void *right)
{
    const struct mpi_wait *a = left, *b = right;

    ORDER_BY(a->region, b->region);
    ORDER_BY(a->site, b->site);
    ORDER_BY(a->kind, b->kind);
    ORDER_BY(a->culprit, b->culprit);
    return 0;
}

static int by_wait_cost(const void *left, const void *right)
{
    const struct mpi_wait *a = left, *b = right;

    ORDER_BY(b->time_s, a->time_s);
    return by_wait_place(left, right);
}

void entries_list_waits(struct ledger *ledger)
{
    struct mpi_summary *summary = ledger->summary;
    struct mpi_survey *survey = ledger->survey;

    if (!survey->wait_count ||
        !(summary->waits = arena_alloc(ledger->arena, survey->wait_count, sizeof(struct mpi_wait))))
        return;
    /* A timed wait begins with its wait. */
    qsort(survey->waits, survey->wait_count, sizeof(*survey->waits), by_wait_place);
    for (size_t i = 0; i < survey->wait_count; i++) {
        const struct mpi_wait *part = &survey->waits[i].wait;
        summary->wait_s[part->kind] += part->time_s;
        if (part->culprit >= 0)
            summary->ranks[part->culprit].caused_s += part->time_s;
        if (!i || by_wait_place(part, &survey->waits[i - 1].wait) != 0) {
            summary->waits[summary->wait_count++] = *part;
            continue;
        }

        struct mpi_wait *sum = &summary->waits[summary->wait_count - 1];
        sum->count += part->count;
        sum->time_s += part->time_s;
        sum->waiter = sum->waiter == part->waiter ? part->waiter : MPI_NONE;
    }
    qsort(summary->waits, summary->wait_count, sizeof(*summary->waits), by_wait_cost);
}
