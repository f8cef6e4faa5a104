/* The agent's log is its standard error, and tells of changes only. */
#pragma once

void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
