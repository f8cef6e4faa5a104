#include "collect/perf/pmu.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/scan.h"

/* Spreads a value, lowest bit first, over the ranges of a format such as "config:0-7,32-35". */
static bool place(const char *format, uint64_t value, struct pmu_event *event)
{
    const char *cursor = scan_after(format, "config");
    int word = 0;

    if (cursor && (*cursor == '1' || *cursor == '2'))
        word = *cursor++ - '0';
    if (!cursor || *cursor != ':')
        return false;
    do {
        cursor++;
        int64_t first = scan_number(&cursor);
        int64_t last = *cursor == '-' ? (cursor++, scan_number(&cursor)) : first;
        if (first < 0 || last > 63)
            return false;
        for (int64_t bit = first; bit <= last; bit++, value >>= 1)
            event->config[word] |= (value & 1) << bit;
    } while (*cursor == ',');
    return value == 0;
}

bool pmu_encode(struct root *root, const char *unit, const char *spec, struct pmu_event *event)
{
    int64_t type = scan_field(root_read(root, NULL, PMU_FOLDER "/%s/type", unit), 0);
    char terms[256], *rest = NULL;

    if (type >= 0 && !strchr(spec, '='))
        spec = root_read(root, NULL, PMU_FOLDER "/%s/events/%s", unit, spec);
    if (type < 0 || !spec || !scan_word(&spec, "", terms, sizeof(terms)))
        return false;

    *event = (struct pmu_event){.type = (uint32_t)type};
    for (char *term = strtok_r(terms, ",", &rest); term; term = strtok_r(NULL, ",", &rest)) {
        char *number = strchr(term, '='), *end = NULL;
        uint64_t value = 1;

        if (number) {
            *number++ = '\0';
            value = strtoull(number, &end, 0);
        }
        if ((number && (end == number || *end)) ||
            !place(root_read(root, NULL, PMU_FOLDER "/%s/format/%s", unit, term), value, event))
            return false;
    }
    return true;
}

static int open_event(const struct pmu_event *event, struct pmu_target target, int leader)
{
    bool waits = target.kind == PMU_PROGRAMS && leader < 0;
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = event->type,
        .config = event->config[0],
        .config1 = event->config[1],
        .config2 = event->config[2],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = target.kind == PMU_PROCESS || target.kind == PMU_PROGRAMS,
        .disabled = waits,
        .enable_on_exec = waits,
        /* This is what any user may count. Units outside the cores refuse the flag. */
        .exclude_kernel = target.kind != PMU_SOCKET,
    };

    return (int)syscall(SYS_perf_event_open, &attributes, target.id, target.cpu, leader,
                        PERF_FLAG_FD_CLOEXEC |
                            (target.kind == PMU_CGROUP ? PERF_FLAG_PID_CGROUP : 0));
}

int pmu_group_open(struct pmu_group *group, struct root *root, const struct pmu_event *events,
                   size_t count, struct pmu_target target)
{
    *group = (struct pmu_group){0};
    if (root->events_left < (int)count) {
        errno = EMFILE;
        return -1;
    }
    for (size_t i = 0; i < count; i++) {
        int descriptor = open_event(&events[i], target, i ? group->descriptors[0] : -1);

        if (descriptor < 0) {
            int cause = errno;
            pmu_group_close(group, root);
            errno = cause;
            return -1;
        }
        group->descriptors[group->count++] = descriptor;
        root->events_left--;
    }
    return 0;
}

void pmu_group_close(struct pmu_group *group, struct root *root)
{
    for (; group->count > 0; root->events_left++)
        close(group->descriptors[--group->count]);
}

bool pmu_group_advance(struct pmu_group *group, const struct pmu_reading *now, double *gains)
{
    const struct pmu_reading *last = &group->last;
    double enabled_ns = (double)(int64_t)(now->enabled_ns - last->enabled_ns);
    double running_ns = (double)(int64_t)(now->running_ns - last->running_ns);

    if (enabled_ns < 0 || (running_ns <= 0 && enabled_ns > 0))
        return false;
    /* The sum over a process's threads can dip while one of them ends. */
    for (size_t i = 0; i < group->count; i++)
        if (now->values[i] < last->values[i])
            return false;
    for (size_t i = 0; i < group->count; i++)
        gains[i] = (double)(now->values[i] - last->values[i]) *
                   (enabled_ns > running_ns && running_ns > 0 ? enabled_ns / running_ns : 1);
    group->last = *now;
    return true;
}

bool pmu_group_read(struct pmu_group *group, double *gains)
{
    struct pmu_reading now = {0};

    return read(group->descriptors[0], &now, sizeof(now)) > 0 && now.count == group->count &&
           pmu_group_advance(group, &now, gains);
}
