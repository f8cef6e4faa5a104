#include "report/stages_text.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "report/digest.h"
#include "report/sparkline.h"

static double length_s(const struct stage *stage)
{
    return stage->end_s - stage->start_s;
}

static void add_times(struct screen *screen, const struct diagnosis *diagnosis, size_t index,
                      size_t width)
{
    const struct stage *stage = &diagnosis->stages[index];
    double shortest_s = diagnosis->job->duration_s;
    for (size_t i = 0; i < diagnosis->stage_count; i++)
        shortest_s = fmin(shortest_s, length_s(&diagnosis->stages[i]));
    struct time_range range =
        units_time_range(stage->start_s, stage->end_s, shortest_s, diagnosis->job->duration_s);
    char times[128];

    snprintf(times, sizeof(times), "%s-%s %s", range.start.text, range.end.text, range.unit);
    screen_add(screen, "%-*s", (int)width, times);
}

static void add_cycle(struct screen *screen, const struct stage *stage)
{
    const struct period *period = &stage->period;
    enum metric_id leader =
        period->metrics.count ? metric_find(period->metrics.items[0]) : METRIC_FOREIGN;

    screen_add(screen, ", %.0f cycles of %s", length_s(stage) / period->length_s,
               units_duration(period->length_s).text);
    if (leader == METRIC_IO_WRITE || leader == METRIC_CPU_USER || leader == METRIC_GPU_UTIL)
        screen_add(screen, " (%s %s)", units_duration(period->duty * period->length_s).text,
                   leader == METRIC_IO_WRITE ? "writing" : "busy");
    else if (period->metrics.count)
        screen_add(screen, " in %s", period->metrics.items[0]);
}

static void add_character(struct screen *screen, const struct diagnosis *diagnosis,
                          const struct stage *stage)
{
    ptrdiff_t memory = diagnosis_curve(diagnosis, METRIC_MEMORY_USED);
    bool known = !isnan(stage->shares[0]) || stage->label != STAGE_MIXED;
    /* Bursts of page faults or the like do not make a stage of full computing a bursty one. */
    bool bursts_matter = stage->pattern == STAGE_BURSTY &&
                         !(stage->shares[ACTIVITY_COMPUTE] + stage->queued_share > 0.9);
    static const char *const labels[STAGE_LABEL_COUNT] = {[STAGE_COMPUTE] = "computing",
                                                          [STAGE_IO] = "file I/O",
                                                          [STAGE_COMMUNICATION] = "communication",
                                                          [STAGE_IDLE] = "idle",
                                                          [STAGE_MIXED] = "mixed"};

    screen_add(screen, "%s", known ? labels[stage->label] : stage_pattern_name(stage->pattern));
    ptrdiff_t gpu = diagnosis_curve(diagnosis, METRIC_GPU_UTIL);
    if (gpu >= 0 && diagnosis->whole.figures[gpu].avg >= 1)
        screen_add(screen, ", GPUs at %s", units_value(stage->figures[gpu].avg, "%").text);
    else if (stage->label == STAGE_COMPUTE && !isnan(stage->busy_cores) &&
             stage->pattern != STAGE_PERIODIC && !bursts_matter)
        screen_add(screen, " on %s core%s", units_number(round(10 * stage->busy_cores) / 10).text,
                   round(10 * stage->busy_cores) == 10 ? "" : "s");
    if (!isnan(stage->period.length_s))
        add_cycle(screen, stage);
    else if (bursts_matter && known)
        screen_add(screen, ", in irregular bursts");
    if (memory >= 0 && stage->figures[memory].shapes & 1U << SHAPE_GROWTH)
        screen_add(screen, ", memory grows");
}

static size_t longer_stages(const struct diagnosis *diagnosis, const struct stage *stage)
{
    size_t count = 0;

    for (const struct stage *other = diagnosis->stages;
         other < diagnosis->stages + diagnosis->stage_count; other++)
        count += length_s(other) > length_s(stage) ||
                 (length_s(other) == length_s(stage) && other < stage);
    return count;
}

/* Over the whole job, short cycles blur into an even grey. */
static bool write_cycles(struct screen *screen, const struct diagnosis *diagnosis,
                         const struct stage *stage)
{
    enum {
        CYCLES_SHOWN = 4,
        MAX_CYCLES_IN_OVERVIEW = 16
    };
    size_t bins =
        (size_t)lround(CYCLES_SHOWN * fmax(stage->period.length_s, 0) / diagnosis->grid.step_s);
    size_t first = (stage->first_bin + stage->end_bin - bins) / 2;

    if (diagnosis->job->duration_s / stage->period.length_s <= MAX_CYCLES_IN_OVERVIEW ||
        bins > stage->end_bin - stage->first_bin || bins == 0)
        return false;
    screen_say(screen, "", DIGEST_MARGIN, "%d cycles of stage %zu:", CYCLES_SHOWN,
               (size_t)(stage - diagnosis->stages) + 1);
    sparkline_write(screen, diagnosis, first, first + bins, false);
    return true;
}

void stages_text_summary(struct screen *screen, const struct diagnosis *diagnosis)
{
    enum {
        MAX_LISTED = 6,
        TIMES_WIDTH = 14
    };
    size_t listed = 0;

    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        if (longer_stages(diagnosis, &diagnosis->stages[i]) >= MAX_LISTED)
            continue;
        char label[96];
        screen_add(screen, "%-*s%-2zu ", DIGEST_MARGIN, listed++ ? "" : "Stages", i + 1);
        add_times(screen, diagnosis, i, TIMES_WIDTH);
        snprintf(label, sizeof(label), "%.40s ", buffer_text(&screen->line));
        buffer_clear(&screen->line);
        add_character(screen, diagnosis, &diagnosis->stages[i]);
        screen_end(screen, label, strlen(label));
    }
    if (listed < diagnosis->stage_count)
        screen_say(screen, "", DIGEST_MARGIN, "and %zu shorter; `sonde stages` lists all",
                   diagnosis->stage_count - listed);
    for (size_t i = 0; i < diagnosis->stage_count; i++)
        if (length_s(&diagnosis->stages[i]) > 0.8 * diagnosis->job->duration_s &&
            write_cycles(screen, diagnosis, &diagnosis->stages[i]))
            return;
    if (diagnosis->stage_count && diagnosis->grid.length > 1)
        sparkline_write(screen, diagnosis, 0, diagnosis->grid.length, diagnosis->stage_count > 1);
}

static void add_shapes(struct screen *screen, unsigned shapes)
{
    const char *separator = "";

    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++) {
        if (shapes & 1U << shape) {
            screen_add(screen, "%s%s", separator, shape_name(shape));
            separator = ", ";
        }
    }
}

static void write_figures(struct screen *screen, const struct diagnosis *diagnosis,
                          const struct stage *stage)
{
    screen_say(screen, "", 2, "%-16s %11s %11s %11s  %s", "metric", "min", "mean", "max", "shapes");
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        const struct figures *figures = &stage->figures[i];
        if (figures->coverage == 0 ||
            (curve->metric != METRIC_FOREIGN && diagnosis->whole.figures[i].max == 0))
            continue;
        screen_add_cell(screen, curve->name, 16);
        screen_add(screen, " %11s %11s %11s  ", units_value(figures->min, curve->unit).text,
                   units_value(figures->avg, curve->unit).text,
                   units_value(figures->max, curve->unit).text);
        add_shapes(screen, figures->shapes);
        screen_end(screen, "", 2);
    }
}

static void write_links(struct screen *screen, const struct diagnosis *diagnosis,
                        const struct stage *stage, bool together)
{
    enum {
        MAX_SHOWN = 4
    };
    size_t shown = 0;

    for (const struct link *link = stage->links;
         link < stage->links + stage->link_count && shown < MAX_SHOWN; link++)
        if ((link->correlation > 0) == together)
            screen_add(screen, "%s%s and %s (%.2f)", shown++ ? ", " : "",
                       diagnosis->curves[link->first_curve].name,
                       diagnosis->curves[link->second_curve].name, link->correlation);
    if (shown)
        screen_end(screen, together ? "  Together" : "  Opposed", 11);
}

static void write_period(struct screen *screen, const struct period *period)
{
    if (!period->metrics.count)
        return;
    screen_add(screen, "%s, with %s high for %s of it", units_duration(period->length_s).text,
               period->metrics.items[0], units_percent(period->duty).text);
    for (size_t i = 1; i < period->metrics.count; i++)
        screen_add(screen, "%s%s", i == 1 ? "; also in " : ", ", period->metrics.items[i]);
    if (period->nodes_tried > 1)
        screen_add(screen, "; on %zu of %zu nodes tried", period->nodes, period->nodes_tried);
    screen_end(screen, "  Cycle", 11);
}

void stages_text_full(struct screen *screen, const struct diagnosis *diagnosis)
{
    digest_write_job(screen, diagnosis->job);
    screen_gap(screen);
    if (!diagnosis->stage_count)
        screen_say(screen, "", 0, "It has no usable samples, and so no stages.");
    else
        sparkline_write(screen, diagnosis, 0, diagnosis->grid.length, diagnosis->stage_count > 1);
    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        const struct stage *stage = &diagnosis->stages[i];
        screen_gap(screen);
        screen_add(screen, "Stage %zu, ", i + 1);
        add_times(screen, diagnosis, i, 0);
        screen_add(screen, ": ");
        add_character(screen, diagnosis, stage);
        screen->emphasis = EMPHASIS_BOLD;
        screen_end(screen, "", 0);
        write_period(screen, &stage->period);
        write_cycles(screen, diagnosis, stage);
        write_figures(screen, diagnosis, stage);
        write_links(screen, diagnosis, stage, true);
        write_links(screen, diagnosis, stage, false);
    }
    if (diagnosis->stage_count > 1 &&
        (diagnosis->whole.link_count || diagnosis->whole.period.metrics.count)) {
        screen_gap(screen);
        screen->emphasis = EMPHASIS_BOLD;
        screen_say(screen, "", 0, "Over the whole job");
        write_period(screen, &diagnosis->whole.period);
        write_links(screen, diagnosis, &diagnosis->whole, true);
        write_links(screen, diagnosis, &diagnosis->whole, false);
    }
}

void stages_text_heading(struct screen *screen)
{
    screen_say(screen, "", 0, "%8s %6s %8s  %-13s %s", "length", "stages", "period", "mostly",
               "input");
}

void stages_text_row(struct screen *screen, const struct diagnosis *diagnosis, const char *input)
{
    double period_s = diagnosis_period_s(diagnosis);

    screen_add(screen, "%8s %6zu %8s  %-13s ", units_duration(diagnosis->job->duration_s).text,
               diagnosis->stage_count, isnan(period_s) ? "-" : units_duration(period_s).text,
               stage_label_name(diagnosis->whole.label));
    screen_add(screen, "%s", input);
    screen_end_unwrapped(screen);
}
