/* Working out the loads. */
#include "centre/loads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "centre/expiry.h"
#include "centre/figures.h"
#include "centre/machines.h"
#include "centre/replay.h"
#include "centre/tasks.h"
#include "store/description.h"

enum {
    MINUTES = TASK_WINDOW_S / 60,
    /* A node's minute counts once this much of it is known. */
    LEAST_COVERED_S = 15,
    /* Far enough to reach the samples on either side of a window. */
    MARGIN_S = 300,
};

const int64_t load_steps_s[LOAD_STEP_COUNT] = {60, TASK_WINDOW_S, 3600, 86400};

struct known_node {
    struct named named;
    double limits[RESOURCE_COUNT], threads_per_core;
    bool *is_in; /* for each partition of its fleet */
};

/* The nodes of one cluster. Its first partition is "", which has them all. */
struct fleet {
    struct named named;
    struct named *nodes;
    const char **node_names, **partitions;
    size_t node_count, partition_count;
    struct load (*minutes)[MINUTES][RESOURCE_COUNT]; /* for each partition */
};

/* Rows wait here until all is worked out, because SQLite lets only one connection write. */
struct updating {
    struct centre *centre;
    struct named *fleets;
    struct node_row *node_rows;
    struct load_row *rows;
    size_t node_row_count, row_count;
    struct arena arena;

    struct fleet *fleet; /* that is being replayed */
    int64_t start_unix_s;
};

static int node_row_cb(const void *stored, void *context, struct error *error)
{
    const struct node_row *row = stored;
    struct updating *updating = context;
    struct arena *arena = &updating->arena;
    struct node_row *kept = ARRAY_APPEND(updating->node_rows, updating->node_row_count);

    if (kept)
        *kept = (struct node_row){arena_text(arena, row->cluster), arena_text(arena, row->node),
                                  .fields = bytes_copy(arena, row->fields)};
    return !kept || arena->failed ? error_no_memory(error) : 0;
}

static void add_node(struct fleet *fleet, const struct node_row *row, const struct machine *machine,
                     struct arena *arena)
{
    const struct cluster *cluster = &machine->cluster;
    struct known_node *node =
        named_find(&fleet->nodes, row->node, strlen(row->node), sizeof(*node), arena);
    struct node whole = {0};

    if (!node || !(node->is_in = arena_alloc(arena, fleet->partition_count, sizeof(bool))))
        return;
    fleet->node_names[fleet->node_count++] = row->node;
    node_forget_figures(&whole);
    description_read_node(row->fields, &whole);
    machine_describe_node(machine, row->node, &whole);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        node->limits[i] =
            resources[i].full_share > 0 ? metric_full_scale(resources[i].metric, &whole) : NAN;
    node->threads_per_core = fmax(whole.threads_per_core, 1);
    node->is_in[0] = true;
    for (size_t i = 0; i < cluster->partition_count; i++)
        node->is_in[i + 1] = !cluster->partitions[i].is_node_type &&
                             cluster_has_node(cluster, &cluster->partitions[i], row->node);
}

static int fill_fleet(struct updating *updating, struct fleet *fleet, struct error *error)
{
    const struct machine *machine = machines_find(updating->centre, fleet->named.name, error);
    struct arena *arena = &updating->arena;

    if (!machine)
        return -1;
    fleet->partition_count = machine->cluster.partition_count + 1;
    fleet->partitions = arena_alloc(arena, fleet->partition_count, sizeof(*fleet->partitions));
    fleet->minutes = arena_alloc(arena, fleet->partition_count, sizeof(*fleet->minutes));
    fleet->node_names = arena_alloc(arena, updating->node_row_count, sizeof(*fleet->node_names));
    for (size_t i = 0; !arena->failed && i < fleet->partition_count; i++)
        fleet->partitions[i] = i ? arena_text(arena, machine->cluster.partitions[i - 1].name) : "";
    for (size_t i = 0; !arena->failed && i < updating->node_row_count; i++) {
        const struct node_row *row = &updating->node_rows[i];
        /* A monitor that names no cluster may watch the nodes of one that has a name. */
        bool is_named_too =
            !*row->cluster && i + 1 < updating->node_row_count && !strcmp(row[1].node, row->node);
        if (!strcmp(row->cluster, fleet->named.name) && !is_named_too)
            add_node(fleet, row, machine, arena);
    }
    return arena->failed ? error_no_memory(error) : 0;
}

static int find_fleets(struct updating *updating, struct error *error)
{
    const struct db_query query = {&node_table, .order = "node,cluster"};

    if (db_select(updating->centre->db, &query, node_row_cb, updating, error) < 0)
        return -1;
    for (size_t i = 0; i < updating->node_row_count; i++) {
        const char *cluster = updating->node_rows[i].cluster;
        struct fleet *fleet = named_find(&updating->fleets, cluster, strlen(cluster),
                                         sizeof(*fleet), &updating->arena);
        if (!fleet)
            return error_no_memory(error);
        if (!fleet->partitions && fill_fleet(updating, fleet, error) < 0)
            return -1;
    }
    return 0;
}

/* Of one series. */
struct minutes {
    double sums[MINUTES], covered_s[MINUTES];
};

static bool takes_cb(void *context, const struct block_row *block)
{
    const struct updating *updating = context;

    return !*block->cluster || strcmp(block->cluster, updating->fleet->named.name) == 0;
}

static int start_node_cb(void *context, struct node *node, double *zero_unix_s)
{
    (void)node;
    *zero_unix_s = (double)((const struct updating *)context)->start_unix_s;
    return 0;
}

static int start_track_cb(void *context, struct track *track, bool is_foreign)
{
    (void)context, (void)is_foreign;
    if (resource_find(track->series.metric) == RESOURCE_COUNT)
        return 0;
    track->own = calloc(1, sizeof(struct minutes));
    track->is_wanted = track->own;
    return track->own ? 0 : -1;
}

static int add_span_cb(void *context, struct track *track, struct span span)
{
    struct minutes *minutes = track->own;

    (void)context;
    for (size_t i = (size_t)fmin(fmax(span.start_s / 60, 0), MINUTES);
         i < MINUTES && 60 * (double)i < span.end_s; i++) {
        double time_s = fmin(span.end_s, 60 * (double)(i + 1)) - fmax(span.start_s, 60 * (double)i);
        minutes->sums[i] += span.value * time_s;
        minutes->covered_s[i] += time_s;
    }
    return 0;
}

/* The node's own series or else, taken together, those of its devices. */
static void add_minute(struct updating *updating, const struct known_node *node,
                       const struct track *tracks, size_t minute)
{
    struct reading {
        double sum, count, covered_s;
    } readings[RESOURCE_COUNT][2] = {0};
    struct fleet *fleet = updating->fleet;

    for (const struct track *track = tracks; track; track = track->hh.next) {
        const struct minutes *minutes = track->own;
        if (!minutes || minutes->covered_s[minute] < LEAST_COVERED_S)
            continue;
        struct reading *reading =
            &readings[resource_find(track->series.metric)][track->series.device != NULL];
        /* Other monitors give CPU use as a share of the threads, and Sonde of the cores. */
        bool of_threads = !track->origin_unix_us &&
                          metric_catalogue[track->series.metric].scale == SCALE_CORE_PERCENT;
        reading->sum += minutes->sums[minute] / minutes->covered_s[minute] *
                        (of_threads ? node->threads_per_core : 1);
        reading->count++;
        reading->covered_s = fmax(reading->covered_s, minutes->covered_s[minute]);
    }
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        const struct reading *reading = &readings[i][readings[i][0].count == 0];
        if (reading->count == 0)
            continue;
        double value =
            reading->sum / (metric_catalogue[resources[i].metric].averaged ? reading->count : 1);
        struct load load = {
            .sum = value * reading->covered_s, .node_s = reading->covered_s, .max = value};
        if (resources[i].full_share > 0 || resources[i].kind == RESOURCE_FILE_SYSTEM)
            load.hottest = (struct hot_spot){value, node->limits[i],
                                             (double)updating->start_unix_s + 60 * (double)minute,
                                             node->named.name};
        for (size_t j = 0; j < fleet->partition_count; j++)
            if (node->is_in[j])
                load_add(&fleet->minutes[j][minute][i], &load);
    }
}

static int end_node_cb(void *context, struct node *replayed, struct track *tracks)
{
    struct updating *updating = context;
    const struct named *node;

    HASH_FIND_STR(updating->fleet->nodes, replayed->name, node);
    for (size_t minute = 0; node && minute < MINUTES; minute++)
        add_minute(updating, (const struct known_node *)node, tracks, minute);
    for (struct track *track = tracks; track; track = track->hh.next)
        free(track->own);
    return 0;
}

/* The version is how much the row knows. So neither a server that read earlier, nor a late block
 * among expired ones, can replace a fuller row. */
static void keep_row(struct updating *updating, struct load_row row,
                     const struct load loads[RESOURCE_COUNT])
{
    struct buffer figures = {0};

    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        row.version += 2 * llround(loads[i].node_s);
    if (!row.version)
        return;
    figures_put_loads(&figures, loads, row.start_unix_s);
    row.figures = bytes_keep(&updating->arena, &figures);
    struct load_row *kept = ARRAY_APPEND(updating->rows, updating->row_count);
    updating->arena.failed |= !kept;
    if (kept)
        *kept = row;
}

static int replay_window(struct updating *updating, struct fleet *fleet, int64_t start_unix_s,
                         struct error *error)
{
    const struct replay replay = {
        .job = "",
        .nodes = fleet->node_names,
        .node_count = fleet->node_count,
        .from_unix_s = (double)start_unix_s - MARGIN_S,
        .to_unix_s = (double)start_unix_s + TASK_WINDOW_S + MARGIN_S,
        .context = updating,
        .takes = takes_cb,
        .start_node = start_node_cb,
        .start_track = start_track_cb,
        .add_span = add_span_cb,
        .end_node = end_node_cb,
    };

    updating->fleet = fleet;
    updating->start_unix_s = start_unix_s;
    memset(fleet->minutes, 0, fleet->partition_count * sizeof(*fleet->minutes));
    if (replay_blocks(updating->centre, &replay, error) < 0)
        return -1;
    for (size_t i = 0; i < fleet->partition_count; i++)
        for (int64_t minute = 0; minute < MINUTES; minute++)
            keep_row(updating,
                     (struct load_row){60, start_unix_s + 60 * minute, fleet->named.name,
                                       .partition = fleet->partitions[i]},
                     fleet->minutes[i][minute]);
    return 0;
}

static int put_rows(struct updating *updating, struct error *error)
{
    int status = updating->arena.failed ? error_no_memory(error) : 0;

    for (size_t i = 0; status == 0 && i < updating->row_count; i++)
        status = db_put(updating->centre->db, &load_table, &updating->rows[i], error);
    updating->row_count = 0;
    return status < 0 ? -1 : db_barrier(updating->centre->db, error);
}

struct coarse {
    struct named named;
    struct load loads[RESOURCE_COUNT];
};

struct coarsening {
    struct named *partitions;
    struct arena *arena;
};

static int finer_cb(const void *stored, void *context, struct error *error)
{
    struct coarsening *coarsening = context;
    struct load_row row = *(const struct load_row *)stored;
    struct coarse *coarse = named_find_in_cluster(
        &coarsening->partitions, row.cluster, row.partition, sizeof(*coarse), coarsening->arena);
    struct load loads[RESOURCE_COUNT];

    row.figures = bytes_copy(coarsening->arena, row.figures); /* for the names of nodes */
    if (!coarse || coarsening->arena->failed)
        return error_no_memory(error);
    figures_read_loads(&row, loads);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        load_add(&coarse->loads[i], &loads[i]);
    return 0;
}

/* Makes one step's rows from all those of the next finer step. */
static int coarsen(struct updating *updating, size_t level, int64_t start_unix_s,
                   struct error *error)
{
    const struct db_query query = {
        &load_table, .order = "start_unix_s",
        .where = {{"step_s", DB_EQUALS, .integer = load_steps_s[level - 1]},
                  {"start_unix_s", DB_AT_LEAST, .integer = start_unix_s},
                  {"start_unix_s", DB_BELOW, .integer = start_unix_s + load_steps_s[level]}}};
    struct coarsening coarsening = {.arena = &updating->arena};

    if (db_select(updating->centre->db, &query, finer_cb, &coarsening, error) < 0)
        return -1;
    for (const struct named *cluster = coarsening.partitions; cluster; cluster = cluster->hh.next)
        for (const struct named *part = cluster->members; part; part = part->hh.next)
            keep_row(updating,
                     (struct load_row){load_steps_s[level], start_unix_s, cluster->name,
                                       .partition = part->name},
                     ((const struct coarse *)part)->loads);
    return 0;
}

static int update(struct updating *updating, const int64_t *starts_unix_s, size_t count,
                  struct error *error)
{
    int status = find_fleets(updating, error);

    for (struct named *fleet = updating->fleets; fleet; fleet = fleet->hh.next)
        for (size_t i = 0; status == 0 && i < count; i++)
            status = replay_window(updating, (struct fleet *)fleet, starts_unix_s[i], error);
    for (size_t level = 1; status == 0 && level < LOAD_STEP_COUNT; level++) {
        int64_t step_s = load_steps_s[level];
        status = put_rows(updating, error);
        for (size_t i = 0; status == 0 && i < count; i++)
            if (!i || starts_unix_s[i] / step_s != starts_unix_s[i - 1] / step_s)
                status = coarsen(updating, level, starts_unix_s[i] / step_s * step_s, error);
    }
    return status < 0 ? -1 : put_rows(updating, error);
}

int loads_update(struct centre *centre, const int64_t *starts_unix_s, size_t count,
                 struct error *error)
{
    struct updating updating = {.centre = centre};
    int status = update(&updating, starts_unix_s, count, error);

    free(updating.node_rows);
    free(updating.rows);
    arena_release(&updating.arena);
    return status;
}

static int window_cb(const void *row, void *centre, struct error *error)
{
    int64_t start_unix_us = ((const struct load_row *)row)->start_unix_s * 1000000;

    return tasks_mark_windows(centre, TASK_LOADS, start_unix_us, start_unix_us, error);
}

int loads_mark_all(struct centre *centre, struct error *error)
{
    double expired_before_s;

    if (expiry_read(centre, &expired_before_s, error) < 0)
        return -1;
    const struct db_query query = {
        &load_table, .columns = "start_unix_s",
        .where = {{"step_s", DB_EQUALS, .integer = TASK_WINDOW_S},
                  {"start_unix_s", DB_AT_LEAST, .integer = llround(fmax(expired_before_s, 0))},
                  {"partition", DB_EQUALS, .text = ""}}};
    return db_select(centre->db, &query, window_cb, centre, error);
}
