#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"
#include "report/digest.h"
#include "report/findings_text.h"
#include "report/mpi.h"

enum {
    MAX_ENTRIES = 10,
    MAX_STATES = 30,
    MAX_RANKS = 8,
    MAX_LAUNCHES = 8,
    MAX_PAIRS = 5,
    MAX_PENDING = 16,
    MAX_MATRIX_SIDE = 8,
};

/* Counts are exact, as far as they fit their column. */
static struct quantity exact(double count)
{
    struct quantity text;

    snprintf(text.text, sizeof(text.text), count < 1e10 ? "%.0f" : "%.3g", count);
    return text;
}

static struct quantity rank_of(const struct job_mpi *mpi, int32_t process)
{
    struct quantity text = {"-"};

    if (process >= 0 && mpi->processes[process].rank >= 0)
        snprintf(text.text, sizeof(text.text), "%d", mpi->processes[process].rank);
    return text;
}

static void add_place(struct screen *screen, const struct job_mpi *mpi, int32_t region,
                      int32_t site, size_t width)
{
    struct buffer text = {0};
    const char *name = mpi->regions[region].name;

    buffer_printf(&text, "%s ", name + (site >= 0 && text_starts_with(name, "MPI_") ? 4 : 0));
    mpi_add_site(&text, mpi, site);

    /* The line number is at the end. */
    size_t length = text_width(buffer_text(&text), text.length),
           head = strcspn(buffer_text(&text), " ");
    if (site >= 0 && length > width && head + 12 < width) {
        const char *tail = text.data;
        for (; length > width - head - 4; length--)
            tail += text_character_bytes(tail) ? text_character_bytes(tail) : 1;
        screen_add(screen, "%.*s ...%s", (int)head, text.data, tail);
    } else {
        screen_add_cell(screen, buffer_text(&text), width);
    }
    screen->line.failed |= text.failed;
    buffer_release(&text);
}

static void add_efficiency(struct screen *screen, const struct job_mpi *mpi,
                           const struct mpi_launch *launch)
{
    screen_add(screen, "efficiency %s: balance %s", units_percent(launch->efficiency.parallel).text,
               units_percent(launch->efficiency.load_balance).text);
    if (launch->efficiency.load_balance < 0.95)
        screen_add(screen, " (slowest rank %s)", rank_of(mpi, launch->slow_process).text);
    screen_add(screen, ", communication %s", units_percent(launch->efficiency.communication).text);
}

static void write_totals(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct mpi_launch *launch = summary->main_launch;

    if (!summary->has_calls || !launch)
        return;
    if (summary->launch_count > 1)
        screen_add(screen, "%zu launches, ", summary->launch_count);
    else
        screen_add(screen, "%zu rank%s, ", launch->rank_count, plural((double)launch->rank_count));
    screen_add(screen, "%s call%s", units_number(summary->total.count).text,
               plural(summary->total.count));
    if (summary->messages > 0)
        screen_add(screen, ", %s in %s message%s", units_bytes(summary->message_bytes).text,
                   units_number(summary->messages).text, plural(summary->messages));
    screen_end(screen, "MPI", DIGEST_MARGIN);
    if (summary->launch_count == 1 && launch->rank_count > 1 &&
        !isnan(launch->efficiency.parallel)) {
        add_efficiency(screen, &diagnosis->job->mpi, launch);
        screen_end(screen, "", DIGEST_MARGIN);
    }
}

static bool has_finding(const struct finding *findings, size_t count, const char *prefix)
{
    for (size_t i = 0; i < count; i++)
        if (text_starts_with(findings[i].id, prefix) ||
            has_finding(findings[i].causes, findings[i].cause_count, prefix))
            return true;
    return false;
}

static void add_pending(struct screen *screen, const struct diagnosis *diagnosis,
                        const struct mpi_pending *shared, const int32_t *processes, size_t count)
{
    const struct job_mpi *mpi = &diagnosis->job->mpi;

    mpi_add_ranks(&screen->line, mpi, processes, count);
    screen_add(screen, " in ");
    mpi_add_place(&screen->line, mpi, shared->region, shared->site);
    if (shared->peer != MPI_NONE) {
        screen_add(screen, " with ");
        mpi_add_process(&screen->line, mpi, shared->peer);
    }
    if (shared->peer != MPI_NONE && shared->tag >= 0)
        screen_add(screen, ", tag %d", shared->tag);
    screen_add(
        screen, ", for %s",
        units_duration(
            fmax(diagnosis->mpi.ranks[processes[0]].end_s - (double)shared->since_ns / 1e9, 0))
            .text);
}

/* Ranks that were neither inside a call nor done, in a launch of which others were inside one. */
static void write_outsiders(struct screen *screen, const struct diagnosis *diagnosis,
                            int32_t *processes)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct job_mpi *mpi = &diagnosis->job->mpi;
    int32_t world = mpi->processes[summary->pending[summary->pending_count - 1].process].world;
    size_t count = 0, next = 0;

    for (int32_t i = 0; (size_t)i < mpi->process_count; i++) {
        while (next + 1 < summary->pending_count && summary->pending[next].process < i)
            next++;
        if (mpi->processes[i].world == world && !mpi->processes[i].finalized &&
            summary->pending[next].process != i)
            processes[count++] = i;
    }
    if (!count)
        return;

    const struct mpi_process *first = &mpi->processes[processes[0]];
    mpi_add_ranks(&screen->line, mpi, processes, count);
    screen_add(screen, " outside MPI");
    if (first->pid && first->node)
        screen_add(screen, " (%sPID %d on %s)", count > 1 ? "the first has " : "", first->pid,
                   first->node->name);
    screen_end(screen, "", DIGEST_MARGIN);
}

static void write_pending(struct screen *screen, const struct diagnosis *diagnosis, size_t most)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct job_mpi *mpi = &diagnosis->job->mpi;
    size_t count = summary->pending_count, lines = 0, left = 0;
    bool *told = calloc(count + 1, sizeof(*told));
    int32_t *processes = calloc(mpi->process_count, sizeof(*processes));

    screen->text.failed |= !told || !processes;
    for (size_t i = 0; told && processes && i < count; i++) {
        struct mpi_pending shared = summary->pending[i];
        left += !told[i] && lines == most;
        if (told[i] || lines == most)
            continue;
        add_pending(screen, diagnosis, &shared, processes,
                    mpi_gather_pending(summary, mpi, told, &shared, count <= most, processes));
        screen_end(screen,
                   lines++                                ? ""
                   : diagnosis->job->state == JOB_RUNNING ? "Now"
                                                          : "At end",
                   DIGEST_MARGIN);
    }
    if (left)
        screen_say(screen, "", DIGEST_MARGIN, "%zu more in other calls", left);
    if (lines)
        write_outsiders(screen, diagnosis, processes);
    free(told);
    free(processes);
}

static void write_top_states(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_entries *states = &diagnosis->mpi.states;

    for (size_t i = 0; i < states->count && i < 3 && states->items[i].tally.time_s > 0; i++) {
        screen_add(screen, i ? ", " : "");
        screen_add_cut(screen, diagnosis->job->mpi.regions[states->items[i].region].name, 24);
        screen_add(screen, " %s", units_duration(states->items[i].tally.time_s).text);
    }
    if (screen->line.length)
        screen_end(screen, "States", DIGEST_MARGIN);
}

/* In a run that is too short for findings, the costliest wait is still a fact. */
static void write_top_wait(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct job_mpi *mpi = &diagnosis->job->mpi;
    const struct mpi_wait *wait = summary->waits;

    if (!summary->wait_count || wait->time_s < 0.05 * diagnosis->job->duration_s ||
        diagnosis->job->duration_s >= 2)
        return;
    if (wait->waiter >= 0)
        mpi_add_process(&screen->line, mpi, wait->waiter);
    screen_add(screen, "%s waited %s for ", wait->waiter >= 0 ? "" : "ranks",
               units_duration(wait->time_s).text);
    mpi_add_process(&screen->line, mpi, wait->culprit);
    screen_add(screen, " in ");
    mpi_add_place(&screen->line, mpi, wait->region, wait->site);
    screen_end(screen, "", DIGEST_MARGIN);
}

void mpi_text_summary(struct screen *screen, const struct diagnosis *diagnosis)
{
    const char *unavailable = diagnosis->job->mpi.unavailable;

    if (unavailable && !diagnosis->mpi.has_calls)
        screen_say(screen, "MPI", DIGEST_MARGIN, "not measured: %s", unavailable);
    if (!diagnosis->mpi.present)
        return;
    write_totals(screen, diagnosis);
    write_top_wait(screen, diagnosis);
    write_top_states(screen, diagnosis);
    if (!has_finding(diagnosis->findings, diagnosis->finding_count, "mpi-hang"))
        write_pending(screen, diagnosis, 3);
}

static void write_trace(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct mpi_clocks *clocks = &diagnosis->job->mpi.clocks;

    if (!summary->has_waits) {
        if (summary->has_calls)
            screen_say(screen, "Trace", DIGEST_MARGIN,
                       "none; `sonde run --trace` shows who waits for whom");
        return;
    }
    screen_add(screen, "%s message%s matched", exact(summary->matched).text,
               plural(summary->matched));
    if (summary->unmatched_sends + summary->unmatched_receives > 0)
        screen_add(screen, "; %s sends and %s receives have no match",
                   exact(summary->unmatched_sends).text, exact(summary->unmatched_receives).text);
    if (summary->partial_collectives > 0)
        screen_add(screen, "; %s collective calls lack a member",
                   exact(summary->partial_collectives).text);
    if (summary->traced_share < 0.95)
        screen_add(screen, "; it covers only %s of the time in MPI, and so do the waits below",
                   units_percent(summary->traced_share).text);
    screen_end(screen, "Trace", DIGEST_MARGIN);
    if (clocks->corrected)
        screen_add(screen, "%zu corrected by up to %s, to within %s", clocks->corrected,
                   units_duration((double)clocks->largest_shift_ns / 1e9).text,
                   units_duration((double)clocks->error_ns / 1e9).text);
    if (summary->backward > 0)
        screen_add(screen, "%s%s messages still seem to arrive before they were sent",
                   clocks->corrected ? "; " : "", exact(summary->backward).text);
    if (screen->line.length)
        screen_end(screen, "Clocks", DIGEST_MARGIN);
}

static void write_launches(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_summary *summary = &diagnosis->mpi;

    if (summary->launch_count < 2)
        return;
    screen_heading(screen, "Launch", 6,
                   "   ranks     start    length efficiency balance communication slowest");
    for (size_t i = 0; i < summary->launch_count && i < MAX_LAUNCHES; i++) {
        const struct mpi_launch *launch = &summary->launches[i];
        screen_say(screen, "", 0, "%-6d %7zu %9s %9s %10s %7s %13s %7s",
                   diagnosis->job->mpi.processes[launch->first_process].world + 1,
                   launch->rank_count, units_duration(launch->start_s).text,
                   units_duration(launch->end_s - launch->start_s).text,
                   units_percent(launch->efficiency.parallel).text,
                   units_percent(launch->efficiency.load_balance).text,
                   units_percent(launch->efficiency.communication).text,
                   rank_of(&diagnosis->job->mpi, launch->slow_process).text);
    }
    screen_rest(screen, summary->launch_count, MAX_LAUNCHES);
}

static void write_calls(struct screen *screen, const struct diagnosis *diagnosis, const char *title,
                        struct mpi_entries entries)
{
    enum {
        NAME_WIDTH = 34
    };
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct job_mpi *mpi = &diagnosis->job->mpi;

    if (!entries.count)
        return;
    screen_heading(screen, title, NAME_WIDTH,
                   summary->has_waits ? "      calls    bytes     time   share  waiting"
                                      : "      calls    bytes     time   share");
    for (size_t i = 0; i < entries.count && i < MAX_ENTRIES; i++) {
        const struct mpi_entry *entry = &entries.items[i];
        bool communicates = mpi->regions[entry->region].role > ROLE_FINALIZE;
        add_place(screen, mpi, entry->region, entry->site, NAME_WIDTH);
        screen_add(screen, " %10s %8s %8s %7s", exact(entry->tally.count).text,
                   entry->tally.bytes > 0 ? units_bytes(entry->tally.bytes).text : "-",
                   units_duration(entry->tally.time_s).text,
                   communicates && summary->total.time_s > 0
                       ? units_percent(entry->tally.time_s / summary->total.time_s).text
                       : "-");
        if (entry->tally.wait_s > 0)
            screen_add(screen, " %8s", units_duration(entry->tally.wait_s).text);
        screen_end(screen, "", 0);
    }
    screen_rest(screen, entries.count, MAX_ENTRIES);
}

static void write_states(struct screen *screen, const struct diagnosis *diagnosis)
{
    enum {
        NAME_WIDTH = 34
    };
    const struct mpi_entries *states = &diagnosis->mpi.states;
    const struct job_mpi *mpi = &diagnosis->job->mpi;

    if (!states->count)
        return;
    screen_heading(screen, "State", NAME_WIDTH, "      count inclusive exclusive  most on rank");
    for (size_t i = 0; i < states->count && i < MAX_STATES; i++) {
        const struct mpi_entry *state = &states->items[i];
        screen_add_cell(screen, mpi->regions[state->region].name, NAME_WIDTH);
        screen_add(screen, " %10s", exact(state->tally.count).text);
        if (mpi->regions[state->region].role != ROLE_INSTANT)
            screen_add(screen, " %9s %9s %8s %4s", units_duration(state->tally.time_s).text,
                       units_duration(state->tally.exclusive_s).text,
                       units_duration(state->longest_s).text,
                       rank_of(mpi, state->longest_process).text);
        screen_end(screen, "", 0);
    }
    screen_rest(screen, states->count, MAX_STATES);
}

static void write_waits(struct screen *screen, const struct diagnosis *diagnosis)
{
    enum {
        KIND_WIDTH = 21,
        PLACE_WIDTH = 29
    };
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct job_mpi *mpi = &diagnosis->job->mpi;
    size_t shown = 0;

    if (!summary->wait_count)
        return;
    screen_heading(screen, "Wait", KIND_WIDTH,
                   "in                             rank   for    times     time");
    for (; shown < summary->wait_count && shown < MAX_ENTRIES &&
           summary->waits[shown].time_s >= summary->waits[0].time_s / 1000;
         shown++) {
        const struct mpi_wait *wait = &summary->waits[shown];
        screen_add_cell(screen, wait_kind_phrase(wait->kind), KIND_WIDTH);
        add_place(screen, mpi, wait->region, wait->site, PLACE_WIDTH);
        screen_say(screen, "", 0, " %5s %5s %8s %8s",
                   wait->waiter >= 0 ? rank_of(mpi, wait->waiter).text : "many",
                   rank_of(mpi, wait->culprit).text,
                   wait->count < 1e8 ? exact(wait->count).text : ">1e8",
                   units_duration(wait->time_s).text);
    }
    screen_rest(screen, summary->wait_count, shown);
    screen_say(screen, "", 0, "In all: %s for senders, %s for receivers, %s in collectives.",
               units_duration(summary->wait_s[WAIT_LATE_SENDER]).text,
               units_duration(summary->wait_s[WAIT_LATE_RECEIVER]).text,
               units_duration(mpi_collective_wait_s(summary)).text);
}

static int by_useful_time(const void *left, const void *right)
{
    const struct mpi_rank *a = *(const struct mpi_rank *const *)left;
    const struct mpi_rank *b = *(const struct mpi_rank *const *)right;

    if (a->useful_s != b->useful_s)
        return a->useful_s > b->useful_s ? -1 : 1;
    return a < b ? -1 : 1;
}

static void write_rank(struct screen *screen, const struct diagnosis *diagnosis,
                       const struct mpi_rank *rank)
{
    enum {
        STRIP_WIDTH = 16
    };
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct mpi_launch *launch = summary->main_launch;
    int32_t process = (int32_t)(rank - summary->ranks);
    const struct node *node = diagnosis->job->mpi.processes[process].node;
    double step = (launch->end_s - launch->start_s) / STRIP_WIDTH / summary->heat_bin_s;

    screen_add(screen, "%-6s ", rank_of(&diagnosis->job->mpi, process).text);
    screen_add_cell(screen, node ? node->name : "", 9);
    screen_add(screen, " %8s %8s %8s %8s %8s  ", units_duration(rank->useful_s).text,
               units_duration(rank->mpi_s).text, units_bytes(rank->sent_bytes).text,
               summary->has_waits ? units_duration(rank->waited_s).text : "-",
               summary->has_waits ? units_duration(rank->caused_s).text : "-");
    for (int i = 0; step > 0 && i < STRIP_WIDTH; i++) {
        double first = fmax(launch->start_s / summary->heat_bin_s + i * step, 0), sum = 0, bins = 0;
        for (size_t bin = (size_t)first; (double)bin < first + step && bin < summary->heat_bins;
             bin++, bins++)
            sum += rank->heat[bin];
        screen_add(screen, "%c", "_.:+#"[lround(4 * sum / fmax(bins, 1))]);
    }
    screen_end(screen, "", 0);
}

/* Of many ranks, the slowest and the fastest. */
static void write_ranks(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct mpi_launch *launch = summary->main_launch;
    size_t count = launch->rank_count;
    const struct mpi_rank **ranks = calloc(count, sizeof(struct mpi_rank *));

    screen->text.failed |= !ranks;
    if (!ranks)
        return;
    for (size_t i = 0; i < count; i++)
        ranks[i] = &summary->ranks[launch->first_process + i];
    if (count > MAX_RANKS)
        qsort(ranks, count, sizeof(struct mpi_rank *), by_useful_time);
    screen_heading(screen, "Rank   node", 16,
                   "  outside   in MPI     sent   waited   caused  in MPI, by time");
    for (size_t i = 0; i < count; i++) {
        if (i < MAX_RANKS / 2 || i + MAX_RANKS / 2 >= count)
            write_rank(screen, diagnosis, ranks[i]);
        else if (i == MAX_RANKS / 2)
            screen_say(screen, "", 0, "%zu more lie between these; the median is %s outside MPI",
                       count - MAX_RANKS, units_duration(launch->median_useful_s).text);
    }
    if (summary->launch_count > 1)
        screen_say(screen, "", 0, "These ranks are those of launch %d, the largest.",
                   diagnosis->job->mpi.processes[launch->first_process].world + 1);
    free(ranks);
}

static void add_cell_ranks(struct screen *screen, const struct diagnosis *diagnosis, size_t cell,
                           int width)
{
    const struct mpi_launch *launch = diagnosis->mpi.main_launch;
    const struct mpi_process *processes = diagnosis->job->mpi.processes + launch->first_process;
    size_t first = cell * launch->ranks_per_cell, last = first + launch->ranks_per_cell - 1;
    char text[32];

    last = last < launch->rank_count ? last : launch->rank_count - 1;
    snprintf(text, sizeof(text), last > first ? "%d-%d" : "%d", processes[first].rank,
             processes[last].rank);
    screen_add(screen, "%*s", width, text);
}

static void write_matrix(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_launch *launch = diagnosis->mpi.main_launch;
    size_t side = launch->matrix_side;

    screen_gap(screen);
    screen->emphasis = EMPHASIS_BOLD;
    screen_add(screen, "Sent to ");
    for (size_t to = 0; to < side; to++)
        add_cell_ranks(screen, diagnosis, to, 9);
    screen_end(screen, "", 0);
    for (size_t from = 0; from < side; from++) {
        screen_add(screen, "by ");
        add_cell_ranks(screen, diagnosis, from, -5);
        for (const struct mpi_cell *cell = &launch->matrix[from * side];
             cell < &launch->matrix[(from + 1) * side]; cell++)
            screen_add(screen, " %8s", cell->messages > 0 ? units_bytes(cell->bytes).text : "-");
        screen_end(screen, "", 0);
    }
}

static void write_heaviest_pairs(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_launch *launch = diagnosis->mpi.main_launch;
    const struct mpi_cell *top[MAX_PAIRS + 1] = {0};
    size_t side = launch->matrix_side, used = 0;

    for (const struct mpi_cell *cell = launch->matrix; cell < launch->matrix + side * side;
         cell++) {
        size_t place = MAX_PAIRS;
        if (cell->messages == 0)
            continue;
        for (used++; place > 0 && (!top[place - 1] || top[place - 1]->bytes < cell->bytes); place--)
            top[place] = top[place - 1];
        top[place] = cell;
    }
    screen_heading(screen, "Most sent by", 14, "            to   messages    bytes");
    for (size_t i = 0; i < MAX_PAIRS && top[i]; i++) {
        add_cell_ranks(screen, diagnosis, (size_t)(top[i] - launch->matrix) / side, -14);
        add_cell_ranks(screen, diagnosis, (size_t)(top[i] - launch->matrix) % side, 14);
        screen_say(screen, "", 0, " %10s %8s", exact(top[i]->messages).text,
                   units_bytes(top[i]->bytes).text);
    }
    screen_rest(screen, used, MAX_PAIRS);
}

static void write_sizes(struct screen *screen, const struct mpi_summary *summary)
{
    enum {
        NAME_WIDTH = 16,
        BAR_WIDTH = 32
    };
    double all = 0;

    for (size_t class = 0; class < MPI_SIZE_CLASSES; class ++)
        all += summary->sizes[0][class] + summary->sizes[1][class];
    if (all == 0)
        return;
    screen_heading(screen, "Size", NAME_WIDTH, "   messages collectives");
    for (size_t class = 0; class < MPI_SIZE_CLASSES; class ++) {
        double count = summary->sizes[0][class] + summary->sizes[1][class];
        if (count == 0)
            continue;
        mpi_add_size_class(&screen->line, class);
        screen_add(screen, "%*s %10s %11s  ", NAME_WIDTH - (int)screen->line.length, "",
                   exact(summary->sizes[0][class]).text, exact(summary->sizes[1][class]).text);
        buffer_repeat(&screen->line, '#',
                      (size_t)lround(fmax(fmin(count / all, 1), 0) * BAR_WIDTH));
        screen_end(screen, "", 0);
    }
}

static bool concerns_mpi(const struct finding *finding)
{
    return has_finding(finding, 1, "mpi-") || has_finding(finding, 1, "io-no-collectives");
}

void mpi_text_write(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct mpi_summary *summary = &diagnosis->mpi;
    const struct job *job = diagnosis->job;

    digest_write_job(screen, job);
    screen_gap(screen);
    if (!summary->present) {
        screen_say(screen, "", 0, "It has no MPI calls or states: %s.",
                   job->mpi.unavailable ? job->mpi.unavailable
                                        : "`sonde run -- mpirun ...` records them");
        return;
    }
    write_totals(screen, diagnosis);
    write_trace(screen, diagnosis);
    write_pending(screen, diagnosis, MAX_PENDING);
    screen_say(screen, "", DIGEST_MARGIN, "Times in the tables are sums over the ranks.");
    write_launches(screen, diagnosis);
    write_calls(screen, diagnosis, "Call", summary->calls);
    if (job->mpi.site_count)
        write_calls(screen, diagnosis, "Call site", summary->sites);
    write_states(screen, diagnosis);
    write_waits(screen, diagnosis);
    if (summary->has_calls && summary->main_launch)
        write_ranks(screen, diagnosis);
    if (summary->messages > 0 && summary->main_launch)
        (summary->main_launch->matrix_side <= MAX_MATRIX_SIDE
             ? write_matrix
             : write_heaviest_pairs)(screen, diagnosis);
    write_sizes(screen, summary);
    findings_text_write(screen, diagnosis->findings, diagnosis->finding_count, concerns_mpi);
    screen_gap(screen);
    digest_write_data_notes(screen, diagnosis);
}
