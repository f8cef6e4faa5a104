#include "store/roll.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"

struct roll_entry {
    const char *name; /* NULL if it came earlier in the list too */
    double cpus;
    bool present;
    UT_hash_handle hh;
};

/* Reads "4(x2),2". */
static void read_cpus(struct roll *roll, const char *text)
{
    for (size_t next = 0; text && next < roll->count;) {
        char *end;
        long cpus = strtol(text, &end, 10), repeats = 1;
        if (strncmp(end, "(x", 2) == 0)
            repeats = strtol(end + 2, &end, 10);
        for (; cpus > 0 && repeats > 0 && next < roll->count; repeats--)
            roll->entries[next++].cpus = (double)cpus;
        text = (text = strchr(end, ',')) ? text + 1 : NULL;
    }
}

/* A scheduler and a node itself may differ on whether its name has a domain. */
static struct roll_entry *find(const struct roll *roll, const char *name)
{
    struct roll_entry *entry;

    HASH_FIND(hh, roll->by_name, name, hostlist_short_length(name), entry);
    return entry;
}

int roll_open(struct roll *roll, struct allocation_note note, struct job *job, struct error *error)
{
    long count = note.nodes ? hostlist_expand(&roll->names, note.nodes) : 0;

    roll->note = note;
    if (roll->names.failed)
        return error_no_memory(error);
    if (count < 0)
        job_warn(job,
                 "The scheduler's list of nodes could not be read, so unused ones are not shown.");
    if (count <= 0)
        return 0;
    if (!(roll->entries = calloc((size_t)count, sizeof(*roll->entries))))
        return error_no_memory(error);
    for (const char *name = roll->names.data; roll->count < (size_t)count;
         name += strlen(name) + 1) {
        struct roll_entry *entry = &roll->entries[roll->count++];
        entry->cpus = NAN;
        if (find(roll, name))
            continue;
        entry->name = name;
        HASH_ADD_KEYPTR(hh, roll->by_name, name, hostlist_short_length(name), entry);
        if (!HASH_ADDED(entry))
            return error_no_memory(error);
    }
    read_cpus(roll, note.cpus);
    return 0;
}

void roll_release(struct roll *roll)
{
    HASH_CLEAR(hh, roll->by_name);
    free(roll->entries);
    buffer_release(&roll->names);
}

static double granted_memory_bytes(const struct roll *roll, const struct roll_entry *entry)
{
    return isnan(roll->note.node_memory_bytes) ? roll->note.cpu_memory_bytes * entry->cpus
                                               : roll->note.node_memory_bytes;
}

void roll_attend(struct roll *roll, struct node *node, bool leads)
{
    struct roll_entry *entry = find(roll, node->name);

    roll->has_stranger |= !entry;
    if (!entry)
        return;
    entry->present = true;
    /* Only the batch script's recorder sees all CPUs that its node was granted. */
    if (!roll->example) {
        roll->example = node;
        roll->cores_per_cpu =
            leads ? fmin(node->cores / entry->cpus, 1) : 1 / fmax(node->threads_per_core, 1);
    }
    if (!leads && !isnan(entry->cpus)) {
        node->cores = fmax(node->cores, entry->cpus * roll->cores_per_cpu);
        node->memory_limit_bytes =
            fmax(node->memory_limit_bytes, granted_memory_bytes(roll, entry));
    }
}

int roll_add_absent(const struct roll *roll, struct job *job, enum node_status status)
{
    size_t granted = HASH_COUNT(roll->by_name);

    /* The list may hold addresses or aliases, and then an entry with no part proves nothing. */
    if (roll->has_stranger && granted > job->node_count)
        job_warn(job, "Only %zu of the %zu allocated nodes have measurements.", job->node_count,
                 granted);
    for (size_t i = 0; roll->example && !roll->has_stranger && i < roll->count; i++) {
        const struct roll_entry *entry = &roll->entries[i];
        if (!entry->name || entry->present)
            continue;
        struct node *node = job_node(job, entry->name);
        if (!node)
            return -1;
        node->status = status;
        node->cores = isnan(entry->cpus) ? roll->example->cores : entry->cpus * roll->cores_per_cpu;
        node->memory_limit_bytes = granted_memory_bytes(roll, entry);
        node->gpus = roll->note.node_gpus;
    }
    return 0;
}
