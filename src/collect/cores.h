/* The processors that the job may use. */
#pragma once

#include <sys/types.h>

#include "collect/root.h"

enum {
    MAX_CPUS = 8192 /* the most that Linux can be built for */
};

struct cpu_list {
    uint64_t bits[MAX_CPUS / 64];
};

struct cores {
    struct cpu_list allowed;
    /* All NaN if the affinity is not known. */
    double cpus, physical, sockets;
    double usable; /* the physical ones, or the quota if that is less */
};

/* `quota_cores` is NaN where there is none. */
void cores_find(struct cores *cores, struct root *root, pid_t pid, double quota_cores);
/* All of the node's. */
void cores_find_online(struct cores *cores, struct root *root);

/* Adds the CPUs of a text such as "0-3,8". False if it names none. */
bool cpu_list_add(struct cpu_list *list, const char *cursor);
bool cpu_list_has(const struct cpu_list *list, int64_t cpu);
/* The physical cores that the CPUs lie in, or their own number if the machine does not say. */
double cpu_list_cores(struct root *root, const struct cpu_list *list);
/* Appends a text such as "0-3,8". */
void cpu_list_format(struct buffer *out, const struct cpu_list *list);
