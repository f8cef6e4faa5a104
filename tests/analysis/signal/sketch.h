/* Signals drawn piece by piece, with noise that is the same in every run. */
#pragma once

#include <stdlib.h>

#include "analysis/signal/signal.h"
#include "unit.h"

enum {
    SKETCH_ROOM = 6000
};

struct sketch {
    double values[SKETCH_ROOM];
    size_t length;
};

static inline void draw_ramp(struct sketch *sketch, size_t count, double from, double to)
{
    assert_true(sketch->length + count <= SKETCH_ROOM);
    for (size_t i = 0; i < count; i++)
        sketch->values[sketch->length++] = from + (to - from) * (double)i / (double)count;
}

static inline void draw_level(struct sketch *sketch, size_t count, double level)
{
    draw_ramp(sketch, count, level, level);
}

/* Each cycle rests, longer or shorter by up to `jitter` samples, and then pulses. */
static inline void draw_cycles(struct sketch *sketch, size_t cycles, size_t period, size_t width,
                               size_t jitter, double rest, double pulse)
{
    for (size_t k = 0; k < cycles; k++) {
        draw_level(sketch, period - width - jitter + (size_t)lrand48() % (2 * jitter + 1), rest);
        draw_level(sketch, width, pulse);
    }
}

static inline double gaussian(void)
{
    double radius = sqrt(-2 * log(1 - drand48()));
    return radius * cos(2 * M_PI * drand48());
}

static inline void add_noise(struct sketch *sketch, double deviation, double memory)
{
    double noise = gaussian();
    for (size_t i = 0; i < sketch->length; i++) {
        noise = memory * noise + sqrt(1 - memory * memory) * gaussian();
        sketch->values[i] += deviation * noise;
    }
}

static inline struct signal signal_of(const struct sketch *sketch, double negligible)
{
    return (struct signal){sketch->values, sketch->length, negligible};
}

static inline int reseed(void **state)
{
    (void)state;
    srand48(1);
    return 0;
}

#define SEEDED_TEST(name) cmocka_unit_test_setup(name, reseed)
