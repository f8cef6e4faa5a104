#include "report/findings_text.h"

#include <math.h>

#include "base/units.h"

enum {
    MAX_IN_FULL = 3,
    MARGIN = 9
};

static void add_cost(struct screen *screen, const struct finding *finding)
{
    const char *separator = ": ";

    if (finding->lost_gpu_s > 0) {
        bool hours = finding->lost_gpu_s >= 3600;
        screen_add(screen, ": %s GPU-%s",
                   units_number(finding->lost_gpu_s / (hours ? 3600 : 60)).text,
                   hours ? "hours" : "minutes");
        return;
    }
    if (!(finding->lost_s >= 0.05))
        return;
    if (!finding->wastes_allocation || isnan(finding->lost_core_s)) {
        screen_add(screen, ": %s", units_duration(finding->lost_s).text);
        separator = ", ";
    }
    if (finding->lost_core_s >= 120 || (finding->wastes_allocation && finding->lost_core_s > 0))
        screen_add(screen, "%s%s", separator, units_core_time(finding->lost_core_s).text);
}

/* The heading names the root cause, which is the thing to fix. */
static void write_heading(struct screen *screen, const struct finding *finding, size_t number)
{
    const struct finding *cause = finding_root_cause(finding);
    char label[24];

    snprintf(label, sizeof(label), "%zu.", number);
    screen_add(screen, "%s%s", finding->severity == SEVERITY_NOTE ? "Note: " : "", cause->title);
    add_cost(screen, finding->wastes_allocation ? finding : cause);
    screen->emphasis = finding->severity == SEVERITY_CRITICAL  ? EMPHASIS_CRITICAL
                       : finding->severity == SEVERITY_WARNING ? EMPHASIS_WARNING
                                                               : EMPHASIS_BOLD;
    screen_say(screen, label, number < 10 ? 3 : 4, " [%s]", cause->id);
}

static void write_causes(struct screen *screen, const struct finding *sign,
                         const struct finding *named)
{
    for (const struct finding *cause = sign->causes; cause < sign->causes + sign->cause_count;
         cause++) {
        if (cause != named) {
            screen_add(screen, "%s", cause->title);
            add_cost(screen, cause);
            screen_add(screen, " [%s]. ", cause->id);
        }
        screen_say(screen, "   Why", MARGIN, "%s", cause->evidence);
        write_causes(screen, cause, named);
    }
}

/* A sign that its causes explain has nothing to add to their advice. */
static void write_advice(struct screen *screen, const struct finding *finding)
{
    for (size_t i = 0; i < finding->cause_count; i++)
        write_advice(screen, &finding->causes[i]);
    if (!finding_is_explained(finding) && finding->advice[0])
        screen_say(screen, "   Do", MARGIN, "%s", finding->advice);
}

void findings_text_write(struct screen *screen, const struct finding *findings, size_t count,
                         bool (*is_wanted)(const struct finding *finding))
{
    size_t shown = 0;

    for (const struct finding *finding = findings; count--; finding++) {
        if (is_wanted && !is_wanted(finding))
            continue;
        if (shown <= MAX_IN_FULL)
            screen_gap(screen);
        write_heading(screen, finding, ++shown);
        if (shown > MAX_IN_FULL)
            continue;
        screen_say(screen, "   Seen", MARGIN, "%s", finding->evidence);
        write_causes(screen, finding, finding_root_cause(finding));
        write_advice(screen, finding);
    }
}
