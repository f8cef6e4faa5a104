#include "analysis/signal/edges.h"

#include <math.h>

size_t edges_find_turns(const float *values, const size_t *among, size_t count, double threshold,
                        size_t *turns)
{
    size_t turn_count = 0, low_at = 0, high_at = 0;
    float low = INFINITY, high = -INFINITY;
    int direction = 0;
    for (size_t k = 0; k < count; k++) {
        size_t i = among ? among[k] : k;
        float value = values[i];
        if (value > high) {
            high = value;
            high_at = i;
        }
        if (value < low) {
            low = value;
            low_at = i;
        }
        if (direction <= 0 && value - low > threshold) {
            turns[turn_count++] = low_at;
            direction = 1;
            high = value;
            high_at = i;
        } else if (direction >= 0 && high - value > threshold) {
            turns[turn_count++] = high_at;
            direction = -1;
            low = value;
            low_at = i;
        }
    }
    if (direction != 0)
        turns[turn_count++] = direction > 0 ? high_at : low_at;
    return turn_count;
}

size_t edges_crossing(const float *values, size_t begin, size_t end, double level, int direction)
{
    size_t best = begin + 1;
    double sum = 0, least = INFINITY;
    for (size_t i = begin; i < end; i++) {
        if (isnan(values[i]))
            continue;
        sum += direction * (values[i] - level);
        if (sum < least) {
            least = sum;
            best = i + 1;
        }
    }
    return best;
}

size_t edges_from_turns(const float *values, const size_t *turns, size_t turn_count, int direction,
                        struct edge *edges)
{
    size_t edge_count = 0;
    for (size_t k = 1; k < turn_count; k++) {
        double from = values[turns[k - 1]], to = values[turns[k]];
        if (direction * (to - from) <= 0)
            continue;
        edges[edge_count++] = (struct edge){
            .time = edges_crossing(values, turns[k - 1], turns[k], (from + to) / 2, direction),
            .size = fabs(to - from),
        };
    }
    return edge_count;
}
