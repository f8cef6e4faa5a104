#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "report/comparison.h"
#include "report/digest.h"

enum {
    NAME_WIDTH = 32,
    VALUE_WIDTH = 12
};

/* `change` is a share, or NaN to leave it out. */
static void write_row(struct screen *screen, const char *label, const char *name,
                      const char *before, const char *after, double change)
{
    screen_add_cell(screen, name, NAME_WIDTH);
    screen_add(screen, " %*s %*s", VALUE_WIDTH, before, VALUE_WIDTH, after);
    if (isfinite(change) && fabs(change) >= 0.005)
        screen_add(screen, "  %s%s", change > 0 ? "+" : "", units_percent(change).text);
    screen_end(screen, label, DIGEST_MARGIN);
}

static void write_pair(struct screen *screen, const char *label, const char *name,
                       struct quantity (*format)(double), double before, double after)
{
    if (!isnan(before) || !isnan(after))
        write_row(screen, label, name, isnan(before) ? "-" : format(before).text,
                  isnan(after) ? "-" : format(after).text, before > 0 ? after / before - 1 : NAN);
}

static void write_shares(struct screen *screen, const char *name, const struct diagnosis *before,
                         double first, const struct diagnosis *after, double second)
{
    if (first >= 0.01 || second >= 0.01)
        write_pair(screen, "", name, units_duration,
                   first < 0.005 ? 0 : first * before->job->duration_s,
                   second < 0.005 ? 0 : second * after->job->duration_s);
}

static void write_times(struct screen *screen, const struct diagnosis *before,
                        const struct diagnosis *after, double slowdown)
{
    write_row(screen, "Time", "in all", units_duration(before->job->duration_s).text,
              units_duration(after->job->duration_s).text, slowdown);
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
        double first = before->whole.shares[activity], second = after->whole.shares[activity];
        if (activity == ACTIVITY_IDLE) {
            first -= fmax(before->whole.queued_share, 0);
            second -= fmax(after->whole.queued_share, 0);
        }
        write_shares(screen, digest_activity_phrase(activity), before, first, after, second);
    }
    write_shares(screen, "waiting for a core", before, before->whole.queued_share, after,
                 after->whole.queued_share);
    write_pair(screen, "CPU", "core-hours of work", units_number, before->cpu_s / 3600,
               after->cpu_s / 3600);
    write_pair(screen, "Memory", "peak", units_bytes, before->memory_peak_bytes,
               after->memory_peak_bytes);
}

static const struct mpi_entry *find_call(const struct diagnosis *diagnosis, const char *name)
{
    const struct mpi_entries *calls = &diagnosis->mpi.calls;

    for (size_t i = 0; i < calls->count; i++)
        if (strcmp(diagnosis->job->mpi.regions[calls->items[i].region].name, name) == 0)
            return &calls->items[i];
    return NULL;
}

/* For each rank, so that runs of different sizes compare. */
static double call_time_s(const struct diagnosis *diagnosis, const char *name)
{
    const struct mpi_entry *call = find_call(diagnosis, name);

    return call ? call->tally.time_s / (double)diagnosis->mpi.main_launch->rank_count : 0;
}

static void write_mpi(struct screen *screen, const struct diagnosis *before,
                      const struct diagnosis *after)
{
    enum {
        CALLS_EACH = 3
    };
    const struct diagnosis *sides[] = {before, after};
    const struct mpi_launch *first = before->mpi.main_launch, *second = after->mpi.main_launch;
    const char *names[2 * CALLS_EACH];
    size_t count = 0;

    if (!before->mpi.has_calls || !after->mpi.has_calls || !first || !second)
        return;
    write_pair(screen, "MPI", "parallel efficiency", units_percent, first->efficiency.parallel,
               second->efficiency.parallel);
    write_pair(screen, "", "load balance", units_percent, first->efficiency.load_balance,
               second->efficiency.load_balance);
    write_pair(screen, "", "communication efficiency", units_percent,
               first->efficiency.communication, second->efficiency.communication);
    write_pair(screen, "", "messages", units_number, before->mpi.messages, after->mpi.messages);
    write_pair(screen, "", "sent in them", units_bytes, before->mpi.message_bytes,
               after->mpi.message_bytes);
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        const struct diagnosis *side = sides[i / CALLS_EACH];
        char row[96];
        if (i % CALLS_EACH >= side->mpi.calls.count)
            continue;

        size_t known = 0;
        names[count] = side->job->mpi.regions[side->mpi.calls.items[i % CALLS_EACH].region].name;
        while (strcmp(names[known], names[count]) != 0)
            known++;
        if (known < count)
            continue;
        snprintf(row, sizeof(row), "%s, per rank", names[count]);
        write_pair(screen, "", row, units_duration, call_time_s(before, names[count]),
                   call_time_s(after, names[count]));
        count++;
    }
}

static double stage_length_s(const struct stage *stage)
{
    return stage ? stage->end_s - stage->start_s : NAN;
}

static void write_changes(struct screen *screen, const struct compared_run *first,
                          const struct compared_run *run)
{
    screen_gap(screen);
    screen_say(screen, "Before", DIGEST_MARGIN, "%s%s", first->input,
               first->finished ? "" : " (did not finish)");
    screen_say(screen, "After", DIGEST_MARGIN, "%s%s", run->input,
               run->finished ? "" : " (did not finish)");
    write_row(screen, "", "", "before", "after", NAN);
    write_times(screen, first->diagnosis, run->diagnosis, run->slowdown);
    write_mpi(screen, first->diagnosis, run->diagnosis);
    for (const struct stage_pair *pair = run->stages; pair < run->stages + run->stage_count; pair++)
        write_pair(screen, pair == run->stages ? "Stages" : "",
                   stage_label_name((pair->before ? pair->before : pair->after)->label),
                   units_duration, stage_length_s(pair->before), stage_length_s(pair->after));
    for (const struct metric_change *metric = run->metrics;
         metric < run->metrics + run->metric_count; metric++)
        write_row(screen, metric == run->metrics ? "Means" : "", metric->name,
                  units_value(metric->before, metric->unit).text,
                  units_value(metric->after, metric->unit).text, NAN);
    for (const struct finding_pair *pair = run->findings; pair < run->findings + run->finding_count;
         pair++) {
        const struct finding *sides[] = {pair->before, pair->after};
        struct quantity cells[2] = {{"-"}, {"-"}};
        char name[96];
        for (size_t i = 0; i < 2; i++) {
            if (sides[i] && sides[i]->lost_s >= 0.05)
                cells[i] = units_duration(sides[i]->lost_s);
            else if (sides[i])
                snprintf(cells[i].text, sizeof(cells[i].text), "%s",
                         severity_name(sides[i]->severity));
        }
        snprintf(name, sizeof(name), "%-5s %s", finding_pair_status(pair), finding_pair_id(pair));
        write_row(screen, pair == run->findings ? "Findings" : "", name, cells[0].text,
                  cells[1].text, NAN);
    }
}

static void write_scaling(struct screen *screen, const struct comparison *comparison)
{
    int size_width = (int)strlen(comparison->size_unit);

    screen_gap(screen);
    screen_say(screen, "", 0, "%s %9s %9s %11s %11s  input", comparison->size_unit, "time",
               "speed-up", "efficiency", "core-hours");
    for (const struct compared_run *run = comparison->runs;
         run < comparison->runs + comparison->run_count; run++) {
        char speedup[24] = "-";
        if (run->finished)
            snprintf(speedup, sizeof(speedup), "%.2f", run->speedup);
        screen_add(screen, "%*s %9s %9s %11s %11s  %s%s", size_width, units_number(run->size).text,
                   units_duration(run->diagnosis->job->duration_s).text, speedup,
                   run->finished ? units_percent(run->efficiency).text : "-",
                   units_number(run->core_s / 3600).text, run->input,
                   run == comparison->choice ? " (choose)"
                   : run->finished           ? ""
                                             : " (did not finish)");
        screen_end_unwrapped(screen);
    }
    screen_say(screen, "", 0, "This takes each run to have done the same work.");
}

void comparison_write_text(struct screen *screen, const struct comparison *comparison)
{
    screen->emphasis = EMPHASIS_BOLD;
    screen_say(screen, "", 0, "%s", comparison->verdict);
    if (comparison->size_unit)
        write_scaling(screen, comparison);
    /* In a series of sizes, the two ends show best what stops it from scaling. */
    for (size_t i = comparison->size_unit ? comparison->run_count - 1 : 1;
         i < comparison->run_count; i++)
        write_changes(screen, &comparison->runs[0], &comparison->runs[i]);
}
