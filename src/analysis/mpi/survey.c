#include "analysis/mpi/survey.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/mpi/entries.h"
#include "analysis/mpi/processes.h"
#include "analysis/study.h"

enum {
    /* Cells of the heat take 12 bytes while it is made, and those of the matrices 16. */
    MOST_HEAT_CELLS = 2 << 20,
    MOST_MATRIX_CELLS = 2 << 20,
    MOST_HEAT_BINS = 1024,
    FEWEST_HEAT_BINS = 32,
};

static void list_launches(struct ledger *ledger)
{
    const struct job_mpi *mpi = &ledger->job->mpi;
    struct mpi_summary *summary = ledger->summary;
    size_t most = 1;

    for (size_t i = 1; i < mpi->process_count; i++)
        most += mpi->processes[i].world != mpi->processes[i - 1].world;
    if (!(summary->launches = arena_alloc(ledger->arena, most, sizeof(*summary->launches))))
        return;
    for (size_t i = 0; i < mpi->process_count && mpi->processes[i].world != MPI_NONE; i++) {
        if (!i || mpi->processes[i].world != mpi->processes[i - 1].world)
            summary->launches[summary->launch_count++].first_process = i;
        ledger->processes[i].launch = &summary->launches[summary->launch_count - 1];
        ledger->processes[i].launch->rank_count++;
    }

    size_t side = (size_t)fmax(fmin(sqrt(MOST_MATRIX_CELLS / (double)most), MPI_MATRIX_SIDE), 1);
    for (size_t i = 0; i < summary->launch_count; i++) {
        struct mpi_launch *launch = &summary->launches[i];
        launch->ranks_per_cell = (launch->rank_count + side - 1) / side;
        launch->matrix_side = (launch->rank_count - 1) / launch->ranks_per_cell + 1;
        launch->matrix = arena_alloc(ledger->arena, launch->matrix_side * launch->matrix_side,
                                     sizeof(*launch->matrix));
        for (size_t rank = 0; rank < launch->rank_count; rank++)
            ledger->processes[launch->first_process + rank].cell =
                (uint32_t)(rank / launch->ranks_per_cell);
    }
}

static int open_ledger(struct ledger *ledger)
{
    struct mpi_summary *summary = ledger->summary;
    struct mpi_survey *survey = ledger->survey;
    size_t count = ledger->job->mpi.process_count, bins = MOST_HEAT_BINS;

    while (bins > FEWEST_HEAT_BINS && bins * count > MOST_HEAT_CELLS)
        bins /= 2;
    summary->present = true;
    summary->heat_bins = bins;
    summary->heat_bin_s = fmax(ledger->job->duration_s, 1e-6) / (double)bins;
    summary->ranks = arena_alloc(ledger->arena, count, sizeof(*summary->ranks));
    ledger->processes = arena_alloc(&survey->arena, count, sizeof(*ledger->processes));
    survey->cpu_s = arena_alloc(&survey->arena, count, sizeof(*survey->cpu_s));
    survey->threads = arena_alloc(&survey->arena, count, sizeof(*survey->threads));
    if (!summary->ranks || !ledger->processes)
        return -1;
    for (size_t i = 0; i < count; i++) {
        summary->ranks[i].heat = arena_alloc(ledger->arena, bins, sizeof(float));
        ledger->processes[i] =
            (struct process_ledger){.inside_s = arena_alloc(&survey->arena, bins, sizeof(double)),
                                    .first_ns = INT64_MAX,
                                    .last_ns = MPI_NO_TIME,
                                    .initialized_ns = MPI_NO_TIME,
                                    .finalized_ns = MPI_NO_TIME};
    }
    for (size_t class = 0; class < WAIT_CLASS_COUNT; class ++)
        for (size_t length = 0; length < WAIT_LENGTH_COUNT; length++)
            survey->waits_s[class][length] = arena_alloc(&survey->arena, bins, sizeof(double));
    list_launches(ledger);
    return ledger->arena->failed || survey->arena.failed ? -1 : 0;
}

static void add_to_ranks(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->detail_count; i++) {
        const struct mpi_entry *detail = &ledger->details[i];
        const struct mpi_region *region = &ledger->job->mpi.regions[detail->region];
        struct mpi_rank *rank = &ledger->summary->ranks[detail->process];
        rank->waited_s += detail->tally.wait_s;
        if (role_is_setup(region->role)) {
            rank->setup_s += detail->tally.time_s;
        } else if (mpi_region_is_call(region)) {
            rank->calls += detail->tally.count;
            rank->mpi_s += detail->tally.time_s;
            rank->mpi_file_s += region->role == ROLE_FILE ? detail->tally.time_s : 0;
        }
    }
}

static void set_window(struct mpi_rank *rank, const struct mpi_process *process,
                       const struct process_ledger *seen)
{
    int64_t start_ns = seen->initialized_ns != MPI_NO_TIME ? seen->initialized_ns : seen->first_ns;
    int64_t end_ns = seen->finalized_ns != MPI_NO_TIME ? seen->finalized_ns : seen->last_ns;

    if (process->start_ns != MPI_NO_TIME) {
        start_ns = process->start_ns;
        end_ns = process->end_ns;
    }
    if (end_ns >= start_ns) {
        rank->start_s = (double)start_ns / 1e9;
        rank->end_s = (double)end_ns / 1e9;
    }
}

static void finish_rank(struct ledger *ledger, size_t process)
{
    const struct mpi_summary *summary = ledger->summary;
    struct mpi_rank *rank = &summary->ranks[process];
    double *inside_s = ledger->processes[process].inside_s, bin_s = summary->heat_bin_s;

    set_window(rank, &ledger->job->mpi.processes[process], &ledger->processes[process]);

    double lived_s = rank->end_s - rank->start_s, heat_s = 0;
    /* Several threads can be inside at once. */
    rank->useful_s = fmax(lived_s - rank->mpi_s, 0);
    for (size_t bin = 0; bin < summary->heat_bins; bin++)
        heat_s += inside_s[bin];
    /* A profile's heat is sampled, and may lack the end of the run or all of it. */
    if (heat_s < rank->mpi_s && heat_s < lived_s) {
        double fill = fmin((rank->mpi_s - heat_s) / (lived_s - heat_s), 1);
        for (size_t bin = 0; bin < summary->heat_bins; bin++)
            inside_s[bin] *= 1 - fill;
        bins_add(inside_s, summary->heat_bins, bin_s, rank->start_s, rank->end_s, fill);
    }

    double scale = heat_s > rank->mpi_s ? rank->mpi_s / heat_s : 1;
    for (size_t bin = 0; bin < summary->heat_bins; bin++)
        rank->heat[bin] = (float)fmin(scale * inside_s[bin] / bin_s, 1);
}

/* The end of the time in which all ranks were seen. Only a cut trace makes that early. */
static double common_end_s(const struct ledger *ledger, const struct mpi_launch *launch)
{
    const struct mpi_rank *ranks = ledger->summary->ranks + launch->first_process;
    double end_s = launch->end_s;

    for (size_t i = 0;
         !ledger->has_profile && ledger->job->mpi.trace_is_cut && i < launch->rank_count; i++)
        end_s = ranks[i].calls > 0 ? fmin(end_s, ranks[i].end_s) : end_s;
    return end_s;
}

/* `useful_s` has room for each rank. */
static void finish_launch(struct ledger *ledger, struct mpi_launch *launch, double *useful_s)
{
    const struct mpi_rank *ranks = ledger->summary->ranks + launch->first_process;
    size_t count = 0;
    double sum_s = 0, most_s = -1;

    launch->start_s = launch->end_s = launch->median_useful_s = NAN;
    launch->slow_process = MPI_NONE;
    launch->efficiency = (struct mpi_efficiency){NAN, NAN, NAN};
    for (size_t i = 0; i < launch->rank_count; i++) {
        launch->mpi_s += ranks[i].mpi_s;
        if (ranks[i].end_s > ranks[i].start_s) {
            launch->start_s = fmin(launch->start_s, ranks[i].start_s);
            launch->end_s = fmax(launch->end_s, ranks[i].end_s);
        }
    }

    double end_s = common_end_s(ledger, launch);
    for (const struct mpi_rank *rank = ranks; rank < ranks + launch->rank_count; rank++) {
        if (!(rank->end_s > rank->start_s))
            continue;
        useful_s[count] =
            rank->end_s <= end_s
                ? rank->useful_s
                : fmax(end_s - rank->start_s - heat_between(ledger->summary, rank, 0, end_s), 0);
        if (useful_s[count] > most_s) {
            most_s = useful_s[count];
            launch->slow_process = (int32_t)(rank - ledger->summary->ranks);
        }
        sum_s += useful_s[count++];
    }
    launch->end_s = end_s;
    if (!count || !(launch->mpi_s > 0) || !(end_s > launch->start_s))
        return;
    qsort(useful_s, count, sizeof(*useful_s), compare_doubles);
    launch->median_useful_s = useful_s[(count - 1) / 2];

    double mean_s = sum_s / (double)count, length_s = end_s - launch->start_s;
    launch->efficiency = (struct mpi_efficiency){most_s > 0 ? mean_s / most_s : 1,
                                                 most_s / length_s, mean_s / length_s};
}

static double rank_seconds(const struct mpi_launch *launch)
{
    return or_zero(launch->end_s - launch->start_s) * (double)launch->rank_count;
}

static int close_ledger(struct ledger *ledger, struct error *error)
{
    struct mpi_summary *summary = ledger->summary;
    size_t count = ledger->job->mpi.process_count;
    double *room = arena_alloc(&ledger->survey->arena, count, sizeof(*room));

    if (!room)
        return error_no_memory(error);
    add_to_ranks(ledger);
    entries_list_calls(ledger);
    entries_list_waits(ledger);
    for (size_t i = 0; i < count; i++) {
        finish_rank(ledger, i);
        summary->messages += summary->ranks[i].messages;
        summary->message_bytes += summary->ranks[i].sent_bytes;
    }
    for (size_t i = 0; i < summary->launch_count; i++) {
        struct mpi_launch *launch = &summary->launches[i];
        finish_launch(ledger, launch, room);
        if (!i || rank_seconds(launch) > rank_seconds(summary->main_launch))
            summary->main_launch = launch;
    }
    if (summary->has_waits)
        summary->traced_share = isinf(ledger->survey->traced_until_s) && !ledger->has_profile
                                    ? 1
                                    : fmin(ledger->traced_s / summary->total.time_s, 1);
    return processes_look_up(ledger, error);
}

int mpi_survey(struct diagnosis *diagnosis, struct mpi_survey *survey,
               const struct replay_visitor *rider, struct error *error)
{
    const struct job_mpi *mpi = &diagnosis->job->mpi;
    struct ledger ledger = {diagnosis->job, &diagnosis->mpi, survey, .arena = &diagnosis->arena,
                            .rider = rider};
    int status = 0;

    if (!mpi->process_count)
        return 0;
    if (open_ledger(&ledger) < 0)
        status = error_no_memory(error);
    else if (ledger_read_profile(&ledger, error) < 0 || ledger_read_trace(&ledger, error) < 0 ||
             close_ledger(&ledger, error) < 0)
        status = -1;
    for (size_t i = 0; ledger.processes && i < mpi->process_count; i++)
        table_release(&ledger.processes[i].details);
    table_release(&ledger.waits);
    free(ledger.details);
    return status == 0 && diagnosis->arena.failed ? error_no_memory(error) : status;
}

void mpi_survey_release(struct mpi_survey *survey)
{
    free(survey->waits);
    arena_release(&survey->arena);
}
