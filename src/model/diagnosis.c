#include "model/diagnosis.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void diagnosis_destroy(struct diagnosis *diagnosis)
{
    if (diagnosis)
        arena_release(&diagnosis->arena);
    free(diagnosis);
}

ptrdiff_t diagnosis_curve(const struct diagnosis *diagnosis, enum metric_id metric)
{
    for (size_t i = 0; i < diagnosis->curve_count; i++)
        if (diagnosis->curves[i].metric == metric)
            return (ptrdiff_t)i;
    return -1;
}

ptrdiff_t diagnosis_curve_named(const struct diagnosis *diagnosis, const char *name)
{
    for (size_t i = 0; i < diagnosis->curve_count; i++)
        if (strcmp(diagnosis->curves[i].name, name) == 0)
            return (ptrdiff_t)i;
    return -1;
}

double stage_average(const struct diagnosis *diagnosis, const struct stage *stage,
                     enum metric_id metric)
{
    ptrdiff_t curve = diagnosis_curve(diagnosis, metric);

    return curve < 0 ? NAN : stage->figures[curve].avg;
}

bool diagnosis_is_staged(const struct diagnosis *diagnosis)
{
    size_t count = 0;

    for (size_t i = 0; i < diagnosis->stage_count; i++)
        count += diagnosis->stages[i].end_s - diagnosis->stages[i].start_s >=
                 diagnosis->whole.end_s / 20;
    return count >= 2;
}

double diagnosis_period_s(const struct diagnosis *diagnosis)
{
    double period_s = NAN, longest_s = 0;

    for (size_t i = 0; i <= diagnosis->stage_count; i++) {
        const struct stage *stage = i ? &diagnosis->stages[i - 1] : &diagnosis->whole;
        if (!isnan(stage->period.length_s) && stage->end_s - stage->start_s > longest_s) {
            longest_s = stage->end_s - stage->start_s;
            period_s = stage->period.length_s;
        }
    }
    return period_s;
}

const char *activity_name(enum activity activity)
{
    static const char *const names[ACTIVITY_COUNT] = {[ACTIVITY_COMPUTE] = "compute",
                                                      [ACTIVITY_IO] = "io",
                                                      [ACTIVITY_MPI] = "mpi",
                                                      [ACTIVITY_IDLE] = "idle"};

    return names[activity];
}

const char *stage_label_name(enum stage_label label)
{
    static const char *const names[STAGE_LABEL_COUNT] = {[STAGE_COMPUTE] = "compute",
                                                         [STAGE_IO] = "io",
                                                         [STAGE_COMMUNICATION] = "communication",
                                                         [STAGE_IDLE] = "idle",
                                                         [STAGE_MIXED] = "mixed"};

    return names[label];
}

const char *stage_pattern_name(enum stage_pattern pattern)
{
    static const char *const names[STAGE_PATTERN_COUNT] = {
        [STAGE_STEADY] = "steady", [STAGE_PERIODIC] = "periodic", [STAGE_BURSTY] = "bursty"};

    return names[pattern];
}
