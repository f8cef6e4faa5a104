#include <math.h>

#include "report/comparison.h"
#include "report/document.h"
#include "report/mpi.h"

static void write_stage(struct json *json, const char *key, const struct stage *stage)
{
    json_number(json, key, stage ? stage->end_s - stage->start_s : NAN);
}

static void write_changes(struct json *json, const struct compared_run *run)
{
    json_open_object(json, "changes");
    json_open_array(json, "stages");
    for (const struct stage_pair *pair = run->stages; pair < run->stages + run->stage_count;
         pair++) {
        json_open_object(json, NULL);
        json_text(json, "label",
                  stage_label_name((pair->before ? pair->before : pair->after)->label));
        write_stage(json, "before_s", pair->before);
        write_stage(json, "after_s", pair->after);
        json_close_object(json);
    }
    json_close_array(json);

    json_open_object(json, "metrics");
    for (const struct metric_change *metric = run->metrics;
         metric < run->metrics + run->metric_count; metric++) {
        json_open_object(json, metric->name);
        json_text(json, "unit", metric->unit);
        json_number(json, "before", metric->before);
        json_number(json, "after", metric->after);
        json_close_object(json);
    }
    json_close_object(json);

    json_open_array(json, "findings");
    for (const struct finding_pair *pair = run->findings; pair < run->findings + run->finding_count;
         pair++) {
        json_open_object(json, NULL);
        json_text(json, "id", finding_pair_id(pair));
        json_text(json, "status", finding_pair_status(pair));
        json_number(json, "before_lost_s", pair->before ? pair->before->lost_s : NAN);
        json_number(json, "after_lost_s", pair->after ? pair->after->lost_s : NAN);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

void comparison_write_json(struct json *json, const char *key, const struct comparison *comparison)
{
    json_open_object(json, key);
    json_integer(json, "schema", DOCUMENT_SCHEMA);
    json_text(json, "verdict", comparison->verdict);
    json_text(json, "size_unit", comparison->size_unit);
    json_number(json, "chosen_size", comparison->choice ? comparison->choice->size : NAN);
    json_open_array(json, "runs");
    for (const struct compared_run *run = comparison->runs;
         run < comparison->runs + comparison->run_count; run++) {
        json_open_object(json, NULL);
        json_text(json, "input", run->input);
        document_write_job(json, "job", run->diagnosis->job);
        json_bool(json, "finished", run->finished);
        json_number(json, "slowdown", run->slowdown);
        json_number(json, "core_hours", run->core_s / 3600);
        json_number(json, "size", run->size);
        json_number(json, "speedup", run->speedup);
        json_number(json, "efficiency", run->efficiency);
        mpi_json_write(json, run->diagnosis, false);
        if (run != comparison->runs)
            write_changes(json, run);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}
