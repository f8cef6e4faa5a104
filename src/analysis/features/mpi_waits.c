/* Features that say who waited for whom, and where. */
#include <math.h>
#include <stdlib.h>

#include "analysis/features/feature.h"
#include "analysis/mpi/account.h"

enum {
    /* Beside the classes of wait: those of any class that the slowest rank causes. */
    FOR_SLOW_RANK = WAIT_CLASS_COUNT
};

/* The place with the most waiting of one class, and who causes it there. */
struct hot_spot {
    int32_t region, site; /* MPI_NONE if there is none */
    int32_t culprit, waiter;
    double time_s, culprit_s, all_s;
    double count, whole_job_s;
};

static double weight_s(const struct scope *scope, const struct timed_wait *row, int class)
{
    const struct mpi_account *account = mpi_account(scope);
    bool wanted = class == FOR_SLOW_RANK ? row->wait.culprit == account->slow_process
                                         : wait_class_of(row->wait.kind) == (enum wait_class) class;

    return wanted && row->length >= account->shortest_wait ? mpi_wait_in_scope_s(scope, row) : 0;
}

static bool same_place(const struct mpi_wait *a, const struct mpi_wait *b)
{
    return a->region == b->region && a->site == b->site;
}

/* Rows are in order of place, kind and culprit. Gives the end of the place's rows. */
static size_t read_place(const struct scope *scope, size_t first, int class, struct hot_spot *spot)
{
    const struct mpi_survey *survey = &scope->study->mpi;
    const struct timed_wait *rows = survey->waits;
    int32_t waiter = MPI_NONE;
    double own_s = 0;
    size_t i = first;

    *spot =
        (struct hot_spot){rows[i].wait.region, rows[i].wait.site, MPI_NONE, MPI_NONE, .count = 0};
    for (; i < survey->wait_count && same_place(&rows[i].wait, &rows[first].wait); i++) {
        const struct mpi_wait *wait = &rows[i].wait;
        double time_s = weight_s(scope, &rows[i], class);
        if (i > first && wait->culprit != rows[i - 1].wait.culprit)
            own_s = 0;
        if (!(time_s > 0))
            continue;
        waiter = own_s > 0 && waiter != wait->waiter ? MPI_NONE : wait->waiter;
        own_s += time_s;
        spot->time_s += time_s;
        spot->count += wait->count;
        spot->whole_job_s += wait->time_s;
        if (own_s > spot->culprit_s) {
            spot->culprit_s = own_s;
            spot->culprit = wait->culprit;
            spot->waiter = waiter;
        }
    }
    return i;
}

static struct hot_spot find_hot_spot(const struct scope *scope, int class)
{
    struct hot_spot best = {.region = MPI_NONE, .culprit = MPI_NONE}, spot;
    double all_s = 0;

    for (size_t i = 0; mpi_account(scope) && i < scope->study->mpi.wait_count;) {
        i = read_place(scope, i, class, &spot);
        all_s += spot.time_s;
        best = spot.time_s > best.time_s ? spot : best;
    }
    best.all_s = all_s;
    return best;
}

/* Without a trace: where the other ranks spend the most time that the slow one does not. */
static const struct mpi_entry *where_others_linger(const struct scope *scope,
                                                   const struct mpi_account *account)
{
    const struct mpi_summary *summary = &scope->study->diagnosis->mpi;
    const struct mpi_launch *launch = account->launch;
    const struct mpi_entry *best = NULL;
    double most_s = 0;

    /* The costliest come first, so no later site can do better. */
    for (const struct mpi_entry *site = summary->sites.items;
         site < summary->sites.items + summary->sites.count && site->tally.time_s > most_s;
         site++) {
        enum mpi_role role = scope->study->job->mpi.regions[site->region].role;
        double excess_s = 0;
        for (size_t i = 0; role != ROLE_INIT && i < summary->details.count; i++) {
            const struct mpi_entry *detail = &summary->details.items[i];
            if (detail->region == site->region && detail->site == site->site &&
                (size_t)detail->process - launch->first_process < launch->rank_count)
                excess_s +=
                    detail->tally.time_s *
                    (detail->process == account->slow_process ? 1 - (double)launch->rank_count : 1);
        }
        if (excess_s > most_s) {
            most_s = excess_s;
            best = site;
        }
    }
    return best;
}

static void name_place(const struct scope *scope, int class, struct buffer *out)
{
    const struct mpi_account *account = mpi_account(scope);
    struct hot_spot spot = find_hot_spot(scope, class);

    if (class == FOR_SLOW_RANK && account && account->launch &&
        spot.all_s < account->imbalance_s / 10) {
        const struct mpi_entry *entry = where_others_linger(scope, account);
        spot.region = entry ? entry->region : MPI_NONE;
        spot.site = entry ? entry->site : MPI_NONE;
    }
    if (spot.region != MPI_NONE)
        mpi_add_place(out, &scope->study->job->mpi, spot.region, spot.site);
}

static void name_culprit(const struct scope *scope, int class, struct buffer *out)
{
    struct hot_spot spot = find_hot_spot(scope, class);

    if (spot.culprit >= 0)
        mpi_add_process(out, &scope->study->job->mpi, spot.culprit);
}

static void name_waiter(const struct scope *scope, int class, struct buffer *out)
{
    struct hot_spot spot = find_hot_spot(scope, class);

    if (spot.culprit >= 0 && spot.waiter >= 0)
        mpi_add_process(out, &scope->study->job->mpi, spot.waiter);
    else if (spot.culprit >= 0)
        buffer_add(out, "several ranks");
}

static double culprit_time(const struct scope *scope, int class)
{
    struct hot_spot spot = find_hot_spot(scope, class);

    return spot.culprit >= 0 ? spot.culprit_s : NAN;
}

static double culprit_share(const struct scope *scope, int class)
{
    struct hot_spot spot = find_hot_spot(scope, class);

    return 100 * spot.culprit_s / spot.time_s;
}

static double each_wait(const struct scope *scope, int class)
{
    struct hot_spot spot = find_hot_spot(scope, class);

    return spot.whole_job_s / spot.count;
}

static double culprit_in_files(const struct scope *scope, int class)
{
    struct hot_spot spot = find_hot_spot(scope, class);

    if (spot.culprit < 0)
        return NAN;

    const struct mpi_rank *rank = &scope->study->diagnosis->mpi.ranks[spot.culprit];
    return 100 * fmin(rank->file_s / rank->useful_s, rank->file_s / spot.culprit_s * 2);
}

/* Whether evening out the work would end these waits. */
static double from_imbalance(const struct scope *scope, int class)
{
    const struct mpi_account *account = mpi_account(scope);

    return account ? !account->takes_turns && account->imbalance_s >= 0.67 * account->waits_s[class]
                   : NAN;
}

/* clang-format off */
#define WAIT_FEATURES(name, class, who) \
    {name "_call", "", "The call and site with the most waiting for " who ".", FEATURE_SITE, \
     .text = name_place, .argument = (class)}, \
    {name "_rank", "", "The rank that is waited for most there.", FEATURE_RANK, \
     .text = name_culprit, .argument = (class)}, \
    {name "_waiter", "", "Who waits for it.", FEATURE_TEXT, .text = name_waiter, \
     .argument = (class)}, \
    {name "_rank_time", "s", "For how long, added up over the ranks that wait.", \
     .number = culprit_time, .argument = (class), NO_TRACE}, \
    {name "_rank_share", "%", "That, against all waiting there.", .number = culprit_share, \
     .argument = (class), NO_TRACE}, \
    {name "_rank_in_files", "%", "How much of that rank's lateness its file calls can explain.", \
     .number = culprit_in_files, .argument = (class), NO_TRACE}, \
    {name "_from_imbalance", "", "1 if uneven work explains most such waiting, or 0.", \
     .number = from_imbalance, .argument = (class), NO_TRACE}, \
    {name "_each", "s", "The mean length of a wait there.", .number = each_wait, \
     .argument = (class), NO_TRACE}
/* clang-format on */

const struct feature mpi_wait_features[] = {
    {"imbalance_call", "", "The call and site in which others wait for the slowest rank.",
     FEATURE_SITE, .text = name_place, .argument = FOR_SLOW_RANK},
    WAIT_FEATURES("late_sender", WAITS_FOR_SENDER, "senders"),
    WAIT_FEATURES("late_receiver", WAITS_FOR_RECEIVER, "receivers"),
    WAIT_FEATURES("late_member", WAITS_IN_COLLECTIVES, "a collective's members"),
    {0},
};
