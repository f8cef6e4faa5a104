#include "trace/hull.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* The hull of n noisy points has about 2 ln n corners. Only a clock that bends has more. */
    MOST_POINTS = 64
};

/* Positive where the middle point lies below the line through the others. */
static double depth(struct hull_point left, struct hull_point middle, struct hull_point right)
{
    return (right.slack_ns - left.slack_ns) * (middle.time_ns - left.time_ns) -
           (middle.slack_ns - left.slack_ns) * (right.time_ns - left.time_ns);
}

static void remove_at(struct hull *hull, size_t index)
{
    hull->count--;
    for (size_t i = index; i < hull->count; i++)
        hull->points[i] = hull->points[i + 1];
}

static void remove_shallowest(struct hull *hull)
{
    const struct hull_point *points = hull->points;
    size_t least = 1;

    for (size_t i = 2; i + 1 < hull->count; i++)
        if (depth(points[i - 1], points[i], points[i + 1]) <
            depth(points[least - 1], points[least], points[least + 1]))
            least = i;
    remove_at(hull, least);
}

int hull_add(struct hull *hull, struct hull_point point)
{
    if (hull->count == MOST_POINTS)
        remove_shallowest(hull);
    if (hull->count == hull->room) {
        size_t room = hull->room ? 2 * hull->room : 4;
        struct hull_point *larger = reallocarray(hull->points, room, sizeof(*larger));
        if (!larger)
            return -1;
        hull->points = larger;
        hull->room = room;
    }

    struct hull_point *points = hull->points;
    size_t at = hull->count;
    while (at > 0 && points[at - 1].time_ns > point.time_ns)
        at--;
    if (at > 0 && points[at - 1].time_ns == point.time_ns) {
        if (points[at - 1].slack_ns <= point.slack_ns)
            return 0;
        remove_at(hull, --at);
    }
    if (at > 0 && at < hull->count && depth(points[at - 1], point, points[at]) <= 0)
        return 0;
    for (size_t i = hull->count++; i > at; i--)
        points[i] = points[i - 1];
    points[at] = point;
    while (at >= 2 && depth(points[at - 2], points[at - 1], point) <= 0)
        remove_at(hull, --at);
    while (at + 2 < hull->count && depth(point, points[at + 1], points[at + 2]) <= 0)
        remove_at(hull, at + 1);
    return 0;
}

double hull_least_ns(const struct hull *hull, double drift)
{
    double least_ns = INFINITY;

    for (size_t i = 0; i < hull->count; i++) {
        double slack_ns = hull->points[i].slack_ns + drift * hull->points[i].time_ns;
        least_ns = slack_ns < least_ns ? slack_ns : least_ns;
    }
    return least_ns;
}
