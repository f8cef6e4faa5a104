#include "collect/machine.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "collect/bank.h"
#include "collect/sources/gpu.h"

extern const struct source node_memory_source, paging_source, disks_source, network_source,
    pressure_source, rapl_source, memory_traffic_source, infiniband_source, lustre_source,
    nfs_source;

/* Those with helpers come last, so that these have the others' time to answer in. */
static const struct source *const sources[] = {
    &node_memory_source,
    &paging_source,
    &disks_source,
    &network_source,
    &pressure_source,
    &rapl_source,
    &memory_traffic_source,
    &infiniband_source,
    &lustre_source,
    &nfs_source,
    &gpu_source,
};

static const double DEFAULT_BUDGET_CORES = 1e-4;

struct machine {
    struct survey survey;
    struct bank bank;
    int64_t last_ns;
};

struct machine *machine_create(const struct machine_options *options, struct error *error)
{
    struct machine *machine = calloc(1, sizeof(*machine));

    if (!machine) {
        error_format(error, "out of memory");
        return NULL;
    }
    struct survey *survey = &machine->survey;
    survey->hardware = &survey->root;
    survey->budget_cores =
        options->source_budget_cores > 0 ? options->source_budget_cores : DEFAULT_BUDGET_CORES;
    if (root_open(&survey->root, options->root, error) < 0)
        goto failed;
    cores_find_online(&survey->cores, &survey->root);
    if (bank_start(&machine->bank, survey, sources, ARRAY_LENGTH(sources), options->skip, error) <
            0 ||
        bank_open(&machine->bank, error) < 0)
        goto failed;
    machine->last_ns = clock_monotonic_ns();
    return machine;

failed:
    machine_destroy(machine);
    return NULL;
}

void machine_destroy(struct machine *machine)
{
    if (!machine)
        return;
    bank_release(&machine->bank);
    root_close(&machine->survey.root);
    free(machine);
}

const struct channel *machine_channels(const struct machine *machine, size_t *count)
{
    *count = machine->bank.channel_count;
    return machine->bank.channels;
}

void machine_read(struct machine *machine, double *values)
{
    int64_t now_ns = clock_monotonic_ns();

    machine->survey.interval_s = (double)(now_ns - machine->last_ns) / 1e9;
    machine->last_ns = now_ns;
    bank_ask(&machine->bank, now_ns);
    bank_read(&machine->bank, values);
}

int machine_describe(const struct machine *machine, struct job *job, struct node *node)
{
    const struct cores *cores = &machine->survey.cores;

    node->cores = cores->physical;
    node->threads_per_core = cores->cpus / cores->physical;
    node->sockets = cores->sockets;
    return bank_describe(&machine->bank, job, node);
}

const char *machine_news(struct machine *machine)
{
    return bank_news(&machine->bank);
}

bool machine_is_outdated(struct machine *machine)
{
    return bank_is_outdated(&machine->bank);
}

struct machine_memory machine_memory(const struct machine *machine)
{
    const struct survey *survey = &machine->survey;

    return (struct machine_memory){.total_bytes = survey->node_total_bytes,
                                   .available_bytes = survey->node_available_bytes,
                                   .anonymous_bytes = survey->node_anonymous_bytes,
                                   .shared_bytes = survey->node_shared_bytes};
}

struct helper_cost machine_helper_cost(const struct machine *machine)
{
    return machine->survey.helpers;
}

bool machine_knows_gpus(const struct machine *machine)
{
    const struct gpus *gpus = bank_state(&machine->bank, &gpu_source);

    return gpus && gpus_seen(gpus);
}

uint64_t machine_gpus_given(const struct machine *machine, const char *environment, size_t bytes)
{
    const struct gpus *gpus = bank_state(&machine->bank, &gpu_source);

    return gpus ? gpus_given(gpus, environment, bytes) : 0;
}

uint64_t machine_gpus_used(const struct machine *machine,
                           bool (*is_member)(void *context, pid_t pid), void *context)
{
    const struct gpus *gpus = bank_state(&machine->bank, &gpu_source);

    return gpus ? gpus_used(gpus, is_member, context) : 0;
}
