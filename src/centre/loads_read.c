/* Reading the loads. */
#include <math.h>

#include "centre/figures.h"
#include "centre/loads.h"

/* It leaves the first two conditions to the caller. */
static struct db_query query_of(const char *cluster, const char *partition, int64_t step_s)
{
    return (struct db_query){&load_table, .order = "start_unix_s",
                             .where = {{"start_unix_s", DB_AT_LEAST, .integer = 0},
                                       {"start_unix_s", DB_BELOW, .integer = INT64_MAX},
                                       {"step_s", DB_EQUALS, .integer = step_s},
                                       {"partition", DB_EQUALS, .text = partition ? partition : ""},
                                       {cluster ? "cluster" : NULL, DB_EQUALS, .text = cluster}}};
}

static int start_cb(const void *row, void *start_unix_s, struct error *error)
{
    (void)error;
    *(double *)start_unix_s = (double)((const struct load_row *)row)->start_unix_s;
    return 0;
}

/* Asks for a day first, so that a partition with no loads costs no search of all minutes. */
static int find_edge(struct centre *centre, const char *cluster, const char *partition, bool last,
                     double *unix_s, struct error *error)
{
    struct db_query query = query_of(cluster, partition, 86400);

    *unix_s = NAN;
    query.columns = "start_unix_s";
    query.limit = 1;
    query.descending = last;
    if (db_select(centre->db, &query, start_cb, unix_s, error) < 0)
        return -1;
    if (isnan(*unix_s))
        return 0;
    query.where[0].integer = (int64_t)*unix_s;
    query.where[1].integer = (int64_t)*unix_s + 86400;
    query.where[2].integer = 60;
    return db_select(centre->db, &query, start_cb, unix_s, error);
}

int loads_find_extent(struct centre *centre, const char *cluster, const char *partition,
                      double *from_unix_s, double *to_unix_s, struct error *error)
{
    double first_s, last_s;

    if (find_edge(centre, cluster, partition, false, &first_s, error) < 0 ||
        find_edge(centre, cluster, partition, true, &last_s, error) < 0)
        return -1;
    *from_unix_s = fmin(*from_unix_s, first_s);
    *to_unix_s = fmax(*to_unix_s, last_s + 60);
    return 0;
}

struct filling {
    struct history *history;
    struct arena *arena;
};

static int load_cb(const void *stored, void *context, struct error *error)
{
    const struct load_row *row = stored;
    const struct filling *filling = context;
    struct load loads[RESOURCE_COUNT];

    figures_read_loads(row, loads);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        if (loads[i].node_s > 0)
            history_add_load(filling->history, i, row->cluster, (double)row->start_unix_s,
                             (double)row->step_s, &loads[i], filling->arena);
    return filling->arena->failed ? error_no_memory(error) : 0;
}

int loads_read(struct centre *centre, const char *cluster, const char *partition,
               struct history *history, struct arena *arena, struct error *error)
{
    size_t level = LOAD_STEP_COUNT - 1;

    if (!history->step_count)
        return 0;
    while ((double)load_steps_s[level] > history->step_s)
        level--;
    struct db_query query = query_of(cluster, partition, load_steps_s[level]);
    query.where[0].integer = llround(history->first_unix_s);
    query.where[1].integer = llround(ceil(history->to_unix_s));
    return db_select(centre->db, &query, load_cb, &(struct filling){history, arena}, error);
}
