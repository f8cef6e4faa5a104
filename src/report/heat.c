#include "report/heat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/hash.h"
#include "model/grid.h"

enum {
    MAX_ROWS = 128,
    MAX_PROCESS_ROWS_BESIDE_RANKS = 16,
    MAX_COLUMNS = 400,
    MAX_NODE_NAME = 64, /* Linux's limit */
    DIGITS = 4,
};

/* Times this far outside the job are put down to rounding and to the nodes' clocks. */
static const double slack_s = 2;
/* Heat with less of the job's bytes than this gives way to a trace that has more. */
static const double min_coverage = 0.9;

/* Some bytes, from a bin of heat or from one call. */
struct transfer {
    enum io_module module;
    enum io_call call; /* IO_READ or IO_WRITE */
    const struct io_process *process;
    double start_s, end_s, bytes;
};

struct process_key {
    int32_t pid;
    char node[MAX_NODE_NAME + 4];
};

/* One outside MPI. */
struct process {
    struct process_key key;
    double bytes[IO_MODULE_COUNT];
    double shown_bytes;
    size_t row;
    UT_hash_handle hh;
};

struct row {
    double bytes[2][MAX_COLUMNS]; /* by IO_READ and IO_WRITE */
};

/* The source is read twice: to learn who moved bytes, and then to fill the rows. */
struct heat {
    const struct job *job;
    int (*take)(struct heat *heat, const struct transfer *transfer, struct error *error);
    bool from_trace;

    double module_bytes[IO_MODULE_COUNT];
    double finest_bin_s, end_s;
    int64_t ranks;
    struct process *processes;

    struct grid grid;
    int64_t ranks_per_row;
    size_t rank_rows, process_rows;
    struct row *rows;
};

static int pass_on(struct heat *heat, const struct transfer *transfer, struct error *error)
{
    bool in_job = transfer->start_s >= -slack_s && isfinite(transfer->end_s) &&
                  !(transfer->start_s > heat->job->duration_s + slack_s);

    return transfer->bytes > 0 && in_job ? heat->take(heat, transfer, error) : 0;
}

static int bins_cb(void *context, const struct io_heat *bins, struct error *error)
{
    struct heat *heat = context;
    const int64_t *bytes[] = {[IO_READ] = bins->read_bytes, [IO_WRITE] = bins->written_bytes};

    if (bins->bin_s > 0)
        heat->finest_bin_s = fmin(heat->finest_bin_s, bins->bin_s);
    for (enum io_call call = IO_READ; call <= IO_WRITE; call++)
        for (size_t i = 0; i < bins->bin_count; i++) {
            struct transfer transfer = {
                .module = bins->module,
                .call = call,
                .process = &bins->process,
                .start_s = bins->start_s + (double)i * bins->bin_s,
                .end_s = bins->start_s + (double)(i + 1) * bins->bin_s,
                .bytes = (double)bytes[call][i],
            };
            if (pass_on(heat, &transfer, error) < 0)
                return -1;
        }
    return 0;
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *error)
{
    struct transfer transfer = {
        .module = operation->module,
        .call = operation->call,
        .process = &operation->process,
        .start_s = operation->start_s,
        .end_s = operation->end_s,
        .bytes = (double)operation->bytes,
    };

    if (operation->call != IO_READ && operation->call != IO_WRITE)
        return 0;
    return pass_on(context, &transfer, error);
}

static int read_source(struct heat *heat, struct error *error)
{
    struct io_visitor visitor = {
        .heat = heat->from_trace ? NULL : bins_cb,
        .operation = heat->from_trace ? operation_cb : NULL,
        .context = heat,
    };

    return io_visit(heat->job, &visitor, error);
}

/* Adds one that is new. NULL when out of memory. */
static struct process *find_process(struct heat *heat, const struct io_process *wanted)
{
    struct process_key key = {.pid = wanted->pid};
    struct process *process;

    strncpy(key.node, wanted->node ? wanted->node : "", MAX_NODE_NAME);
    HASH_FIND(hh, heat->processes, &key, sizeof(key), process);
    if (process || !(process = calloc(1, sizeof(*process))))
        return process;
    process->key = key;
    HASH_ADD(hh, heat->processes, key, sizeof(key), process);
    if (HASH_ADDED(process))
        return process;
    free(process);
    return NULL;
}

static int survey(struct heat *heat, const struct transfer *transfer, struct error *error)
{
    int64_t rank = transfer->process->rank;

    heat->module_bytes[transfer->module] += transfer->bytes;
    heat->end_s = fmax(heat->end_s, transfer->end_s);
    if (rank >= 0) {
        heat->ranks = MAX(MAX(heat->ranks, heat->job->io.ranks), rank + 1);
        return 0;
    }
    struct process *process = find_process(heat, transfer->process);
    if (!process)
        return error_no_memory(error);
    process->bytes[transfer->module] += transfer->bytes;
    return 0;
}

/* MPI-IO does its work through POSIX, so to add the two would count its bytes twice. */
static bool is_shown(const struct heat *heat, enum io_module module)
{
    return heat->module_bytes[module] > 0 &&
           (module != IO_MPIIO || heat->module_bytes[IO_POSIX] == 0);
}

static double shown_bytes(const struct heat *heat, const double bytes[IO_MODULE_COUNT])
{
    double sum = 0;

    for (enum io_module module = 0; module < IO_MODULE_COUNT; module++)
        sum += is_shown(heat, module) ? bytes[module] : 0;
    return sum;
}

/* Columns are whole bins of the source where it has any, or a steady rate would look striped. */
static void choose_columns(struct heat *heat)
{
    heat->end_s = heat->job->duration_s > 0 ? heat->job->duration_s : fmax(heat->end_s, 1e-3);
    double step_s = heat->end_s / MAX_COLUMNS;
    double bins = ceil(step_s / heat->finest_bin_s);

    if (!heat->from_trace && isnormal(bins))
        step_s = bins * heat->finest_bin_s;
    heat->grid.step_s = step_s;
    heat->grid.length = (size_t)fmin(fmax(ceil(heat->end_s / step_s - 1e-9), 1), MAX_COLUMNS);
}

static int compare_busyness(const struct process *first, const struct process *second)
{
    return (first->shown_bytes < second->shown_bytes) - (first->shown_bytes > second->shown_bytes);
}

/* Ranks come first. The least busy of the other processes share the last row. */
static void choose_rows(struct heat *heat)
{
    size_t room = heat->ranks ? MAX_PROCESS_ROWS_BESIDE_RANKS : MAX_ROWS, place = 0;

    heat->process_rows = MIN(HASH_COUNT(heat->processes), room);
    int64_t rank_room = MAX((int64_t)(MAX_ROWS - heat->process_rows), 1);
    heat->ranks_per_row = heat->ranks ? (heat->ranks - 1) / rank_room + 1 : 1;
    heat->rank_rows = heat->ranks ? (size_t)((heat->ranks - 1) / heat->ranks_per_row + 1) : 0;

    for (struct process *process = heat->processes; process; process = process->hh.next)
        process->shown_bytes = shown_bytes(heat, process->bytes);
    HASH_SORT(heat->processes, compare_busyness);
    for (struct process *process = heat->processes; process; process = process->hh.next, place++)
        process->row = heat->rank_rows + MIN(place, heat->process_rows - 1);
}

static size_t column_at(const struct grid *grid, double time_s)
{
    return (size_t)fmin(fmax(time_s / grid->step_s, 0), (double)grid->length - 1);
}

static void spread(const struct heat *heat, const struct transfer *transfer, double *columns)
{
    const struct grid *grid = &heat->grid;
    double start_s = fmin(fmax(transfer->start_s, 0), heat->end_s);
    double end_s = fmin(fmax(transfer->end_s, start_s), heat->end_s);
    double sliver_s = 1e-6 * grid->step_s; /* so that rounding does not colour a neighbour */
    size_t first = column_at(grid, start_s + sliver_s), last = column_at(grid, end_s - sliver_s);

    if (last <= first) {
        columns[first] += transfer->bytes;
        return;
    }
    for (size_t i = first; i <= last; i++) {
        double overlap_s =
            fmin(end_s, (double)(i + 1) * grid->step_s) - fmax(start_s, (double)i * grid->step_s);
        columns[i] += transfer->bytes * overlap_s / (end_s - start_s);
    }
}

static int fill(struct heat *heat, const struct transfer *transfer, struct error *error)
{
    int64_t rank = transfer->process->rank;
    const struct process *process = NULL;

    if (!is_shown(heat, transfer->module) || rank >= heat->ranks)
        return 0;
    if (rank < 0 && !(process = find_process(heat, transfer->process)))
        return error_no_memory(error);
    size_t row = process ? process->row : (size_t)(rank / heat->ranks_per_row);
    spread(heat, transfer, heat->rows[row].bytes[transfer->call]);
    return 0;
}

static void write_columns(struct json *json, const struct heat *heat, size_t row)
{
    static const char *const keys[] = {[IO_READ] = "read", [IO_WRITE] = "written"};

    for (enum io_call call = IO_READ; call <= IO_WRITE; call++) {
        const double *bytes = heat->rows[row].bytes[call];
        size_t length = heat->grid.length;
        while (length && bytes[length - 1] == 0)
            length--;
        json_open_array(json, keys[call]);
        for (size_t i = 0; i < length; i++)
            json_rounded(json, NULL, bytes[i], DIGITS);
        json_close_array(json);
    }
}

static void write_rows(struct json *json, const struct heat *heat)
{
    const struct process *process = heat->processes;
    size_t processes_left = HASH_COUNT(heat->processes);

    for (size_t row = 0; row < heat->rank_rows; row++) {
        int64_t first = (int64_t)row * heat->ranks_per_row;
        json_open_object(json, NULL);
        json_integer(json, "rank", first);
        json_integer(json, "count", MIN(heat->ranks_per_row, heat->ranks - first));
        write_columns(json, heat, row);
        json_close_object(json);
    }
    for (size_t i = 0; process && i < heat->process_rows; i++, process = process->hh.next) {
        size_t count = i + 1 < heat->process_rows ? 1 : processes_left - i;
        json_open_object(json, NULL);
        json_null(json, "rank");
        json_integer(json, "count", (int64_t)count);
        if (count == 1) {
            json_integer(json, "pid", process->key.pid);
            json_text(json, "node", process->key.node);
        }
        write_columns(json, heat, process->row);
        json_close_object(json);
    }
}

static void write_map(struct json *json, const char *key, const struct heat *heat)
{
    json_open_object(json, key);
    json_number(json, "start_s", heat->grid.start_s);
    json_number(json, "step_s", heat->grid.step_s);
    json_integer(json, "length", (int64_t)heat->grid.length);
    json_bool(json, "from_trace", heat->from_trace);
    json_open_array(json, "modules");
    for (enum io_module module = 0; module < IO_MODULE_COUNT; module++)
        if (is_shown(heat, module))
            json_text(json, NULL, io_module_names[module].title);
    json_close_array(json);
    json_open_array(json, "rows");
    write_rows(json, heat);
    json_close_array(json);
    json_close_object(json);
}

static int write_heat(struct json *json, const char *key, struct heat *heat, struct error *error)
{
    choose_columns(heat);
    choose_rows(heat);
    size_t rows = heat->rank_rows + heat->process_rows;
    if (!rows)
        return 0;
    if (!(heat->rows = calloc(rows, sizeof(*heat->rows))))
        return error_no_memory(error);
    heat->take = fill;
    if (read_source(heat, error) < 0)
        return -1;
    write_map(json, key, heat);
    return 0;
}

static void release(struct heat *heat)
{
    struct process *process = heat->processes;

    HASH_CLEAR(hh, heat->processes);
    while (process) {
        struct process *next = process->hh.next;
        free(process);
        process = next;
    }
    free(heat->rows);
}

int heat_write(struct json *json, const char *key, const struct diagnosis *diagnosis,
               struct error *error)
{
    struct heat bins = {.job = diagnosis->job, .take = survey, .finest_bin_s = INFINITY};
    struct heat trace = {.job = diagnosis->job, .take = survey, .from_trace = true};
    int status = read_source(&bins, error);
    double binned = shown_bytes(&bins, bins.module_bytes);

    /* Short-lived processes have no heat, but a trace has their calls. */
    if (status == 0 && binned <= min_coverage * io_tally_bytes(&diagnosis->io.total))
        status = read_source(&trace, error);
    if (status == 0)
        status = write_heat(
            json, key, shown_bytes(&trace, trace.module_bytes) > binned ? &trace : &bins, error);
    release(&bins);
    release(&trace);
    return status;
}
