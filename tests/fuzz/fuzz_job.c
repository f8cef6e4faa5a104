/* A job made of the bytes goes through the analysis and every report. */
#include <string.h>

#include "analysis/analysis.h"
#include "fuzz/fuzz.h"
#include "fuzz/job_reports.h"
#include "fuzz/job_script.h"
#include "report/timeline/timeline.h"
#include "trace/clocks.h"

enum {
    /* Two samples can ask for a million bins, which take long and have nothing new to show. The
     * few scripts that start with '+' may have enough to count as long jobs. */
    USUAL_BINS = 1500,
    MOST_BINS = 20000
};

/* A site's rules can ask any job for any feature, so these do that. */
static void add_rules_of_all_features(struct rules *rules)
{
    struct buffer yaml = {0};
    struct error error;
    int count = 0;

    for (const struct feature *const *table = feature_tables; *table; table++)
        for (const struct feature *feature = *table; feature->name; feature++) {
            if (count++ % 32 == 0)
                buffer_printf(
                    &yaml,
                    "- id: all-%d\n  when: accounted >= 0\n  severity: critical\n  evidence:\n",
                    count);
            buffer_printf(&yaml, "  - '{%s}'\n", feature->name);
        }
    require(rules_add(rules, "all", yaml.data, yaml.length, &error) == 0);
    buffer_release(&yaml);
}

static const struct rules *rules_of(bool all_features)
{
    static struct rules *made[2];
    struct error error;

    if (!made[all_features]) {
        require((made[all_features] = rules_create(&error)));
        if (all_features)
            add_rules_of_all_features(made[all_features]);
    }
    return made[all_features];
}

static void check_job(struct job *job, const struct rules *rules)
{
    struct replay_visitor drawing;
    struct error error;

    require(clocks_align(job, &error) == 0);

    struct sheet *timeline = timeline_start(job, &drawing, &error);
    require(timeline);
    struct diagnosis *diagnosis = analysis_diagnose_with(job, rules, &drawing, &error);
    require(diagnosis && timeline_finish(timeline, &error) == 0);
    check_text_and_json(diagnosis);
    check_page(diagnosis, timeline);
    timeline_destroy(timeline);
    diagnosis_destroy(diagnosis);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct job *job = job_from_script(data, size);
    struct error error;
    struct grid grid;

    require(grid_for_job(job, UINT32_MAX, &grid, &error) == 0);
    if (grid.length <= (size && data[0] == '+' ? MOST_BINS : USUAL_BINS))
        check_job(job, rules_of(size && data[0] == '*'));
    job_destroy(job);
    return 0;
}
