#include "centre/job_list.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"
#include "centre/answer.h"
#include "centre/figures.h"
#include "centre/question.h"
#include "report/document.h"
#include "report/screen.h"

enum {
    /* So that a list of any length takes little memory. */
    ROWS_PER_SCREEN = 1000
};

struct cell {
    const char *key, *text;
    double number;
    enum {
        CELL_TEXT,
        CELL_NUMBER,
        CELL_FLAG
    } kind;
};

struct cells {
    struct cell items[29];
    struct date_text start;
};

static struct cell text_cell(const char *key, const char *text)
{
    return (struct cell){key, text && *text ? text : NULL, NAN, CELL_TEXT};
}

static struct cell number_cell(const char *key, double number)
{
    return (struct cell){key, NULL, number, CELL_NUMBER};
}

/* That no waste was seen says nothing of a job whose use is not known. */
static double waste_hours(double wasted_s, bool is_known)
{
    return is_known || wasted_s > 0 ? wasted_s / 3600 : NAN;
}

/* JSON and CSV have the same keys. */
static void fill_cells(const struct job_row *row, struct cells *cells)
{
    struct footprint footprint;

    figures_read_footprint(row, &footprint);
    const struct use *flops = footprint_use(&footprint, METRIC_FLOPS);
    bool is_judged = footprint.fit != FIT_UNKNOWN;
    cells->start = clock_format_utc(row->has_start ? (double)row->start_unix_ms / 1e3 : NAN);
    const struct cell items[ARRAY_LENGTH(cells->items)] = {
        text_cell("id", row->id),
        text_cell("alias", row->alias),
        text_cell("name", row->name),
        text_cell("command", row->command),
        text_cell("start", cells->start.text),
        number_cell("duration_s", row->duration_s),
        number_cell("nodes", row->nodes),
        number_cell("cores", row->cores),
        number_cell("gpus", row->gpus),
        number_cell("exit_code", row->exit_code),
        {"complete", NULL, (double)row->complete, CELL_FLAG},
        text_cell("state", strcmp(row->state, job_state_name(JOB_UNKNOWN)) ? row->state : NULL),
        text_cell("cluster", row->cluster),
        text_cell("partition", row->partition),
        text_cell("user", row->user),
        text_cell("account", row->account),
        text_cell("scheduler", row->scheduler),
        text_cell("node_list", row->node_list),
        number_cell("core_hours", row->core_s / 3600),
        number_cell("wasted_core_hours", waste_hours(row->wasted_core_s, is_judged)),
        number_cell("wasted_gpu_hours",
                    waste_hours(row->wasted_gpu_s, is_judged || row->gpus == 0)),
        number_cell("cpu_percent", row->cpu_percent),
        number_cell("gpu_percent", row->gpu_percent),
        number_cell("period_s", row->period_s),
        {"staged", NULL, (double)row->is_staged, CELL_FLAG},
        text_cell("fit", footprint.fit == FIT_UNKNOWN ? NULL : row->fit),
        text_cell("better_partition", footprint.better_partition),
        number_cell("flops", flops ? flops->mean : NAN),
        number_cell("peak_flops", flops ? flops->limit : NAN),
    };
    memcpy(cells->items, items, sizeof(items));
}

void job_list_write_json(struct json *json, const char *key, const struct job_row *row)
{
    struct cells cells;

    fill_cells(row, &cells);
    json_open_object(json, key);
    for (const struct cell *cell = cells.items; cell < cells.items + ARRAY_LENGTH(cells.items);
         cell++) {
        if (cell->kind == CELL_TEXT)
            json_text(json, cell->key, cell->text);
        else if (cell->kind == CELL_FLAG)
            json_bool(json, cell->key, cell->number != 0);
        else
            json_number(json, cell->key, cell->number);
    }
    answer_put_words(json, "findings", row->findings);
    json_close_object(json);
}

struct listing {
    FILE *out;
    size_t count;
    struct json json;
    struct screen screen;
    struct buffer line;
};

static int json_cb(const void *row, void *context, struct error *error)
{
    struct listing *listing = context;

    job_list_write_json(&listing->json, NULL, row);
    return ferror(listing->out) ? error_errno(error, "cannot write the list") : 0;
}

static int list_json(struct centre *centre, const struct db_query *query, struct listing *listing,
                     struct error *error)
{
    json_start(&listing->json, listing->out, JSON_INDENTED);
    json_open_object(&listing->json, NULL);
    json_integer(&listing->json, "schema", DOCUMENT_SCHEMA);
    json_open_array(&listing->json, "jobs");
    int status = db_select(centre->db, query, json_cb, listing, error);
    /* A list that broke off is left unfinished, so that nothing takes it for the whole. */
    if (status == 0) {
        json_close_array(&listing->json);
        json_close_object(&listing->json);
    }
    return json_finish(&listing->json, status == 0 ? error : &(struct error){0}) < 0 ? -1 : status;
}

/* Without the spaces around them. */
static void add_findings(struct buffer *out, const struct job_row *row)
{
    size_t length = strlen(row->findings);

    buffer_append(out, row->findings + (length > 1), length > 1 ? length - 2 : 0);
}

static int csv_cb(const void *row, void *context, struct error *error)
{
    struct listing *listing = context;
    struct buffer *line = &listing->line, findings = {0};
    struct cells cells;

    fill_cells(row, &cells);
    for (const struct cell *cell = cells.items; cell < cells.items + ARRAY_LENGTH(cells.items);
         cell++) {
        if (cell->kind == CELL_TEXT)
            answer_add_text(line, cell->text);
        else
            answer_add_number(line, cell->number);
    }
    add_findings(&findings, row);
    answer_add_text(line, buffer_text(&findings));
    line->failed |= findings.failed;
    buffer_release(&findings);
    answer_end_line(line, listing->out);
    if (line->failed)
        return error_no_memory(error);
    return ferror(listing->out) ? error_errno(error, "cannot write the list") : 0;
}

static int list_csv(struct centre *centre, const struct db_query *query, struct listing *listing,
                    struct error *error)
{
    struct cells cells;

    fill_cells(&(struct job_row){.state = ""}, &cells);
    for (size_t i = 0; i < ARRAY_LENGTH(cells.items); i++)
        fprintf(listing->out, "%s,", cells.items[i].key);
    fputs("findings\n", listing->out);
    return db_select(centre->db, query, csv_cb, listing, error);
}

static const struct {
    const char *title;
    size_t width;
} text_columns[] = {{"JOB", 12}, {"USER", 10}, {"PARTITION", 10}, {"START (UTC)", 16},
                    {"TIME", 7}, {"CORES", 6}, {"STATE", 13},     {"WASTED", 16}};

/* An id is never cut, because it is what the next command takes. */
static void add_line(struct screen *screen, const char *const *texts, const char *findings)
{
    screen_add(screen, "%-*s", (int)text_columns[0].width, texts[0]);
    for (size_t i = 1; i < ARRAY_LENGTH(text_columns); i++) {
        screen_add(screen, " ");
        screen_add_cell(screen, *texts[i] ? texts[i] : "-", text_columns[i].width);
    }
    screen_add(screen, " %s", *findings ? findings : "-");
    screen_end_unwrapped(screen);
}

static struct quantity describe_waste(const struct job_row *row)
{
    bool of_gpus = row->wasted_gpu_s > 0;
    double hours = (of_gpus ? row->wasted_gpu_s : row->wasted_core_s) / 3600;
    struct quantity waste = {""};

    if (hours > 0)
        snprintf(waste.text, sizeof(waste.text), "%.20s %s",
                 hours < 0.01 ? "<0.01" : units_number(hours).text, of_gpus ? "GPU-h" : "core-h");
    return waste;
}

static int text_cb(const void *stored, void *context, struct error *error)
{
    const struct job_row *row = stored;
    struct listing *listing = context;
    struct date_minute start =
        row->has_start ? answer_minute((double)row->start_unix_ms / 1e3) : (struct date_minute){""};
    struct quantity time = units_duration(row->duration_s), cores = units_number(row->cores);
    struct quantity waste = describe_waste(row);
    const char *texts[ARRAY_LENGTH(text_columns)];

    for (size_t i = 0; !listing->count && i < ARRAY_LENGTH(text_columns); i++)
        texts[i] = text_columns[i].title;
    if (!listing->count)
        add_line(&listing->screen, texts, "FINDINGS");
    buffer_clear(&listing->line);
    add_findings(&listing->line, row);
    add_line(&listing->screen,
             (const char *const[]){*row->alias ? row->alias : row->id, row->user, row->partition,
                                   start.text, isnan(row->duration_s) ? "" : time.text,
                                   isnan(row->cores) ? "" : cores.text, row->state, waste.text},
             buffer_text(&listing->line));
    if (++listing->count % ROWS_PER_SCREEN)
        return 0;
    int status = screen_finish(&listing->screen, error);
    screen_start(&listing->screen, listing->out);
    return status;
}

static int list_text(struct centre *centre, const struct db_query *query, struct listing *listing,
                     struct error *error)
{
    screen_start(&listing->screen, listing->out);
    int status = db_select(centre->db, query, text_cb, listing, error);
    if (status == 0 && !listing->count)
        screen_say(&listing->screen, "", 0, "No stored job matches.");
    return screen_finish(&listing->screen, status == 0 ? error : &(struct error){0}) < 0 ? -1
                                                                                         : status;
}

static int answer(struct centre *centre, const struct filter *filter, FILE *out,
                  struct error *error)
{
    static int (*const lists[])(struct centre *, const struct db_query *, struct listing *,
                                struct error *) = {
        [ANSWER_JSON] = list_json, [ANSWER_TEXT] = list_text, [ANSWER_CSV] = list_csv};
    struct db_query query = filter_query(filter);
    struct listing listing = {.out = out};

    filter_sort(filter, &query);
    int status = lists[filter_format(filter)](centre, &query, &listing, error);
    buffer_release(&listing.line);
    return status;
}

const struct question jobs_question = {
    .name = "jobs",
    .help = "Lists the stored jobs, with what each wasted and why.\v"
            "Example:\n  sonde jobs --db centre.db --since 30d --sort waste --limit 20",
    .parameters = (PARAMETER_BIT(FORMAT) << 1) - 1,
    .answer = answer,
};
