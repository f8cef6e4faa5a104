/* Whether the process logs, and for which file. */
#pragma once

#include <stdbool.h>

#define CLOG_NOMPI /* a handle of any MPI fits a pointer's register */
#pragma GCC visibility push(default)
#include "mpe_log.h"

/* What -llmpe adds: the log is open while MPI runs, and holds its calls. */
void sonde_mpe_log_calls(void);
#pragma GCC visibility pop

/* If so, the engine is ready. */
bool log_is_open(void);
/* Tells of a mistake in the program, unless this process has told of one. */
void log_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));
