/* How the probe, inside a job's processes, hands its measurements to the node's recorder.
 *
 * The recorder makes a private folder in node-local memory and names it in the environment. Each
 * program, at its first file I/O, makes one file there and maps it. So a program that does none
 * leaves no file, and a process that calls exec can leave several. */
#pragma once

#include <stdint.h>

/* An absolute path. Without it the probe passes every call through. */
#define PROBE_FOLDER_VARIABLE "SONDE_PROBE_DIR"
/* "1" keeps every operation as well as the counters. */
#define PROBE_TRACE_VARIABLE "SONDE_PROBE_TRACE"

/* A process's file is named PID-NUMBER.probe. */
#define PROBE_FILE_SUFFIX ".probe"
/* Holds a struct probe_budget. In a folder without it, nothing caps the mapped bytes. */
#define PROBE_BUDGET_NAME "budget"

/* Shared by all of a node's processes, and changed atomically. Traces stop growing at half of the
 * cap, which leaves room for counters. */
struct probe_budget {
    int64_t cap_bytes, used_bytes;
};
