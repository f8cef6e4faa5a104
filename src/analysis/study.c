#include "analysis/study.h"

static bool is_jobs_own(const struct diagnosis *diagnosis, enum metric_id metric)
{
    ptrdiff_t index = diagnosis_curve(diagnosis, metric);

    return index >= 0 && diagnosis->curves[index].scope == SERIES_JOB;
}

/* Only those who read the threads' schedstat know a job's context switches too. */
bool study_has_own_load(const struct study *study)
{
    return is_jobs_own(study->diagnosis, METRIC_LOAD) &&
           is_jobs_own(study->diagnosis, METRIC_CONTEXT_SWITCHES);
}

int rows_create(struct study *study, struct rows *rows)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    struct arena *scratch = &study->scratch;

    *rows = (struct rows){
        .of_curve = arena_alloc(scratch, diagnosis->curve_count, sizeof(*rows->of_curve)),
        .totals = arena_alloc(scratch, diagnosis->curve_count, sizeof(*rows->totals)),
    };
    for (size_t i = 0; rows->of_curve && i < diagnosis->curve_count; i++)
        rows->of_curve[i] = arena_alloc(scratch, diagnosis->grid.length, sizeof(double));
    return scratch->failed ? -1 : 0;
}

int rows_load(const struct study *study, struct rows *rows, const struct node *node,
              struct error *error)
{
    const struct diagnosis *diagnosis = study->diagnosis;

    if (rows->node == node)
        return 0;
    rows->node = node;
    rows->has_own_load = study_has_own_load(study);
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        if (grid_resample_node(&diagnosis->grid, node, curve->name, rows->of_curve[i],
                               &rows->totals[i], error) < 0)
            return -1;
        /* Where most values are impossible, the rest are in the same wrong unit. */
        if (curve->metric != METRIC_FOREIGN)
            rows->of_metric[curve->metric] =
                rows->totals[i].samples > rows->totals[i].dropped ? rows->of_curve[i] : NULL;
    }
    return 0;
}

struct signal stage_signal(const struct stage *stage, const struct curve *curve, const double *row)
{
    return (struct signal){row + stage->first_bin, stage->end_bin - stage->first_bin,
                           curve->negligible};
}
