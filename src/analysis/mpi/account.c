#include "analysis/mpi/account.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/features/feature.h"

/* From this many ready threads for each running one, ranks keep each other waiting for cores. */
static const double CROWDED = 1.25;
static const double SMALL_BYTES = 4096, SHORT_CALL_S = 100e-6;

struct account_cache {
    struct mpi_account account;
    size_t *stages, stage_count;
    bool filled;
    double *useful_s, *sorted_s; /* for each process */
};

struct stretch {
    double start_s, end_s;
};

static size_t stretch_count(const struct scope *scope)
{
    return scope->stage_count ? scope->stage_count : 1;
}

/* A hang is a finding of its own, so the time from its start is left out. */
static struct stretch stretch_of(const struct scope *scope, size_t index)
{
    const struct stage *stage =
        scope->stage_count ? scope_stage(scope, index) : &scope->study->diagnosis->whole;
    const struct mpi_hang *hang = &scope->study->hang;
    double end_s = hang->kind == HANG_NONE ? stage->end_s : fmin(stage->end_s, hang->since_s);

    return (struct stretch){stage->start_s, fmax(end_s, stage->start_s)};
}

static double overlap_s(struct stretch stretch, double start_s, double end_s)
{
    return fmax(fmin(stretch.end_s, end_s) - fmax(stretch.start_s, start_s), 0);
}

static double sum_bins(const struct scope *scope, const double *bins, size_t count)
{
    const struct mpi_summary *summary = &scope->study->diagnosis->mpi;
    double bin_s = summary->heat_bin_s * (double)summary->heat_bins / (double)count, sum = 0;

    for (size_t i = 0; i < stretch_count(scope); i++)
        sum += bins_between(bins, count, bin_s, stretch_of(scope, i).start_s,
                            stretch_of(scope, i).end_s);
    return sum;
}

double mpi_wait_in_scope_s(const struct scope *scope, const struct timed_wait *wait)
{
    return wait->bins_s ? sum_bins(scope, wait->bins_s, WAIT_BINS) : 0;
}

/* File records do not say when their calls fell, but the job's I/O in each stage does. */
static double share_of_file_time(const struct scope *scope)
{
    const struct diagnosis *diagnosis = scope->study->diagnosis;
    double all_s = 0;

    for (size_t i = 0; i < diagnosis->stage_count; i++)
        all_s += or_zero(scope->study->stages[i].file_share) *
                 (diagnosis->stages[i].end_s - diagnosis->stages[i].start_s);
    return all_s > 0 ? or_zero(scope_file_time_s(scope)) / all_s
                     : scope->duration_s / diagnosis->job->duration_s;
}

/* One launch in a scope. Its times are means over the ranks, or else the most of any. */
struct balance {
    double length_s;
    double inside_s, mpi_file_s;
    double outside_s, most_outside_s;
    double useful_s, most_useful_s; /* outside file calls too */
    int32_t slow_process;
    size_t count;
};

static struct balance weigh(const struct scope *scope, const struct mpi_launch *launch,
                            double *useful_s)
{
    const struct mpi_summary *summary = &scope->study->diagnosis->mpi;
    struct balance balance = {.slow_process = (int32_t)launch->first_process};
    double file_share = share_of_file_time(scope);

    for (size_t k = 0; launch->mpi_s > 0 && k < stretch_count(scope); k++)
        balance.length_s += overlap_s(stretch_of(scope, k), launch->start_s, launch->end_s);
    for (size_t i = launch->first_process;
         balance.length_s > 0 && i < launch->first_process + launch->rank_count; i++) {
        const struct mpi_rank *rank = &summary->ranks[i];
        double inside_s = 0, lived_s = 0;
        useful_s[i] = NAN;
        if (!(rank->end_s > rank->start_s))
            continue;
        for (size_t k = 0; k < stretch_count(scope); k++) {
            struct stretch stretch = stretch_of(scope, k);
            stretch.end_s = fmin(stretch.end_s, launch->end_s);
            inside_s += heat_between(summary, rank, stretch.start_s, stretch.end_s);
            lived_s += overlap_s(stretch, rank->start_s, rank->end_s);
        }

        double outside_s = fmax(lived_s - inside_s, 0);
        useful_s[i] = fmax(outside_s - rank->file_s * file_share, 0);
        balance.count++;
        balance.inside_s += inside_s;
        balance.mpi_file_s += fmin(rank->mpi_file_s * file_share, inside_s);
        balance.outside_s += outside_s;
        balance.useful_s += useful_s[i];
        balance.most_outside_s = fmax(balance.most_outside_s, outside_s);
        if (useful_s[i] > balance.most_useful_s) {
            balance.most_useful_s = useful_s[i];
            balance.slow_process = (int32_t)i;
        }
    }

    double count = fmax((double)balance.count, 1);
    balance.inside_s /= count;
    balance.mpi_file_s /= count;
    balance.outside_s /= count;
    balance.useful_s /= count;
    return balance;
}

static double stretch_by_crowding(const struct scope *scope)
{
    const struct job *job = scope->study->job;
    double busy_cores = scope_usage(scope, NULL, offsetof(struct usage, busy)) * job_cores(job) /
                        (double)job->node_count;

    /* Only a recorder's load is the job's own, and free of waits for files. */
    if (isnan(scope_average(scope, METRIC_CPU_OTHER)))
        return scope_usage(scope, NULL, offsetof(struct usage, crowding));
    return scope_average(scope, METRIC_LOAD) /
           fmax(busy_cores * fmax(job->nodes[0]->threads_per_core, 1), 0.5);
}

/* A rank that merely got less of a core is slow by as much as its CPU time is short. One with more
 * work is slower than that, and one that sleeps or blocks has far less CPU time. */
static bool is_slow_for_lack_of_a_core(const struct scope *scope, const struct mpi_launch *launch,
                                       const struct balance *balance)
{
    const double *cpu_s = scope->study->mpi.cpu_s;
    double count = (double)balance->count;
    struct mean others_cpu_s = {0};

    for (size_t i = launch->first_process; i < launch->first_process + launch->rank_count; i++)
        if ((int32_t)i != balance->slow_process)
            mean_add(&others_cpu_s, cpu_s[i], 1);

    double lead = balance->most_useful_s * (count - 1) /
                  fmax(balance->useful_s * count - balance->most_useful_s, 1e-9);
    double work = lead * cpu_s[balance->slow_process] / mean_of(others_cpu_s);
    return lead < 1.35 || (lead < 2.5 && !(work < 0.6 || work > 1.35));
}

static double small_share_of_messages(const struct mpi_summary *summary)
{
    double small = 0, all = 0;

    for (size_t class = 0; class < MPI_SIZE_CLASSES; class ++) {
        all += summary->sizes[0][class];
        small += class < mpi_size_class((int64_t)SMALL_BYTES) ? summary->sizes[0][class] : 0;
    }
    return all > 0 ? small / all : NAN;
}

bool mpi_entry_is_small(const struct diagnosis *diagnosis, const struct mpi_entry *entry)
{
    enum mpi_role role = diagnosis->job->mpi.regions[entry->region].role;
    const struct mpi_tally *tally = &entry->tally;

    if (role < ROLE_SEND || role > ROLE_ONE_SIDED || role == ROLE_TEST ||
        tally->time_s > SHORT_CALL_S * tally->count || tally->bytes >= SMALL_BYTES * tally->count)
        return false;
    /* A call that only completes or posts may not know the sizes. */
    return tally->bytes > 0 || (role >= ROLE_BARRIER && role <= ROLE_NEIGHBOURS) ||
           small_share_of_messages(&diagnosis->mpi) >= 0.7;
}

/* However slow a network is, it needs no more for the latency of one call. The rest is waiting. */
static double small_share_of_time(const struct diagnosis *diagnosis)
{
    static const double latency_s = 25e-6;
    const struct mpi_entries *sites = &diagnosis->mpi.sites;
    double small_s = 0;

    for (const struct mpi_entry *entry = sites->items; entry < sites->items + sites->count; entry++)
        if (mpi_entry_is_small(diagnosis, entry))
            small_s += fmin(entry->tally.time_s, latency_s * entry->tally.count);
    return small_s / fmax(diagnosis->mpi.total.time_s, 1e-9);
}

static void describe_slowest(struct account_cache *cache, const struct mpi_launch *launch,
                             const struct balance *balance)
{
    struct mpi_account *account = &cache->account;
    size_t count = 0;

    for (size_t i = launch->first_process; i < launch->first_process + launch->rank_count; i++)
        if (!isnan(cache->useful_s[i]))
            cache->sorted_s[count++] = cache->useful_s[i];
    qsort(cache->sorted_s, count, sizeof(double), compare_doubles);
    account->launch = launch;
    account->slow_process = balance->slow_process;
    account->slow_s = balance->most_useful_s;
    account->mean_s = balance->useful_s;
    account->median_s = cache->sorted_s[(count - 1) / 2];
    account->load_balance = account->slow_s > 0 ? account->mean_s / account->slow_s : 1;
}

/* Gives the factor by which launches that run side by side must be scaled. */
static double add_launches(const struct scope *scope, struct account_cache *cache, bool *starved)
{
    const struct mpi_summary *summary = &scope->study->diagnosis->mpi;
    struct mpi_account *account = &cache->account;
    double length_s = 0, worst_s = -1;

    for (size_t i = 0; i < summary->launch_count; i++) {
        const struct mpi_launch *launch = &summary->launches[i];
        struct balance balance = weigh(scope, launch, cache->useful_s);
        if (!balance.count)
            continue;

        double imbalance_s = balance.most_useful_s - balance.useful_s;
        double inside_s = balance.inside_s - balance.mpi_file_s;
        double for_files_s =
            fmin(fmax(balance.most_outside_s - balance.outside_s - imbalance_s, 0), inside_s);
        bool lacks_core =
            account->stretch >= CROWDED && is_slow_for_lack_of_a_core(scope, launch, &balance);
        length_s += balance.length_s;
        account->inside_s += inside_s - for_files_s;
        account->for_files_s += for_files_s;
        account->imbalance_s += lacks_core ? 0 : imbalance_s;
        if (imbalance_s > worst_s) {
            worst_s = imbalance_s;
            describe_slowest(cache, launch, &balance);
            *starved = lacks_core && account->load_balance < 0.85;
        }
    }
    return length_s > scope->duration_s ? scope->duration_s / length_s : 1;
}

static void add_waits(const struct scope *scope, struct mpi_account *account, double factor,
                      bool starved)
{
    const struct mpi_survey *survey = &scope->study->mpi;
    bool crowded = account->stretch >= CROWDED && !(account->imbalance_s > 0);
    double traced_s = 0, all_s = 0, sum_s = 0;

    account->shortest_wait = crowded ? WAIT_LONG : WAIT_MEDIUM;
    for (size_t class = 0; class < WAIT_CLASS_COUNT; class ++) {
        for (size_t length = account->shortest_wait; length < WAIT_LENGTH_COUNT; length++)
            account->waits_s[class] += factor * sum_bins(scope, survey->waits_s[class][length],
                                                         scope->study->diagnosis->mpi.heat_bins);
        if (starved || (crowded && class == WAITS_IN_COLLECTIVES))
            account->waits_s[class] = 0;
        sum_s += account->waits_s[class];
    }
    for (size_t i = 0; i < stretch_count(scope); i++) {
        traced_s += overlap_s(stretch_of(scope, i), 0, survey->traced_until_s);
        all_s += overlap_s(stretch_of(scope, i), 0, INFINITY);
    }
    for (size_t class = 0; class < WAIT_CLASS_COUNT; class ++) {
        if (sum_s > 0)
            account->waits_s[class] *= fmax(1 - account->for_files_s / sum_s, 0);
        if (traced_s < all_s / 2 || !scope->study->diagnosis->mpi.has_waits)
            account->waits_s[class] = NAN;
    }
}

static void draw_up(const struct scope *scope, struct account_cache *cache)
{
    struct mpi_account *account = &cache->account;
    const double *waits_s = account->waits_s;
    bool starved = false;

    *account = (struct mpi_account){
        .stretch = stretch_by_crowding(scope), .load_balance = 1, .useful_s = cache->useful_s};

    double factor = add_launches(scope, cache, &starved);
    account->inside_s *= factor;
    account->for_files_s *= factor;
    account->imbalance_s *= factor;
    add_waits(scope, account, factor, starved);

    double paired_s = or_zero(waits_s[WAITS_FOR_SENDER] + waits_s[WAITS_FOR_RECEIVER]);
    double waited_s = paired_s + or_zero(waits_s[WAITS_IN_COLLECTIVES]);
    /* Ranks that wait for a message reach the next collective late, which is no imbalance. */
    account->takes_turns = waits_s[WAITS_IN_COLLECTIVES] > 2 * fmax(account->imbalance_s, paired_s);
    if (account->takes_turns)
        account->imbalance_s = waits_s[WAITS_IN_COLLECTIVES];
    /* Where nearly all of it shows as one kind of late message, it is part of that finding. */
    double larger_s = fmax(waits_s[WAITS_FOR_SENDER], waits_s[WAITS_FOR_RECEIVER]);
    if (larger_s >= 0.8 * account->imbalance_s)
        account->imbalance_s = fmin(account->imbalance_s, larger_s);

    double left_s = fmax(account->inside_s - fmax(account->imbalance_s, waited_s), 0);
    account->small_s =
        fmin(left_s, account->inside_s * small_share_of_time(scope->study->diagnosis));
    account->crowded_s = account->stretch >= CROWDED ? left_s - account->small_s : 0;
}

static struct account_cache *create_cache(struct study *study)
{
    struct arena *scratch = &study->scratch;
    size_t processes = study->job->mpi.process_count;
    struct account_cache *cache = arena_alloc(scratch, 1, sizeof(*cache));

    if (cache) {
        cache->stages = arena_alloc(scratch, study->diagnosis->stage_count, sizeof(size_t));
        cache->useful_s = arena_alloc(scratch, processes, sizeof(double));
        cache->sorted_s = arena_alloc(scratch, processes, sizeof(double));
    }
    return scratch->failed ? NULL : cache;
}

const struct mpi_account *mpi_account(const struct scope *scope)
{
    struct study *study = scope->study;
    size_t bytes = scope->stage_count * sizeof(*scope->stages);

    if (!study->diagnosis->mpi.has_calls ||
        (!study->account_cache && !(study->account_cache = create_cache(study))))
        return NULL;

    struct account_cache *cache = study->account_cache;
    if (!cache->filled || cache->stage_count != scope->stage_count ||
        memcmp(cache->stages, scope->stages, bytes) != 0) {
        draw_up(scope, cache);
        memcpy(cache->stages, scope->stages, bytes);
        cache->stage_count = scope->stage_count;
        cache->filled = true;
    }
    return &cache->account;
}

void mpi_timing_apply(struct study *study)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    const struct mpi_summary *summary = &diagnosis->mpi;

    for (size_t i = 0; summary->has_calls && i < diagnosis->stage_count; i++) {
        struct scope scope = scope_of(study, &i, 1);
        double *pieces = study->stages[i].pieces, running_s = 0;
        if (!isnan(study->stages[i].busy) || !(pieces[PIECE_UNKNOWN] > 0))
            continue;
        for (size_t k = 0; k < summary->launch_count; k++)
            if (summary->launches[k].mpi_s > 0)
                running_s += overlap_s(stretch_of(&scope, 0), summary->launches[k].start_s,
                                       summary->launches[k].end_s);

        double left = 1 - pieces[PIECE_IO];
        left -= pieces[PIECE_MPI] =
            fmin(or_zero(scope_average(&scope, METRIC_MPI_TIME)) / 100, left);
        left -= pieces[PIECE_STOPPED] = fmin(fmax(1 - running_s / scope.duration_s, 0), left);
        pieces[PIECE_USER] = left;
        pieces[PIECE_UNKNOWN] = 0;
    }
}
