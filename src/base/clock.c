#include "base/clock.h"

#include <math.h>
#include <time.h>

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t clock_monotonic_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

int64_t clock_unix_ns(void)
{
    return read_ns(CLOCK_REALTIME);
}

struct date_text clock_format_utc(double unix_s)
{
    static const double year_1_s = -62135596800, year_10000_s = 253402300800;
    struct date_text date = {""};

    if (unix_s >= year_1_s && unix_s < year_10000_s) {
        time_t whole_s = (time_t)floor(unix_s);
        struct tm fields;
        strftime(date.text, sizeof(date.text), "%4Y-%m-%dT%H:%M:%SZ", gmtime_r(&whole_s, &fields));
    }
    return date;
}
