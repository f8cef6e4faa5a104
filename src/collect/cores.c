#include "collect/cores.h"

#include <math.h>

#include "collect/scan.h"

bool cpu_list_has(const struct cpu_list *list, int64_t cpu)
{
    return cpu >= 0 && cpu < MAX_CPUS && (list->bits[cpu / 64] >> (cpu % 64) & 1);
}

bool cpu_list_add(struct cpu_list *list, const char *cursor)
{
    bool any = false;

    for (int64_t first; (first = scan_number(&cursor)) >= 0; cursor++) {
        int64_t last = *cursor == '-' ? (cursor++, scan_number(&cursor)) : first;
        for (int64_t cpu = first; cpu <= last && cpu < MAX_CPUS; cpu++) {
            list->bits[cpu / 64] |= UINT64_C(1) << (cpu % 64);
            any = true;
        }
        if (*cursor != ',')
            break;
    }
    return any;
}

/* The number of cores or sockets that the CPUs lie in, by the file that lists a CPU's siblings
 * there. NaN if the machine does not say. */
static double count_groups(struct root *root, const struct cpu_list *cpus, const char *file)
{
    struct cpu_list covered = {0};
    double groups = 0;

    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (!cpu_list_has(cpus, cpu) || cpu_list_has(&covered, cpu))
            continue;
        if (!cpu_list_add(
                &covered,
                root_read(root, NULL, "sys/devices/system/cpu/cpu%d/topology/%s", cpu, file)))
            return NAN;
        groups++;
    }
    return groups;
}

double cpu_list_cores(struct root *root, const struct cpu_list *list)
{
    int cpus = 0;

    for (int word = 0; word < MAX_CPUS / 64; word++)
        cpus += __builtin_popcountll(list->bits[word]);
    return fmin(count_groups(root, list, "thread_siblings_list"), cpus);
}

void cpu_list_format(struct buffer *out, const struct cpu_list *list)
{
    const char *separator = "";

    for (int first = 0, last; first < MAX_CPUS; first = last + 1) {
        last = first;
        if (!cpu_list_has(list, first))
            continue;
        while (cpu_list_has(list, last + 1))
            last++;
        buffer_printf(out, last > first ? "%s%d-%d" : "%s%d", separator, first, last);
        separator = ",";
    }
}

static void count_allowed(struct cores *cores, struct root *root, double quota_cores)
{
    int cpus = 0;

    for (int word = 0; word < MAX_CPUS / 64; word++)
        cpus += __builtin_popcountll(cores->allowed.bits[word]);
    cores->cpus = cores->physical = cores->sockets = cores->usable = NAN;
    if (cpus == 0)
        return;
    cores->cpus = cpus;
    cores->physical = cpu_list_cores(root, &cores->allowed);
    cores->sockets = count_groups(root, &cores->allowed, "core_siblings_list");
    cores->usable = fmin(cores->physical, quota_cores);
}

static bool add_online(struct cpu_list *list, struct root *root)
{
    return cpu_list_add(list, root_read(root, NULL, "sys/devices/system/cpu/online"));
}

void cores_find(struct cores *cores, struct root *root, pid_t pid, double quota_cores)
{
    struct cpu_list online = {0};

    *cores = (struct cores){0};
    cpu_list_add(&cores->allowed,
                 scan_after(root_read(root, NULL, "proc/%d/status", pid), "Cpus_allowed_list:"));
    /* The affinity can name CPUs that are yet to be plugged in. */
    if (add_online(&online, root))
        for (int word = 0; word < MAX_CPUS / 64; word++)
            cores->allowed.bits[word] &= online.bits[word];
    count_allowed(cores, root, quota_cores);
}

void cores_find_online(struct cores *cores, struct root *root)
{
    *cores = (struct cores){0};
    add_online(&cores->allowed, root);
    count_allowed(cores, root, NAN);
}
