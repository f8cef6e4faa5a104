#include "analysis/saturation.h"

#include <math.h>

#include "base/array.h"

/* Headers and gaps leave a full link a little short of its nominal speed. */
static const double FULL_SHARE = 0.85;

static double share_at_least(const double *row, const struct stage *stage, double level)
{
    struct mean share = {0};

    for (size_t bin = stage->first_bin; bin < stage->end_bin; bin++)
        mean_add(&share, isnan(row[bin]) ? NAN : row[bin] >= level, 1);
    return mean_of(share);
}

/* Where the source does not give a link's speed, traffic that never passes a standard speed, but
 * comes close to it, suggests one. */
static double guess_speed(double highest_bytes_per_s)
{
    static const double gigabits[] = {1, 10, 25, 40, 56, 100, 200, 400};

    for (size_t i = 0; i < ARRAY_LENGTH(gigabits); i++) {
        double share = highest_bytes_per_s / (gigabits[i] * 1e9 / 8);
        if (share >= 0.9 && share <= 1.03)
            return gigabits[i] * 1e9 / 8;
    }
    return NAN;
}

void saturation_measure(const struct study *study, const struct rows *rows, struct node_study *node)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    double longest = 0;

    for (size_t i = 0; i < diagnosis->stage_count; i++)
        node->stages[i].saturated = NAN;
    for (enum metric_id metric = METRIC_NET_RECEIVE; metric <= METRIC_FABRIC_SEND; metric++) {
        const double *row = rows->of_metric[metric];
        if (!row)
            continue;
        double given = metric_full_scale(metric, rows->node);
        double speed = isnan(given)
                           ? guess_speed(rows->totals[diagnosis_curve(diagnosis, metric)].highest)
                           : given;
        if (isnan(speed))
            continue;
        for (size_t i = 0; i < diagnosis->stage_count; i++)
            node->stages[i].saturated =
                fmax(node->stages[i].saturated,
                     share_at_least(row, &diagnosis->stages[i], FULL_SHARE * speed));
        double overall = share_at_least(row, &diagnosis->whole, FULL_SHARE * speed);
        if (overall > longest) {
            longest = overall;
            node->link_bytes_per_s = speed;
            node->link_is_guess = isnan(given);
        }
    }
}
