#include "agent/cadence.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/* A band reaches this share of the metric's highest value to either side, so that noise which grows
 * with the level stays inside, and at least some times what has no practical weight. */
static const double BAND_SHARE = 0.2, BAND_NEGLIGIBLES = 3;
/* A burst of long ago must not hide what happens now. */
static const double HIGHEST_FADES_IN_S = 1800;

/* An interval is at most this share of the time since the last change. So a cycle keeps several
 * samples in each of its parts, and a single change costs six more than a plateau. */
static const int64_t CALM_PER_INTERVAL = 2;
static const int64_t SLOW_NS = 8 * SECOND_NS;
static const int64_t SLOWEST_NS = 16 * SECOND_NS, SLOWEST_AFTER_NS = 1800 * SECOND_NS;

/* A counter averages away a cycle that is shorter than the interval. A short interval shows it. */
enum {
    SLOW_SAMPLES_PER_LOOK = 15
};

/* The metrics that make stages. The others follow them, or are an instant's guess. */
static const enum metric_id telling[] = {
    METRIC_CPU_USER,    METRIC_CPU_SYSTEM,  METRIC_MEMORY_USED, METRIC_IO_READ,
    METRIC_IO_WRITE,    METRIC_NET_RECEIVE, METRIC_NET_SEND,    METRIC_FABRIC_RECEIVE,
    METRIC_FABRIC_SEND, METRIC_GPU_UTIL,    METRIC_FLOPS,
};

struct cadence_signal {
    size_t channel;
    bool is_counter;
    double factor, least_band;
    double last_raw, centre, highest;
};

static bool is_telling(enum metric_id metric)
{
    for (size_t i = 0; i < ARRAY_LENGTH(telling); i++)
        if (telling[i] == metric)
            return true;
    return false;
}

int cadence_open(struct cadence *cadence, const struct channel *channels, size_t channel_count)
{
    *cadence = (struct cadence){.moved_ns = -1, .interval_ns = CADENCE_FASTEST_NS};
    for (size_t i = 0; i < channel_count; i++) {
        enum metric_id metric = metric_find(channels[i].name);
        if (!is_telling(metric))
            continue;
        struct cadence_signal *signal = ARRAY_APPEND(cadence->signals, cadence->signal_count);
        if (!signal)
            return -1;
        *signal = (struct cadence_signal){
            .channel = i,
            .is_counter = channels[i].kind == SERIES_COUNTER,
            .factor = channels[i].factor,
            .least_band = BAND_NEGLIGIBLES * metric_catalogue[metric].negligible,
            .last_raw = NAN,
            .centre = NAN,
        };
    }
    return 0;
}

void cadence_close(struct cadence *cadence)
{
    free(cadence->signals);
    *cadence = (struct cadence){0};
}

static bool leaves_band(struct cadence_signal *signal, double raw, double interval_s)
{
    double level =
        signal->factor * (signal->is_counter ? (raw - signal->last_raw) / interval_s : raw);

    signal->last_raw = raw;
    if (!isfinite(level))
        return false;
    signal->highest = fmax(signal->highest / (1 + interval_s / HIGHEST_FADES_IN_S), level);
    bool inside =
        fabs(level - signal->centre) <= fmax(BAND_SHARE * signal->highest, signal->least_band);
    /* The centre settles on a plateau's mean, and goes along with a slow ramp. */
    signal->centre = inside ? signal->centre + (level - signal->centre) / 4 : level;
    return !inside;
}

void cadence_observe(struct cadence *cadence, int64_t time_ns, const double *values)
{
    bool moved = cadence->moved_ns < 0;
    double interval_s = moved ? 0 : seconds_of(time_ns - cadence->last_ns);

    for (size_t i = 0; i < cadence->signal_count; i++) {
        struct cadence_signal *signal = &cadence->signals[i];
        moved |= leaves_band(signal, values[signal->channel], interval_s);
    }
    cadence->last_ns = time_ns;
    if (moved) {
        cadence->moved_ns = time_ns;
        cadence->slow_samples = 0;
    }

    /* Samples come a little late, by differing amounts. */
    int64_t calm_ns = time_ns - cadence->moved_ns + CADENCE_FASTEST_NS / 10;
    int64_t slowest_ns = calm_ns < SLOWEST_AFTER_NS ? SLOW_NS : SLOWEST_NS;
    int64_t interval_ns = CADENCE_FASTEST_NS;
    while (interval_ns < slowest_ns && 2 * interval_ns * CALM_PER_INTERVAL <= calm_ns)
        interval_ns *= 2;
    if (interval_ns >= SLOW_NS && ++cadence->slow_samples > SLOW_SAMPLES_PER_LOOK) {
        cadence->slow_samples = 0;
        interval_ns = CADENCE_FASTEST_NS;
    }
    cadence->interval_ns = interval_ns;
}
