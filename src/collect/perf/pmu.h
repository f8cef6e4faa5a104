/* The kernel's performance monitoring units: their events as sysfs describes them, and counting. */
#pragma once

#include <sys/types.h>

#include "collect/root.h"

#define PMU_FOLDER "sys/bus/event_source/devices"

struct pmu_event {
    uint32_t type;
    uint64_t config[3];
};

/* `spec` is a name in the unit's events folder, or terms such as "event=0xc7,umask=0x03". False if
 * the unit lacks the name or a term, or a value does not fit. */
bool pmu_encode(struct root *root, const char *unit, const char *spec, struct pmu_event *event);

struct pmu_target {
    enum {
        PMU_PROCESS,  /* with all that it creates, in user mode */
        PMU_PROGRAMS, /* the same, but each only once it has called exec */
        PMU_CGROUP,   /* on one CPU, in user mode */
        PMU_SOCKET,   /* all that a unit outside the cores sees */
    } kind;
    int id;  /* a pid, a cgroup's descriptor, or -1 */
    int cpu; /* or -1 */
};

enum {
    MAX_GROUP_EVENTS = 3 /* with two threads on a core, older processors have only four counters */
};

/* Events that are on the hardware together, and read in one call. */
struct pmu_group {
    int descriptors[MAX_GROUP_EVENTS];
    size_t count;
    struct pmu_reading {
        uint64_t count, enabled_ns, running_ns, values[MAX_GROUP_EVENTS];
    } last;
};

/* -1 with errno set. Descriptors come out of the root's budget. */
int pmu_group_open(struct pmu_group *group, struct root *root, const struct pmu_event *events,
                   size_t count, struct pmu_target target);
void pmu_group_close(struct pmu_group *group, struct root *root);

/* Sets what each event has gained since the last success. False if that is not known. */
bool pmu_group_read(struct pmu_group *group, double *gains);
/* The arithmetic of the above. Where groups take turns on the hardware, a gain is scaled from the
 * time that this one was on it. One that had no turn has its time made up for at the next. */
bool pmu_group_advance(struct pmu_group *group, const struct pmu_reading *now, double *gains);
