/* Tells a job that wants the hardware counters for itself. */
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "collect/perf/counters.h"
#include "collect/process.h"
#include "collect/ranks.h"

enum {
    MAX_LINKS = 128
};

/* The starts of their names. LIKWID and VTune can program the registers behind the kernel's back.
 */
static const char *const PROFILERS[] = {"likwid-perf", "likwid-access", "likwid-mpirun", "vtune",
                                        "amplxe-",     "AMDuProf",      "papi_",         "fapp"};

static const char *const VARIABLES[] = {"PAPI_EVENTS",   "SCOREP_METRIC_PAPI", "SCOREP_METRIC_PERF",
                                        "LIKWID_EVENTS", "EXTRAE_COUNTERS",    "PAT_RT_PERFCTR"};

static bool is_profiler(struct root *root, pid_t pid)
{
    struct process_stat stat;

    if (!process_peek(root, pid, &stat))
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(PROFILERS); i++)
        if (text_starts_with(stat.name, PROFILERS[i]))
            return true;
    return strcmp(stat.name, "perf") == 0;
}

static bool holds_event(const struct root *root, pid_t pid)
{
    static const char EVENT[] = "anon_inode:[perf_event]";
    struct listing listing;
    bool found = false;
    const char *name;

    listing_open(&listing, root, "proc/%d/fd", pid);
    for (int i = 0; !found && i < MAX_LINKS && (name = listing_next(&listing)); i++) {
        char target[sizeof(EVENT)];
        found = readlinkat(listing.descriptor, name, target, sizeof(target)) == sizeof(EVENT) - 1 &&
                memcmp(target, EVENT, sizeof(EVENT) - 1) == 0;
    }
    listing_close(&listing);
    return found;
}

bool counters_named_in(const char *environment, size_t bytes)
{
    for (size_t i = 0; i < ARRAY_LENGTH(VARIABLES); i++) {
        const char *value = environment_block_get(environment, bytes, VARIABLES[i]);
        if (value && *value)
            return true;
    }
    return false;
}

bool counters_wanted_by(struct root *root, pid_t pid)
{
    return is_profiler(root, pid) || holds_event(root, pid);
}
