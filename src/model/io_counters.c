#include "model/io_counters.h"

#define NAME(name) #name,
#define NAMES(list, prefix) ((const char *const[]){list(NAME, prefix)})

const struct counter_names io_module_names[IO_MODULE_COUNT] = {
    [IO_POSIX] = {"POSIX", NAMES(POSIX_COUNTERS, POSIX_), NAMES(POSIX_TIMERS, POSIX_F_),
                  POSIX_COUNTER_COUNT, POSIX_TIMER_COUNT},
    [IO_MPIIO] = {"MPI-IO", NAMES(MPIIO_COUNTERS, MPIIO_), NAMES(POSIX_TIMERS, MPIIO_F_),
                  MPIIO_COUNTER_COUNT, MPIIO_TIMER_COUNT},
    [IO_STDIO] = {"STDIO", NAMES(STDIO_COUNTERS, STDIO_), NAMES(STDIO_TIMERS, STDIO_F_),
                  STDIO_COUNTER_COUNT, STDIO_TIMER_COUNT},
};

const struct counter_names sonde_counter_names = {"SONDE", NAMES(SONDE_COUNTERS, SONDE_),
                                                  NAMES(SONDE_TIMERS, SONDE_F_),
                                                  SONDE_COUNTER_COUNT, SONDE_TIMER_COUNT};
