#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/units.h"
#include "centre/system.h"

enum {
    CHART_COLUMNS = 24
};

static const struct metric *metric_of(size_t resource)
{
    return &metric_catalogue[resources[resource].metric];
}

static void say_heading(struct screen *screen, const char *heading)
{
    screen_gap(screen);
    screen->emphasis = EMPHASIS_BOLD;
    screen_say(screen, "", 0, "%s", heading);
}

static void add_waster(struct screen *screen, const char *name, size_t width, double wasted_s)
{
    struct quantity hours =
        wasted_s < 36 ? (struct quantity){"<0.01"} : units_number(wasted_s / 3600);

    screen_add(screen, "  ");
    screen_add_cell(screen, *name ? name : "-", width - MIN(strlen(hours.text), width / 2));
    screen_add(screen, " %s", hours.text);
}

static void say_waste(struct screen *screen, const struct waste *waste, enum currency currency)
{
    static const size_t widths[WASTE_KEY_COUNT] = {30, 20, 20};
    const struct named_list *lists = waste->ranked[currency];
    size_t rows = MAX(lists[0].count, MAX(lists[1].count, lists[2].count));

    if (!rows)
        return;
    say_heading(screen, currency == CURRENCY_CORES ? "Wasted core-hours" : "Wasted GPU-hours");
    screen_add(screen, "  %-33s%-23s%s", "BY FINDING", "BY USER", "BY ACCOUNT");
    screen_end_unwrapped(screen);
    for (size_t row = 0; row < rows; row++) {
        size_t skipped = 0;
        for (enum waste_key key = 0; key < WASTE_KEY_COUNT; key++) {
            if (row >= lists[key].count) {
                skipped += widths[key] + 3;
                continue;
            }
            const struct spending *spending = lists[key].items[row];
            screen_add(screen, "%*s", (int)skipped, "");
            add_waster(screen, spending->named.name, widths[key], spending->wasted_s[currency]);
            skipped = 0;
        }
        screen_end_unwrapped(screen);
    }
    for (size_t i = 0; i < waste->worst[currency].count; i++)
        screen_add(screen, "%s%s (%s)", i ? ", " : "", waste->worst[currency].jobs[i].id,
                   units_number(waste->worst[currency].jobs[i].score / 3600).text);
    screen_say(screen, "  By job", 10, ".");
}

/* A row of the table of resources. `steps` is NULL for an allocation. */
static void add_chart(struct screen *screen, const struct history *history,
                      const struct history_step *steps, enum allocation what)
{
    static const char *const bars[] = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    size_t columns = MIN(history->step_count, (size_t)CHART_COLUMNS);
    double sums[CHART_COLUMNS] = {0}, weights[CHART_COLUMNS] = {0}, highest = 0;

    for (size_t i = 0; i < history->step_count; i++) {
        size_t column = i * columns / history->step_count;
        sums[column] += steps ? steps[i].sum : history->allocated_s[what][i];
        weights[column] += steps ? steps[i].weight : history_step_length(history, i);
    }
    for (size_t i = 0; i < columns; i++)
        highest = fmax(highest, sums[i] / weights[i]);
    for (size_t i = 0; i < columns; i++) {
        double height = sums[i] > 0 ? fmin(ceil(8 * sums[i] / weights[i] / highest), 8) : 0;
        screen_add(screen, "%s", weights[i] > 0 ? bars[(size_t)height] : " ");
    }
    screen_end_unwrapped(screen);
}

static void say_source(struct screen *screen, const struct history *history,
                       enum history_source source)
{
    bool has_heading = false;

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        struct history_step whole = history_whole(history, i, source);
        if (!(whole.weight > 0))
            continue;
        if (!has_heading)
            screen_say(screen, "", 2, "%s",
                       source == HISTORY_OF_NODES
                           ? "On a node, busy or not; the maximum is of one minute:"
                           : "On a job's node, from each job's mean over its run:");
        has_heading = true;
        screen_add(screen, "  %-17s %12s %12s %8s  ", metric_of(i)->name,
                   units_value(whole.sum / whole.weight, metric_of(i)->unit).text,
                   units_value(whole.max, metric_of(i)->unit).text,
                   source == HISTORY_OF_JOBS ? units_number((double)history->jobs_with[i]).text
                                             : "");
        add_chart(screen, history, history->steps[i][source], ALLOCATION_COUNT);
    }
}

static void say_resources(struct screen *screen, const struct history *history)
{
    static const char *const titles[ALLOCATION_COUNT] = {"cores allocated", "GPUs allocated",
                                                         "jobs running"};

    say_heading(screen, "Resources                   MEAN      MAXIMUM     JOBS  MEAN OVER TIME");
    for (enum allocation what = 0; what < ALLOCATION_COUNT; what++) {
        struct allocation_summary summary = history_summarise(history, what);
        if (!(summary.max > 0))
            continue;
        screen_add(screen, "  %-17s %12s %12s           ", titles[what],
                   units_number(summary.mean).text, units_number(summary.max).text);
        add_chart(screen, history, NULL, what);
    }
    screen_say(screen, "", 2, "Those maxima are means over %s.",
               units_duration(history->step_s).text);
    for (enum history_source source = 0; source < HISTORY_SOURCE_COUNT; source++)
        say_source(screen, history, source);
}

static void say_rhythm(struct screen *screen, const struct rhythm *rhythm)
{
    say_heading(screen, "Quiet hours");
    if (rhythm->days < RHYTHM_FEWEST_DAYS) {
        screen_say(screen, "", 2, "Not known: that takes %d whole days, and there %s %zu.",
                   RHYTHM_FEWEST_DAYS, rhythm->days == 1 ? "is" : "are", rhythm->days);
        return;
    }
    for (int hour = 0; hour < 24; hour++) {
        int end = hour;
        if (!rhythm->is_quiet[hour] || rhythm->is_quiet[(hour + 23) % 24])
            continue;
        while (rhythm->is_quiet[end % 24])
            end++;
        screen_add(screen, "%s%02d:00 to %02d:00 UTC", screen->line.length ? ", " : "", hour,
                   end % 24);
    }
    screen_say(screen, "", 2, "%s, by %s over %zu days.", screen->line.length ? "" : "None",
               rhythm->source == HISTORY_OF_NODES ? "CPU use" : "allocated cores", rhythm->days);
}

static void add_jobs(struct screen *screen, const struct ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++) {
        const struct ranked_job *job = &ranking->jobs[i];
        screen_add(screen, i ? ", %s" : ranking->count > 1 ? " Jobs %s" : " Job %s", job->id);
        if (*job->user)
            screen_add(screen, " (%s)", job->user);
    }
    screen_add(screen, "%s", ranking->count ? "." : " No stored job accounts for it.");
}

static void say_peak(struct screen *screen, const struct peak *peak)
{
    const struct metric *metric = metric_of(peak->resource);

    screen_add(screen, "%s%s", peak->is_saturated ? "Saturated: " : "",
               units_value(peak->value, metric->unit).text);
    if (peak->limit > 0)
        screen_add(screen, ", %s of the limit,", units_percent(peak->value / peak->limit).text);
    if (peak->source == HISTORY_OF_JOBS)
        screen_add(screen, " as the mean of %s.", peak->is_total ? "a whole job" : "a job's nodes");
    else
        screen_add(screen, " on %s at %s.", peak->is_total ? "all nodes" : peak->at.spot.node,
                   answer_minute(peak->start_unix_s).text);
    add_jobs(screen, &peak->jobs);
    char label[40];
    snprintf(label, sizeof(label), "  %s", metric->name);
    screen->emphasis = peak->is_saturated ? EMPHASIS_WARNING : EMPHASIS_NONE;
    screen_end(screen, label, 20);
}

static void say_outliers(struct screen *screen, const struct outliers *outliers)
{
    say_heading(screen, "Jobs unlike their peers");
    if (!outliers->had_peers)
        screen_say(screen, "", 2, "Not known: that takes %d measured jobs in one partition.",
                   FLEET_FEWEST_JOBS);
    else if (!outliers->count)
        screen_say(screen, "", 2, "None.");
    for (const struct outlier *item = outliers->items; item < outliers->items + outliers->count;
         item++) {
        const struct metric *metric = metric_of(item->resource);
        screen_say(screen, "", 2, "%s: %s %s%s; the median%s%s is %s.", item->job->id, metric->name,
                   units_value(item->value, metric->unit).text, item->is_per_core ? " a core" : "",
                   *item->partition ? " in " : "", item->partition,
                   units_value(item->usual, metric->unit).text);
    }
}

static void say_laggards(struct screen *screen, const struct laggards *laggards)
{
    say_heading(screen, "Slow nodes");
    if (laggards->compared_jobs < LAGGARD_FEWEST_JOBS)
        screen_say(screen, "", 2, "Not known: that takes %d jobs with series of 3 nodes or more.",
                   LAGGARD_FEWEST_JOBS);
    else if (!laggards->slow.count)
        screen_say(screen, "", 2, "None, in %zu jobs whose nodes could be compared.",
                   laggards->compared_jobs);
    for (size_t i = 0; i < laggards->slow.count; i++) {
        const struct laggard *node = laggards->slow.items[i];
        screen_add(
            screen, "%s%s%s did %s of the other nodes' work in %zu of %zu jobs.%s",
            node->named.name, *node->named.cluster ? " of " : "", node->named.cluster,
            units_percent(node->share_sum / (double)node->slow_jobs).text, node->slow_jobs,
            node->compared_jobs,
            node->has_several_users ? "" : " All are one user's, whose program may be the cause.");
        add_jobs(screen, &node->jobs);
        screen_end(screen, "", 2);
    }
}

static void say_all(struct screen *screen, const struct system *system)
{
    const struct history *history = &system->history;

    screen->emphasis = EMPHASIS_BOLD;
    if (history->step_count)
        screen_say(screen, "", 0, "From %s to %s UTC", answer_minute(history->from_unix_s).text,
                   answer_minute(history->to_unix_s).text);
    answer_say_spending(screen, "", 0, &system->waste.all);
    for (enum currency currency = 0; currency < CURRENCY_COUNT; currency++)
        say_waste(screen, &system->waste, currency);
    if (history->step_count)
        say_resources(screen, history);
    say_rhythm(screen, &system->rhythm);
    say_heading(screen, "Peaks");
    if (!system->peaks.count)
        screen_say(
            screen, "", 2,
            "Not known: that takes figures of files, or of links or memory with their limits.");
    for (size_t i = 0; i < system->peaks.count; i++)
        say_peak(screen, &system->peaks.items[i]);
    say_outliers(screen, &system->outliers);
    say_laggards(screen, &system->laggards);
}

int system_write_text(const struct system *system, FILE *out, struct error *error)
{
    struct screen screen;

    screen_start(&screen, out);
    if (system->filter->owner)
        screen_say(&screen, "", 0, "This covers only the jobs of %s.", system->filter->owner);
    if (system->waste.all.jobs || system->history.step_count)
        say_all(&screen, system);
    else
        screen_say(&screen, "", 0, "No stored job matches.");
    return screen_finish(&screen, error);
}
