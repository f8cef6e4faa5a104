#include "analysis/character.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/signal/correlation.h"
#include "analysis/signal/shapes.h"

/* Pairs grow with the square of the curves, and their cost with the bins. */
enum {
    MAX_LINKED_CURVES = 24,
    MAX_LINKED_BINS = 4096
};
static const double MIN_CORRELATION = 0.6;

static bool takes_part(const struct period *period, const char *name)
{
    for (size_t i = 0; i < period->metrics.count; i++)
        if (strcmp(period->metrics.items[i], name) == 0)
            return true;
    return false;
}

static int describe_figures(const struct study *study, struct stage *stage)
{
    const struct diagnosis *diagnosis = study->diagnosis;

    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct node *node = study->job->nodes[0];
        const struct curve *curve = &diagnosis->curves[i];
        struct signal signal = stage_signal(stage, curve, curve->mean);
        struct shape_limits limits = {
            .lower = diagnosis->whole.figures[i].min < 0 ? NAN : 0,
            .upper = metric_full_scale(curve->metric, node),
            .periodic = takes_part(&stage->period, curve->name),
        };
        stage->figures[i].band = metric_band(curve->metric, stage->figures[i].avg, node);
        if (shapes_find(&signal, &limits, &stage->figures[i].shapes) < 0)
            return -1;
    }
    return 0;
}

/* A step makes a boundary, and so would be in neither stage. It counts for the one that it opens.
 */
static void mark_opening_steps(const struct diagnosis *diagnosis, const struct stage *before,
                               struct stage *stage)
{
    struct stage both = {.first_bin = before->first_bin, .end_bin = stage->end_bin};

    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        struct signal signal = stage_signal(&both, curve, curve->mean);
        if (shapes_steps_at(&signal, stage->first_bin - before->first_bin))
            stage->figures[i].shapes |= 1U << SHAPE_STEP;
    }
}

static bool moves(const struct diagnosis *diagnosis, const struct stage *stage, size_t curve)
{
    const struct figures *figures = &stage->figures[curve];

    return !diagnosis->curves[curve].bystander &&
           figures->max - figures->min > diagnosis->curves[curve].negligible;
}

/* A long stage is judged by its middle, which keeps the time scale of its samples. */
static struct signal linked_signal(const struct stage *stage, const struct curve *curve)
{
    struct signal signal = stage_signal(stage, curve, curve->mean);
    size_t margin = signal.length > MAX_LINKED_BINS ? (signal.length - MAX_LINKED_BINS) / 2 : 0;

    return signal_slice(&signal, margin, signal.length - margin);
}

static int compare_links(const void *left, const void *right)
{
    double a = fabs(((const struct link *)left)->correlation);
    double b = fabs(((const struct link *)right)->correlation);

    return compare_doubles(&b, &a);
}

static int link_pairs(struct diagnosis *diagnosis, struct stage *stage, const size_t *curves,
                      const struct fluctuation *fluctuations, size_t count)
{
    if (!(stage->links = arena_alloc(&diagnosis->arena, count * count / 2, sizeof(*stage->links))))
        return -1;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count; j++) {
            double correlation = fluctuation_correlation(&fluctuations[i], &fluctuations[j]);
            if (fabs(correlation) >= MIN_CORRELATION)
                stage->links[stage->link_count++] =
                    (struct link){curves[i], curves[j], correlation};
        }
    }
    qsort(stage->links, stage->link_count, sizeof(*stage->links), compare_links);
    return 0;
}

static int find_links(struct diagnosis *diagnosis, struct stage *stage)
{
    struct fluctuation fluctuations[MAX_LINKED_CURVES];
    size_t curves[MAX_LINKED_CURVES], count = 0;
    int status = 0;

    for (size_t i = 0; i < diagnosis->curve_count && count < MAX_LINKED_CURVES && !status; i++) {
        if (!moves(diagnosis, stage, i))
            continue;
        struct signal signal = linked_signal(stage, &diagnosis->curves[i]);
        status = fluctuation_from_signal(&signal, &fluctuations[count]);
        curves[count++] = i;
    }
    if (status == 0)
        status = link_pairs(diagnosis, stage, curves, fluctuations, count);
    for (size_t i = 0; i < count; i++)
        free(fluctuations[i].values);
    return status;
}

int character_describe(struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;

    for (size_t i = 0; i <= diagnosis->stage_count; i++) {
        struct stage *stage =
            i < diagnosis->stage_count ? &diagnosis->stages[i] : &diagnosis->whole;
        if (describe_figures(study, stage) < 0 || find_links(diagnosis, stage) < 0)
            return -1;
        if (i > 0 && stage != &diagnosis->whole)
            mark_opening_steps(diagnosis, stage - 1, stage);
    }
    return 0;
}
