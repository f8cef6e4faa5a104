/* The machine's clocks, and dates as text. */
#pragma once

#include <stdint.h>

int64_t clock_monotonic_ns(void);
int64_t clock_unix_ns(void);

struct date_text {
    char text[32];
};

/* "2026-01-02T03:04:05Z", or "" for NaN and for a time outside the years 1 to 9999. */
struct date_text clock_format_utc(double unix_s);
