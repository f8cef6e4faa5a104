/* What every unit test includes: cmocka, the headers it needs first, and one more assertion. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* Unlike assert_float_equal(), this keeps double precision and fails on NaN. */
#define assert_near(actual, expected, tolerance)                                       \
    do {                                                                               \
        double actual_value = (actual), expected_value = (expected);                   \
        if (!(fabs(actual_value - expected_value) <= (tolerance)))                     \
            fail_msg("%s is %.10g, not %.10g", #actual, actual_value, expected_value); \
    } while (0)
