#include "trace/skew.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* Quartz is good to 1e-4, and a clock that NTP is slewing to 5e-4. */
static const double MOST_DRIFT = 0.02;

static const double ROUNDING_NS = 2;

/* The width of the range of shifts that keep both directions in order. */
static double gap_ns(const struct clock_link *link, double drift)
{
    return hull_least_ns(&link->forward, drift) + hull_least_ns(&link->backward, -drift);
}

/* The gap is concave in the drift. */
static double best_drift(const struct clock_link *link)
{
    double low = -MOST_DRIFT, high = MOST_DRIFT;

    for (int i = 0; i < 64; i++) {
        double third = (high - low) / 3;
        if (gap_ns(link, low + third) < gap_ns(link, high - third))
            low += third;
        else
            high -= third;
    }
    if (fabs(low) < 0.999 * MOST_DRIFT)
        return low;

    /* All events one way come before all the other way, so the least drift that will do is taken.
     */
    double enough = low, too_little = 0;
    for (int i = 0; i < 48; i++) {
        double middle = (enough + too_little) / 2;
        *(gap_ns(link, middle) >= 0 ? &enough : &too_little) = middle;
    }
    return enough;
}

static void fit(struct clock_link *link)
{
    link->error_ns = INFINITY;
    if (!link->forward.count || !link->backward.count)
        return;
    link->drift = gap_ns(link, 0) >= 0 ? 0 : best_drift(link);

    double forward_ns = hull_least_ns(&link->forward, link->drift);
    double backward_ns = hull_least_ns(&link->backward, -link->drift);
    double middle_ns = (backward_ns - forward_ns) / 2;
    /* Clocks that nearly agree are more likely near the edge of a wide range than in its middle. */
    double most_ns = link->drift == 0 ? fmax(-2 * fmin(forward_ns, backward_ns), 0) : INFINITY;
    link->shift_ns = copysign(fmin(fabs(middle_ns), most_ns), middle_ns);
    link->error_ns = fabs(forward_ns + backward_ns) / 2 + fabs(middle_ns - link->shift_ns);
}

static int by_error(const void *left, const void *right)
{
    const struct clock_link *a = left, *b = right;

    if (a->error_ns != b->error_ns)
        return a->error_ns < b->error_ns ? -1 : 1;
    return a->first != b->first ? a->first - b->first : a->second - b->second;
}

/* One correction, and then another. */
static struct skew compose(struct skew first, struct skew then)
{
    return (struct skew){first.shift_ns * (1 + then.drift) + then.shift_ns,
                         first.drift + then.drift + first.drift * then.drift, first.error_ns};
}

static struct skew invert(struct skew skew)
{
    return (struct skew){-skew.shift_ns / (1 + skew.drift), -skew.drift / (1 + skew.drift), 0};
}

/* Clocks whose corrections against each other are settled form a ring through `next`. */
struct member {
    size_t set, next, size;
};

/* Joins the sets of a link's clocks by correcting the smaller one. */
static void join(struct member *members, struct skew *skews, const struct clock_link *link)
{
    size_t first = (size_t)link->first, second = (size_t)link->second;
    bool moves_second = members[members[second].set].size <= members[members[first].set].size;
    size_t moved = moves_second ? second : first, kept = moves_second ? first : second;
    double sign = moves_second ? 1 : -1, half = sign * link->drift / 2;
    /* A link's times lie midway between its clocks, so each takes half of its drift. */
    struct skew against_kept = {sign * link->shift_ns / (1 - half), 2 * half / (1 - half), 0};
    struct skew change = compose(compose(invert(skews[moved]), against_kept), skews[kept]);
    double error_ns = skews[kept].error_ns + link->error_ns;
    size_t at = moved, after = members[moved].next;

    members[members[kept].set].size += members[members[moved].set].size;
    do {
        skews[at] = compose(skews[at], change);
        skews[at].error_ns = fmax(skews[at].error_ns, error_ns);
        members[at].set = members[kept].set;
        at = members[at].next;
    } while (at != moved);
    members[moved].next = members[kept].next;
    members[kept].next = after;
}

static double corrected_slack_ns(const struct hull_point *point, const struct skew *from,
                                 const struct skew *to)
{
    double cause_ns = point->time_ns - point->slack_ns / 2;

    return point->slack_ns + to->shift_ns - from->shift_ns +
           (cause_ns + point->slack_ns) * to->drift - cause_ns * from->drift;
}

static double left_ns(const struct hull *hull, const struct skew *from, const struct skew *to)
{
    double least_ns = INFINITY;

    for (size_t i = 0; i < hull->count; i++)
        least_ns = fmin(least_ns, corrected_slack_ns(&hull->points[i], from, to));
    return least_ns;
}

double skew_violation_ns(const struct clock_link *links, size_t count, const struct skew *skews)
{
    static const struct skew none = {0};
    double worst_ns = 0;

    for (const struct clock_link *link = links; link < links + count; link++) {
        const struct skew *first = skews ? &skews[link->first] : &none;
        const struct skew *second = skews ? &skews[link->second] : &none;
        worst_ns = fmax(worst_ns, -fmin(left_ns(&link->forward, first, second),
                                        left_ns(&link->backward, second, first)));
    }
    return worst_ns;
}

/* Makes each clock later until its effects follow their causes. Gives whether that came to rest. */
static bool settle(const struct clock_link *links, size_t count, struct skew *skews)
{
    enum {
        MOST_ROUNDS = 64
    };
    bool moved = true;

    for (int round = 0; moved && round < MOST_ROUNDS; round++) {
        moved = false;
        for (size_t i = 0; i < 2 * count; i++) {
            const struct clock_link *link = &links[i < count ? i : 2 * count - 1 - i];
            struct skew *from = &skews[i < count ? link->first : link->second];
            struct skew *to = &skews[i < count ? link->second : link->first];
            double slack_ns = left_ns(i < count ? &link->forward : &link->backward, from, to);
            if (slack_ns < 0) {
                to->shift_ns += ROUNDING_NS - slack_ns;
                moved = true;
            }
        }
    }
    return !moved;
}

/* Moves and tilts two clocks by the least that puts each point in order, and half as much again. */
static bool relax_link(const struct hull *hull, struct skew *from, struct skew *to,
                       double middle_ns)
{
    bool moved = false;

    for (const struct hull_point *point = hull->points; point < hull->points + hull->count;
         point++) {
        double slack_ns = corrected_slack_ns(point, from, to);
        if (slack_ns >= ROUNDING_NS)
            continue;
        double lever = point->time_ns / middle_ns - 1;
        double step_ns = 1.5 * (2 * ROUNDING_NS - slack_ns) / (2 + 2 * lever * lever);
        to->shift_ns += step_ns * (1 - lever);
        to->drift += step_ns * lever / middle_ns;
        from->shift_ns -= step_ns * (1 - lever);
        from->drift -= step_ns * lever / middle_ns;
        moved = true;
    }
    return moved;
}

/* The drifts of single links need not add up around a loop, and no shift mends that. This is the
 * relaxation method for linear inequalities, which finds shifts and drifts that fit all, if any do.
 */
static void relax(const struct clock_link *links, size_t count, struct skew *skews,
                  double middle_ns)
{
    enum {
        MOST_ROUNDS = 20000,
        MOST_STEPS = 20000000, /* about a second */
    };
    bool moved = middle_ns > 0;

    for (size_t round = 0; moved && round < MOST_ROUNDS && round * count < MOST_STEPS; round++) {
        moved = false;
        for (const struct clock_link *link = links; link < links + count; link++) {
            struct skew *first = &skews[link->first], *second = &skews[link->second];
            moved |= relax_link(&link->forward, first, second, middle_ns);
            moved |= relax_link(&link->backward, second, first, middle_ns);
        }
    }
}

static double shift_at(const struct skew *skew, double time_ns)
{
    return skew->shift_ns + skew->drift * time_ns;
}

static int by_shift(const void *left, const void *right, void *middle_ns)
{
    double a = shift_at(left, *(double *)middle_ns), b = shift_at(right, *(double *)middle_ns);

    return (a > b) - (a < b);
}

/* The median clock is most likely right. Of two, the first is that of the job's other data. */
static void rebase(struct skew *skews, struct skew *sorted, size_t count, double middle_ns)
{
    for (size_t i = 0; i < count; i++)
        sorted[i] = skews[i];
    qsort_r(sorted, count, sizeof(*sorted), by_shift, &middle_ns);

    bool first_will_do = by_shift(&skews[0], &sorted[(count - 1) / 2], &middle_ns) >= 0 &&
                         by_shift(&skews[0], &sorted[count / 2], &middle_ns) <= 0;
    struct skew base = first_will_do ? skews[0] : sorted[count / 2];
    for (size_t i = 0; i < count; i++)
        skews[i] = compose(skews[i], invert(base));
}

int skew_solve(struct clock_link *links, size_t link_count, struct skew *skews, size_t clock_count,
               double middle_ns)
{
    struct member *members = calloc(clock_count, sizeof(*members));
    struct skew *copy = calloc(clock_count, sizeof(*copy));

    if (!members || !copy) {
        free(members);
        free(copy);
        return -1;
    }
    for (size_t i = 0; i < clock_count; i++)
        members[i] = (struct member){i, i, 1};
    for (size_t i = 0; i < link_count; i++)
        fit(&links[i]);
    qsort(links, link_count, sizeof(*links), by_error);
    for (size_t i = 0; i < link_count && isfinite(links[i].error_ns); i++)
        if (members[links[i].first].set != members[links[i].second].set)
            join(members, skews, &links[i]);

    memcpy(copy, skews, clock_count * sizeof(*copy));
    if (!settle(links, link_count, copy)) {
        memcpy(copy, skews, clock_count * sizeof(*copy));
        relax(links, link_count, copy, middle_ns);
    }
    /* Clocks that bend, or were set during the run, have no linear correction that fits all. */
    if (skew_violation_ns(links, link_count, copy) < skew_violation_ns(links, link_count, skews))
        for (size_t i = 0; i < clock_count; i++) {
            copy[i].error_ns +=
                fmax(fabs(shift_at(&copy[i], 0) - shift_at(&skews[i], 0)),
                     fabs(shift_at(&copy[i], 2 * middle_ns) - shift_at(&skews[i], 2 * middle_ns)));
            skews[i] = copy[i];
        }
    rebase(skews, copy, clock_count, middle_ns);
    free(members);
    free(copy);
    return 0;
}
