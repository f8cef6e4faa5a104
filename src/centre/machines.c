#include "centre/machines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/hostlist.h"
#include "formats/cluster.h"
#include "store/description.h"

/* Kinds of entries, each named by its cluster. These names are in stores. */
static const char *const kinds[CLUSTER_ORIGIN_COUNT] = {[CLUSTER_EDITED] = "cluster edited",
                                                        [CLUSTER_SCONTROL] = "cluster scontrol",
                                                        [CLUSTER_COCKPIT] = "cluster cockpit"};

static const int64_t LONGEST_KEPT_NS = 60 * INT64_C(1000000000);

struct reading {
    const char *name;
    const char *texts[CLUSTER_ORIGIN_COUNT][2]; /* the cluster's own, and the nameless one */
    struct cluster_node *nodes;
    size_t node_count;
    struct arena arena;
};

static int entry_cb(const void *stored, void *context, struct error *error)
{
    const struct entry_row *row = stored;
    struct reading *reading = context;

    for (size_t i = 0; i < CLUSTER_ORIGIN_COUNT; i++)
        if (row->data.length && !strcmp(row->kind, kinds[i]) &&
            (!*row->name || !strcmp(row->name, reading->name)))
            reading->texts[i][!*row->name] = arena_printf(
                &reading->arena, "%.*s", (int)row->data.length, (const char *)row->data.data);
    return reading->arena.failed ? error_no_memory(error) : 0;
}

static int node_cb(const void *stored, void *context, struct error *error)
{
    const struct node_row *row = stored;
    struct reading *reading = context;
    struct node whole = {0};

    node_forget_figures(&whole);
    description_read_node(row->fields, &whole);
    /* What a description cannot hold would spoil it for every job of the cluster. */
    for (size_t i = 0; i < node_figure_count; i++) {
        double *figure = node_figure(&whole, &node_figures[i]);
        *figure = *figure >= 0 && *figure < 1e30 ? round(*figure) : NAN;
    }
    if (!(whole.cores > 0) || hostlist_count(row->node) != 1)
        return 0;
    struct cluster_node *node = ARRAY_APPEND(reading->nodes, reading->node_count);
    if (node)
        *node = (struct cluster_node){arena_text(&reading->arena, row->node), NULL,
                                      hardware_of_node(&whole)};
    return !node || reading->arena.failed ? error_no_memory(error) : 0;
}

static int read_description(struct centre *centre, struct machine *machine, struct error *error)
{
    const struct db_query entries = {&entry_table, .where = {{"kind", DB_ANY_OF, .texts = kinds,
                                                              .text_count = ARRAY_LENGTH(kinds)}}};
    const struct db_query nodes = {&node_table, .columns = "node,fields", .order = "node",
                                   .where = {{"cluster", DB_EQUALS, .text = machine->name}}};
    struct cluster *cluster = &machine->cluster;
    struct reading reading = {.name = machine->name};
    bool failed = db_select(centre->db, &entries, entry_cb, &reading, error) < 0 ||
                  db_select(centre->db, &nodes, node_cb, &reading, error) < 0;

    cluster->name = *machine->name ? machine->name : NULL;
    for (size_t i = 0; !failed && i < 2 * CLUSTER_ORIGIN_COUNT; i++) {
        const char *text = reading.texts[i / 2][i % 2];
        if (text && (failed = cluster_read_text(text, cluster, error) < 0))
            error_format_prefix(error, "the stored description of the cluster");
    }
    if (!failed && reading.node_count)
        failed = cluster_learn(cluster, reading.nodes, reading.node_count, error) < 0;
    if (!failed && cluster->partition_count)
        cluster_write(cluster, &machine->yaml);
    free(reading.nodes);
    arena_release(&reading.arena);
    return failed ? -1 : machine->yaml.failed ? error_no_memory(error) : 0;
}

static struct machine *add_machine(struct centre *centre, const char *name)
{
    struct machine *machine = calloc(1, sizeof(*machine));

    if (machine && (machine->name = strdup(name)))
        HASH_ADD_KEYPTR(hh, centre->machines, machine->name, strlen(name), machine);
    if (!machine || HASH_ADDED(machine))
        return machine;
    free(machine->name);
    free(machine);
    return NULL;
}

const struct machine *machines_find(struct centre *centre, const char *name, struct error *error)
{
    int64_t start_ns = clock_monotonic_ns();
    struct machine *machine;

    name = name ? name : "";
    HASH_FIND_STR(centre->machines, name, machine);
    if (!machine && !(machine = add_machine(centre, name))) {
        (void)error_no_memory(error);
        return NULL;
    }
    if (start_ns < machine->stale_ns)
        return machine;
    cluster_release(&machine->cluster);
    buffer_release(&machine->yaml);
    if (read_description(centre, machine, error) < 0)
        return NULL;
    /* Others may change it, so it is read again as often as a fiftieth of the time allows. */
    machine->stale_ns = start_ns + MIN(50 * (clock_monotonic_ns() - start_ns), LONGEST_KEPT_NS);
    return machine;
}

void machines_forget(struct centre *centre)
{
    struct machine *machine = centre->machines;

    HASH_CLEAR(hh, centre->machines);
    while (machine) {
        struct machine *next = machine->hh.next;
        cluster_release(&machine->cluster);
        buffer_release(&machine->yaml);
        free(machine->name);
        free(machine);
        machine = next;
    }
}

void machine_describe_node(const struct machine *machine, const char *name, struct node *node)
{
    const struct cluster *cluster = &machine->cluster;

    for (size_t i = 0; i < cluster->partition_count; i++) {
        const struct partition *partition = &cluster->partitions[i];
        if (!cluster_has_node(cluster, partition, name))
            continue;
        node->cores = isnan(node->cores) ? partition->node.cores : node->cores;
        /* Nodes that differ have no number of cores, and the least of their memories. */
        if (isnan(node->memory_total_bytes) && !isnan(partition->node.cores))
            node->memory_total_bytes = partition->node.memory_bytes;
        hardware_describe_node(&partition->node, node);
    }
}

static int replace(struct centre *centre, const char *kind, const char *name, struct bytes yaml,
                   struct error *error)
{
    const struct db_query jobs = {&job_table, .columns = "id",
                                  .where = {{*name ? "cluster" : NULL, DB_EQUALS, .text = name}}};
    const struct db_query loads = {&load_table, .columns = "step_s"};
    int is_in_use = db_any(centre->db, &jobs, error) ?: db_any(centre->db, &loads, error);

    machines_forget(centre);
    return is_in_use < 0 || centre_put_entry(centre, kind, name, yaml, error) < 0 ? -1 : is_in_use;
}

int machines_put(struct centre *centre, const struct cluster *description, const char *name,
                 struct error *error)
{
    const char *kind = kinds[description->origin];
    struct buffer before = {0}, after = {0};
    struct cluster joined = {0};

    name = description->name ? description->name : name ? name : "";
    bool failed = centre_read_entry(centre, kind, name, &before, error) < 0 ||
                  cluster_merge(&joined, description, error) < 0 ||
                  (before.length && description->origin != CLUSTER_EDITED &&
                   cluster_read_text(before.data, &joined, error) < 0);
    if (!failed && joined.partition_count)
        cluster_write(&joined, &after);
    int status = failed ? -1
                 : !after.failed && !strcmp(buffer_text(&before), buffer_text(&after))
                     ? 0
                     : replace(centre, kind, name, bytes_of(&after), error);
    cluster_release(&joined);
    buffer_release(&before);
    buffer_release(&after);
    return status;
}

static int add_name(struct buffer *names, const char *name, struct error *error)
{
    for (size_t at = 0; at < names->length; at += strlen(names->data + at) + 1)
        if (strcmp(names->data + at, name) == 0)
            return 0;
    buffer_append(names, name, strlen(name) + 1);
    return names->failed ? error_no_memory(error) : 0;
}

static int entry_name_cb(const void *stored, void *names, struct error *error)
{
    const struct entry_row *row = stored;

    return row->data.length ? add_name(names, row->name, error) : 0;
}

static int node_cluster_cb(const void *row, void *names, struct error *error)
{
    return add_name(names, ((const struct node_row *)row)->cluster, error);
}

int machines_list(struct centre *centre, struct buffer *names, struct error *error)
{
    const struct db_query entries = {
        &entry_table, .order = "kind,name",
        .where = {{"kind", DB_ANY_OF, .texts = kinds, .text_count = ARRAY_LENGTH(kinds)}}};
    const struct db_query nodes = {&node_table, .columns = "cluster", .order = "cluster"};

    return db_select(centre->db, &entries, entry_name_cb, names, error) < 0
               ? -1
               : db_select(centre->db, &nodes, node_cluster_cb, names, error);
}
