/* `sonde system`: one pass over the loads, and one over the jobs. */
#include "centre/system.h"

#include <math.h>
#include <stdlib.h>

#include "centre/figures.h"
#include "centre/loads.h"
#include "centre/question.h"
#include "centre/settle.h"

enum {
    USUAL_LIST_LENGTH = 10,
    MOST_LIST_LENGTH = 1000,
    /* A start this close to the end of the stretch spares the search for the last end. */
    BUSY_GAP_S = 600,
};

static const char columns[] =
    "start_unix_ms,cluster,id,name,partition,user,account,node_list,has_start,end_unix_s,"
    "duration_s,nodes,cores,gpus,core_s,wasted_core_s,wasted_gpu_s,fit,figures";

const char *system_source_name(enum history_source source)
{
    return source == HISTORY_OF_NODES ? "nodes" : "jobs";
}

const char *system_allocation_name(enum allocation what)
{
    return what == ALLOCATED_CORES ? "cores" : what == ALLOCATED_GPUS ? "gpus" : "jobs";
}

const char *system_waste_name(enum waste_key key)
{
    return key == WASTE_BY_FINDING ? "findings" : key == WASTE_BY_USER ? "users" : "accounts";
}

bool system_has_total(size_t resource)
{
    return resources[resource].kind == RESOURCE_FILE_SYSTEM ||
           resources[resource].metric == METRIC_POWER || resources[resource].metric == METRIC_FLOPS;
}

static double time_of(const struct filter *filter, enum parameter parameter)
{
    return filter->texts[parameter] ? filter->numbers[parameter] : NAN;
}

/* The nodes' loads are everybody's work. */
static bool shows_nodes(const struct filter *filter)
{
    return !filter->owner && !filter->texts[PARAMETER_USER] && !filter->texts[PARAMETER_ACCOUNT] &&
           (!filter->texts[PARAMETER_PARTITION] || *filter_name(filter, PARAMETER_PARTITION));
}

/* The filter's jobs, but of other times, which may be NaN, and only those that have run. */
static struct db_query query_between(const struct filter *filter, struct filter *copy,
                                     double since_s, double until_s, double ends_after_s)
{
    size_t count = 0;

    *copy = *filter;
    copy->texts[PARAMETER_SINCE] = isnan(since_s) ? NULL : "";
    copy->texts[PARAMETER_UNTIL] = isnan(until_s) ? NULL : "";
    copy->numbers[PARAMETER_SINCE] = since_s;
    copy->numbers[PARAMETER_UNTIL] = until_s;
    struct db_query query = filter_query(copy);
    while (query.where[count].column)
        count++;
    query.where[count] = (struct db_condition){"end_unix_s", DB_ABOVE, .number = ends_after_s};
    query.where[count + 1] = (struct db_condition){"has_start", DB_EQUALS, .integer = 1};
    return query;
}

static int edge_cb(const void *stored, void *unix_s, struct error *error)
{
    const struct job_row *row = stored;

    (void)error;
    *(double *)unix_s = isnan(row->end_unix_s) ? (double)row->start_unix_ms / 1e3 : row->end_unix_s;
    return 0;
}

static int find_edge(struct centre *centre, struct db_query query, const char *column, bool last,
                     double *unix_s, struct error *error)
{
    query.columns = query.order = column;
    query.descending = last;
    query.limit = 1;
    *unix_s = NAN;
    return db_select(centre->db, &query, edge_cb, unix_s, error);
}

/* The stretch that was asked for, as far as anything is stored of it. */
static int find_extent(struct centre *centre, const struct filter *filter, double *from_s,
                       double *to_s, struct error *error)
{
    double since_s = time_of(filter, PARAMETER_SINCE), until_s = time_of(filter, PARAMETER_UNTIL);
    struct filter copy;
    struct db_query query = query_between(filter, &copy, NAN, until_s, 0);

    if (find_edge(centre, query, "start_unix_ms", false, from_s, error) < 0 ||
        find_edge(centre, query, "start_unix_ms", true, to_s, error) < 0)
        return -1;
    if (until_s - *to_s < BUSY_GAP_S)
        *to_s = until_s;
    else if (!isnan(*to_s) && find_edge(centre,
                                        query_between(filter, &copy, *to_s - SETTLE_LONGEST_JOB_S,
                                                      until_s, *to_s - 1),
                                        "end_unix_s", true, to_s, error) < 0)
        return -1;
    if (shows_nodes(filter) &&
        loads_find_extent(centre, filter_name(filter, PARAMETER_CLUSTER),
                          filter->texts[PARAMETER_PARTITION], from_s, to_s, error) < 0)
        return -1;
    if (!isnan(*from_s)) {
        *from_s = fmax(*from_s, since_s);
        *to_s = fmin(*to_s, until_s);
    }
    return 0;
}

static int earlier_job_cb(const void *row, void *context, struct error *error)
{
    struct system *system = context;
    struct footprint job;

    figures_read_footprint(row, &job);
    history_add_job(&system->history, &job, &system->arena);
    peaks_add(&system->peaks, &job, &system->arena);
    return system->arena.failed ? error_no_memory(error) : 0;
}

static int job_cb(const void *row, void *context, struct error *error)
{
    struct system *system = context;
    struct arena *arena = &system->arena;
    struct footprint job;

    figures_read_footprint(row, &job);
    history_add_job(&system->history, &job, arena);
    peaks_add(&system->peaks, &job, arena);
    waste_add(&system->waste, &job, arena);
    outliers_add(&system->outliers, &job, arena);
    laggards_add(&system->laggards, &job, arena);
    return arena->failed ? error_no_memory(error) : 0;
}

static int read_jobs(struct centre *centre, struct system *system, struct error *error)
{
    double since_s = time_of(system->filter, PARAMETER_SINCE);
    struct filter copy;
    struct db_query started = filter_query(system->filter);
    struct db_query earlier =
        query_between(system->filter, &copy, since_s - SETTLE_LONGEST_JOB_S, since_s, since_s);

    started.columns = earlier.columns = columns;
    if (!isnan(since_s) && system->history.step_count &&
        db_select(centre->db, &earlier, earlier_job_cb, system, error) < 0)
        return -1;
    return db_select(centre->db, &started, job_cb, system, error);
}

static int study(struct centre *centre, struct system *system, struct error *error)
{
    const struct filter *filter = system->filter;
    double limit = filter->numbers[PARAMETER_LIMIT], from_s, to_s;
    size_t most = limit > 0 ? (size_t)fmin(limit, MOST_LIST_LENGTH) : USUAL_LIST_LENGTH;
    struct arena *arena = &system->arena;

    if (find_extent(centre, filter, &from_s, &to_s, error) < 0)
        return -1;
    history_start(&system->history, from_s, to_s, arena);
    if (shows_nodes(filter) &&
        loads_read(centre, filter_name(filter, PARAMETER_CLUSTER),
                   filter->texts[PARAMETER_PARTITION], &system->history, arena, error) < 0)
        return -1;
    peaks_start(&system->peaks, &system->history);
    waste_start(&system->waste, most);
    int status = read_jobs(centre, system, error);
    laggards_finish(&system->laggards, most, arena);
    if (status < 0)
        return -1;
    system->rhythm = history_rhythm(&system->history);
    peaks_finish(&system->peaks, &system->history);
    waste_finish(&system->waste, arena);
    outliers_finish(&system->outliers, most, arena);
    return arena->failed ? error_no_memory(error) : 0;
}

static int answer(struct centre *centre, const struct filter *filter, FILE *out,
                  struct error *error)
{
    static int (*const writers[])(const struct system *, FILE *,
                                  struct error *) = {[ANSWER_JSON] = system_write_json,
                                                     [ANSWER_TEXT] = system_write_text,
                                                     [ANSWER_CSV] = system_write_csv};
    struct system *system = calloc(1, sizeof(*system));

    if (!system)
        return error_no_memory(error);
    system->filter = filter;
    int status =
        study(centre, system, error) < 0 ? -1 : writers[filter_format(filter)](system, out, error);
    arena_release(&system->arena);
    free(system);
    return status;
}

const struct question system_question = {
    .name = "system",
    .help = "Tells where the core-hours and GPU-hours went to waste, how each resource was used "
            "over time, what saturated it, and which jobs and nodes stand out. Each list has 10 "
            "entries, unless --limit says otherwise.\v"
            "Example:\n  sonde system --db centre.db --since 30d",
    .parameters = PARAMETERS_OF_SCOPE | PARAMETER_BIT(LIMIT),
    .answer = answer,
};
