/* Features of the time inside MPI, of the balance between ranks, and of message sizes. */
#include <math.h>
#include <stdlib.h>

#include "analysis/features/feature.h"
#include "analysis/mpi/account.h"

#define ACCOUNT(field) offsetof(struct mpi_account, field)

static double field(const struct scope *scope, int offset)
{
    const struct mpi_account *account = mpi_account(scope);

    return account ? *(const double *)((const char *)account + offset) : NAN;
}

static double field_percent(const struct scope *scope, int offset)
{
    return 100 * field(scope, offset) / scope->duration_s;
}

static double field_if_notable(const struct scope *scope, int offset)
{
    return field_percent(scope, offset) >= 3 ? field(scope, offset) : NAN;
}

/* Without a profile, the series is all that there is. */
static double inside(const struct scope *scope, int as_percent)
{
    if (mpi_account(scope))
        return (as_percent ? field_percent : field)(scope, ACCOUNT(inside_s));
    if (as_percent && isnan(scope_average(scope, METRIC_MPI_TIME)))
        return NAN;
    return (as_percent ? scope_percent : scope_seconds)(scope, PIECE_BIT(MPI));
}

static double has_profile(const struct scope *scope, int unused)
{
    (void)unused;
    return scope->study->diagnosis->mpi.has_calls;
}

static double crowded(const struct scope *scope, int unused)
{
    (void)unused;
    return or_zero(100 * field(scope, ACCOUNT(crowded_s)) / field(scope, ACCOUNT(inside_s)));
}

enum balance_figure {
    LOAD_BALANCE,
    LEAD,
    TAKES_TURNS,
    SLOW_RANKS,
    NODE_LEAD,
};

static const struct mpi_process *process_of(const struct scope *scope, size_t process)
{
    return &scope->study->job->mpi.processes[process];
}

static bool is_slow(const struct mpi_account *account, size_t process)
{
    return account->useful_s[process] >= 0.75 * account->slow_s + 0.25 * account->median_s;
}

static bool is_idle(const struct mpi_account *account, size_t process)
{
    return account->useful_s[process] < 0.75 * account->median_s;
}

/* How much of the slow rank's lead the others on its node share. */
static double node_lead(const struct scope *scope, const struct mpi_account *account)
{
    const struct node *node = process_of(scope, (size_t)account->slow_process)->node;
    struct mean near_s = {0}, far_s = {0};

    for (size_t k = 0; k < account->launch->rank_count; k++) {
        size_t process = account->launch->first_process + k;
        if ((int32_t)process != account->slow_process)
            mean_add(process_of(scope, process)->node == node ? &near_s : &far_s,
                     account->useful_s[process], 1);
    }
    return 100 * (mean_of(near_s) - mean_of(far_s)) / (account->slow_s - mean_of(far_s));
}

static double balance(const struct scope *scope, int what)
{
    const struct mpi_account *account = mpi_account(scope);
    double slow = 0;

    if (!account || !account->launch)
        return account && what == LOAD_BALANCE ? 100 : NAN;
    switch ((enum balance_figure)what) {
    case LOAD_BALANCE:
        return 100 * account->load_balance;
    case LEAD:
        return 100 * (account->slow_s / fmax(account->median_s, 1e-9) - 1);
    case TAKES_TURNS:
        return account->takes_turns;
    case NODE_LEAD:
        return node_lead(scope, account);
    case SLOW_RANKS:
        for (size_t k = 0; k < account->launch->rank_count; k++)
            slow += is_slow(account, account->launch->first_process + k);
    }
    return slow;
}

static void name_ranks(const struct scope *scope, int idle, struct buffer *out)
{
    const struct mpi_account *account = mpi_account(scope);
    int32_t *picked = NULL;
    size_t count = 0;

    if (!account || !account->launch)
        return;
    out->failed |= !(picked = calloc(account->launch->rank_count, sizeof(*picked)));
    for (size_t k = 0; picked && k < account->launch->rank_count; k++)
        if ((idle ? is_idle : is_slow)(account, account->launch->first_process + k))
            picked[count++] = (int32_t)(account->launch->first_process + k);
    mpi_add_ranks(out, &scope->study->job->mpi, picked, count);
    free(picked);
}

static void find_slow_node(const struct scope *scope, int unused, bool *picked)
{
    const struct mpi_account *account = mpi_account(scope);
    const struct node *node =
        account && account->launch ? process_of(scope, (size_t)account->slow_process)->node : NULL;

    (void)unused;
    if (node && scope->study->job->node_count > 1)
        picked[node->index] = true;
}

static const struct mpi_entry *costliest(const struct scope *scope, bool small)
{
    const struct diagnosis *diagnosis = scope->study->diagnosis;
    const struct mpi_entries *sites = &diagnosis->mpi.sites;

    for (const struct mpi_entry *entry = sites->items; entry < sites->items + sites->count;
         entry++) {
        enum mpi_role role = diagnosis->job->mpi.regions[entry->region].role;
        if (small ? mpi_entry_is_small(diagnosis, entry)
                  : role > ROLE_FINALIZE && role != ROLE_FILE)
            return entry;
    }
    return NULL;
}

static void name_costliest(const struct scope *scope, int small, struct buffer *out)
{
    const struct mpi_entry *entry = costliest(scope, small);

    if (entry)
        mpi_add_place(out, &scope->study->job->mpi, entry->region, entry->site);
}

enum call_figure {
    TOP_SHARE,
    TOP_BYTES,
    TOP_POLLS,
    SMALL_COLLECTIVE,
};

static double call_figure(const struct scope *scope, int what)
{
    const struct mpi_entry *entry = costliest(scope, what == SMALL_COLLECTIVE);

    if (!entry)
        return NAN;

    enum mpi_role role = scope->study->job->mpi.regions[entry->region].role;
    if (what == TOP_SHARE)
        return 100 * entry->tally.time_s / scope->study->diagnosis->mpi.total.time_s;
    if (what == TOP_BYTES)
        return entry->tally.bytes > 0 ? entry->tally.bytes / entry->tally.count : NAN;
    return what == TOP_POLLS ? role == ROLE_TEST : role >= ROLE_BARRIER && role <= ROLE_SCAN;
}

enum small_figure {
    SMALL_COUNT,
    SMALL_RATE,
    SMALL_MEAN_BYTES
};

static double small_figure(const struct scope *scope, int what)
{
    const struct diagnosis *diagnosis = scope->study->diagnosis;
    const struct mpi_summary *summary = &diagnosis->mpi;
    double count = 0, bytes = 0, sized = 0, rank_s = 0;

    for (size_t i = 0; i < summary->sites.count; i++) {
        const struct mpi_entry *entry = &summary->sites.items[i];
        if (!mpi_entry_is_small(diagnosis, entry))
            continue;
        count += entry->tally.count;
        /* A wait completes any number of messages. */
        if (entry->tally.bytes > 0 &&
            diagnosis->job->mpi.regions[entry->region].role != ROLE_WAIT) {
            bytes += entry->tally.bytes;
            sized += entry->tally.count;
        }
    }
    for (size_t i = 0; summary->has_calls && i < diagnosis->job->mpi.process_count; i++)
        rank_s += summary->ranks[i].end_s - summary->ranks[i].start_s;
    if (!summary->has_calls)
        return NAN;
    return what == SMALL_COUNT ? count : what == SMALL_RATE ? count / rank_s : bytes / sized;
}

const struct feature mpi_features[] = {
    {"mpi_profile", "", "1 if the job has a profile or a trace of its MPI calls, or 0.",
     .number = has_profile, NO_METRIC},
    {"in_mpi", "%",
     "The share of the time spent inside MPI. With a profile, that is without MPI_Init, "
     "MPI_Finalize, MPI-IO, a hang, and waiting for another rank's file calls.",
     .number = inside, .argument = true, .needs = METRIC_MPI_TIME},
    {"mpi_seconds", "s", "That share, as time.", .number = inside},
    {"mpi_file_wait", "s", "The time spent waiting for other ranks' file calls, if it reaches 3%.",
     .number = field_if_notable, .argument = ACCOUNT(for_files_s), NO_PROFILE},
    {"mpi_stretch", "", "The job's ready threads for each one that runs.", .number = field,
     .argument = ACCOUNT(stretch), NO_PROFILE},
    {"mpi_crowded", "%", "How much of the time inside MPI only a lack of cores explains, or 0.",
     .number = crowded, NO_METRIC},
    {"mpi_crowded_time", "s", "That time, if it reaches 3% of the run.", .number = field_if_notable,
     .argument = ACCOUNT(crowded_s), NO_PROFILE},
    {"mpi_call", "", "The call and site with the most time.", FEATURE_SITE, .text = name_costliest},
    {"mpi_call_share", "%", "Its share of the time inside MPI.", .number = call_figure,
     .argument = TOP_SHARE, NO_PROFILE},
    {"mpi_call_bytes", "B", "What it moves each time.", .number = call_figure,
     .argument = TOP_BYTES, NO_PROFILE},
    {"mpi_call_polls", "", "1 if it is a test or a nonblocking probe, or 0.", .number = call_figure,
     .argument = TOP_POLLS, NO_PROFILE},

    {"imbalance", "%",
     "The share of the time by which the slowest rank's time outside MPI and file calls exceeds "
     "the mean; or that of waits in collectives, where ranks take turns at being last.",
     .number = field_percent, .argument = ACCOUNT(imbalance_s), NO_PROFILE},
    {"rank_imbalance_time", "s", "That share, as time.", .number = field,
     .argument = ACCOUNT(imbalance_s), NO_PROFILE},
    {"load_balance", "%",
     "In the launch that loses most to that, the ranks' mean time outside MPI and file calls, "
     "against the slowest's.",
     .number = balance, .argument = LOAD_BALANCE, NO_PROFILE},
    {"ranks_take_turns", "", "1 if collectives wait far longer than any one rank explains, or 0.",
     .number = balance, .argument = TAKES_TURNS, NO_PROFILE},
    {"slow_rank_time", "s", "The slowest rank's time outside MPI and file calls.", .number = field,
     .argument = ACCOUNT(slow_s), NO_PROFILE},
    {"typical_rank_time", "s", "That of the median rank.", .number = field,
     .argument = ACCOUNT(median_s), NO_PROFILE},
    {"slow_rank_lead", "%", "By how much the former is longer.", .number = balance,
     .argument = LEAD, NO_PROFILE},
    {"slow_rank_count", "", "The ranks that have most of that lead.", .number = balance,
     .argument = SLOW_RANKS, NO_PROFILE},
    {"slow_ranks", "", "Those, as \"rank 3\" or \"ranks 0-2\".", FEATURE_RANK, .text = name_ranks},
    {"idle_ranks", "", "Those with under three quarters of the median rank's time.", FEATURE_RANK,
     .text = name_ranks, .argument = true},
    {"slow_rank_node", "", "Of several nodes, that of the slowest rank.", FEATURE_NODES,
     .pick_nodes = find_slow_node},
    {"slow_node_lead", "%", "How much of its lead the other ranks on that node share.",
     .number = balance, .argument = NODE_LEAD, NO_METRIC,
     .or_lacks = "it needs several nodes with several ranks"},

    {"late_senders", "%", "The share of the time spent waiting for messages not yet sent.",
     .number = field_percent, .argument = ACCOUNT(waits_s[WAITS_FOR_SENDER]), NO_TRACE},
    {"late_sender_time", "s", "That share, as time.", .number = field,
     .argument = ACCOUNT(waits_s[WAITS_FOR_SENDER]), NO_TRACE},
    {"late_receivers", "%", "The share in which sends wait for their receives to be posted.",
     .number = field_percent, .argument = ACCOUNT(waits_s[WAITS_FOR_RECEIVER]), NO_TRACE},
    {"late_receiver_time", "s", "That share, as time.", .number = field,
     .argument = ACCOUNT(waits_s[WAITS_FOR_RECEIVER]), NO_TRACE},

    {"in_small_calls", "%",
     "The share of the time in MPI calls that take under 0.1 ms and move under 4 KiB.",
     .number = field_percent, .argument = ACCOUNT(small_s), NO_PROFILE},
    {"small_call_time", "s", "That share, as time.", .number = field, .argument = ACCOUNT(small_s),
     NO_PROFILE},
    {"small_calls", "", "The number of such calls.", .number = small_figure,
     .argument = SMALL_COUNT, NO_PROFILE},
    {"small_call_rate", "", "Their number for each rank and second.", .number = small_figure,
     .argument = SMALL_RATE, NO_PROFILE},
    {"small_call_bytes", "B", "What each moves.", .number = small_figure,
     .argument = SMALL_MEAN_BYTES, NO_PROFILE},
    {"small_call", "", "The one with the most time, and its site.", FEATURE_SITE,
     .text = name_costliest, .argument = true},
    {"small_call_is_collective", "", "1 if that is a collective, or 0.", .number = call_figure,
     .argument = SMALL_COLLECTIVE, NO_PROFILE},
    {0},
};
