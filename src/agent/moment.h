/* The agent keeps time by the clock since boot. That never steps, goes on while the agent is away,
 * and is the clock of processes' start times. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

static inline int64_t moment_of(clockid_t clock)
{
    struct timespec time = {0};

    clock_gettime(clock, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static inline int64_t moment_now_ns(void)
{
    return moment_of(CLOCK_BOOTTIME);
}

static inline double seconds_of(int64_t time_ns)
{
    return (double)time_ns / 1e9;
}

static inline struct timespec timespec_of(int64_t time_ns)
{
    return (struct timespec){.tv_sec = time_ns / SECOND_NS, .tv_nsec = time_ns % SECOND_NS};
}
