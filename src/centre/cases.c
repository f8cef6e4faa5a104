/* Reading the case base. */
#include "centre/cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "centre/answer.h"
#include "centre/dossier.h"
#include "centre/question.h"
#include "report/cases.h"
#include "wire/fields.h"

const char *const case_job_texts[] = {"id", "cluster", "start", "user", "name", "partition", NULL};
const char *const case_job_numbers[] = {"nodes", "cores", "gpus", NULL};

static const char *const public_texts[] = {"sign", "cause", "fix", "traits", NULL};

static const char *text_of(struct bytes fields, const char *name)
{
    const char *text = fields_text(fields, name);

    return text ? text : "";
}

int cases_each(struct centre *centre, db_visitor *visit, void *context, struct error *error)
{
    const struct db_query query = {&entry_table, .order = "name",
                                   .where = {{"kind", DB_EQUALS, .text = CASE_KIND}}};

    return db_select(centre->db, &query, visit, context, error);
}

static int pack_cb(const void *stored, void *context, struct error *error)
{
    const struct entry_row *row = stored;
    struct buffer *out = context, fields = {0};

    fields_put_text(&fields, "id", row->name);
    for (const char *const *name = public_texts; *name; name++)
        fields_put_text(&fields, *name, fields_text(row->data, *name));
    bytes_put_counted(out, bytes_of(&fields));
    buffer_release(&fields);
    return out->failed ? error_no_memory(error) : 0;
}

int cases_pack(struct centre *centre, struct buffer *out, struct error *error)
{
    return cases_each(centre, pack_cb, out, error);
}

int cases_unpack(struct bytes packed, struct job *job, struct error *error)
{
    size_t count = 0;

    for (struct bytes rest = packed; rest.length; count++)
        bytes_take_counted(&rest);
    if (!count)
        return 0;
    packed = bytes_copy(&job->arena, packed);
    job->cases = arena_alloc(&job->arena, count, sizeof(*job->cases));
    if (job->arena.failed)
        return error_no_memory(error);
    for (; job->case_count < count; job->case_count++) {
        struct bytes fields = bytes_take_counted(&packed);
        job->cases[job->case_count] = (struct saved_case){
            text_of(fields, "id"), text_of(fields, "sign"), text_of(fields, "cause"),
            text_of(fields, "fix"), text_of(fields, "traits")};
    }
    return 0;
}

static int write_matches(const struct diagnosis *diagnosis, bool is_json, FILE *out,
                         struct error *error)
{
    struct screen screen;
    struct json json;

    if (!is_json) {
        screen_start(&screen, out);
        cases_text_write(&screen, diagnosis);
        return screen_finish(&screen, error);
    }
    json_start(&json, out, JSON_INDENTED);
    json_open_object(&json, NULL);
    cases_json_write(&json, diagnosis);
    json_close_object(&json);
    return json_finish(&json, error);
}

static int append_matches(const struct diagnosis *diagnosis, bool is_json, struct buffer *digest,
                          struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    int status = memory ? write_matches(diagnosis, is_json, memory, error) : error_no_memory(error);

    if (memory && fclose(memory) != 0)
        status = error_no_memory(error);
    /* Two objects become one where the first ends and the second begins. */
    char *end = is_json && digest->data ? strrchr(digest->data, '}') : NULL;
    if (status == 0 && end) {
        digest->length = (size_t)(end - digest->data) - (end > digest->data && end[-1] == '\n');
        buffer_printf(digest, ",%s", text + 1);
    } else if (status == 0 && !is_json) {
        buffer_printf(digest, "\n%s", text);
    }
    free(text);
    return status == 0 && digest->failed ? error_no_memory(error) : status;
}

int cases_amend_digest(struct bytes dossier, const struct rules *rules, bool is_json,
                       struct buffer *digest, struct error *error)
{
    if (!dossier_find(dossier, DOSSIER_CASES).length)
        return 0;
    struct job *job = dossier_open(dossier, error);
    struct diagnosis *diagnosis = job ? analysis_diagnose(job, rules, error) : NULL;
    int status = !diagnosis              ? -1
                 : diagnosis->case_count ? append_matches(diagnosis, is_json, digest, error)
                                         : 0;

    diagnosis_destroy(diagnosis);
    job_destroy(job);
    return status;
}

struct case_listing {
    const char *owner;
    FILE *out;
    size_t count;
    struct json json;
    struct screen screen;
    struct buffer line;
};

static bool may_show_job(const struct case_listing *listing, struct bytes fields)
{
    return fields_text(fields, "job_id") &&
           (!listing->owner || !strcmp(listing->owner, text_of(fields, "job_user")));
}

static void put_job(struct json *json, struct bytes fields)
{
    char name[32];

    json_open_object(json, "job");
    for (const char *const *key = case_job_texts; *key; key++) {
        snprintf(name, sizeof(name), "job_%s", *key);
        answer_put_name(json, *key, fields_text(fields, name));
    }
    for (const char *const *key = case_job_numbers; *key; key++) {
        snprintf(name, sizeof(name), "job_%s", *key);
        json_number(json, *key, fields_number(fields, name));
    }
    json_close_object(json);
}

static int json_cb(const void *stored, void *context, struct error *error)
{
    static const char *const texts[] = {"sign", "cause", "fix", "saved", NULL};
    const struct entry_row *row = stored;
    struct case_listing *listing = context;
    struct json *json = &listing->json;

    (void)error;
    json_open_object(json, NULL);
    json_text(json, "id", row->name);
    for (const char *const *name = texts; *name; name++)
        json_text(json, *name, fields_text(row->data, *name));
    answer_put_words(json, "traits", text_of(row->data, "traits"));
    if (may_show_job(listing, row->data))
        put_job(json, row->data);
    else
        json_null(json, "job");
    json_close_object(json);
    return 0;
}

static int text_cb(const void *stored, void *context, struct error *error)
{
    enum {
        MARGIN = 9
    };
    const struct entry_row *row = stored;
    struct case_listing *listing = context;
    struct screen *screen = &listing->screen;

    (void)error;
    listing->count++;
    screen_gap(screen);
    screen->emphasis = EMPHASIS_BOLD;
    screen_add(screen, "%s [%s]", row->name, text_of(row->data, "sign"));
    if (may_show_job(listing, row->data))
        screen_add(screen, ", from job %s", text_of(row->data, "job_id"));
    screen_end(screen, "", 0);
    screen_say(screen, "   Cause", MARGIN, "%s", text_of(row->data, "cause"));
    screen_say(screen, "   Fix", MARGIN, "%s", text_of(row->data, "fix"));
    screen_say(screen, "   Seen", MARGIN, "%s", text_of(row->data, "traits"));
    return 0;
}

static int csv_cb(const void *stored, void *context, struct error *error)
{
    const struct entry_row *row = stored;
    struct case_listing *listing = context;

    answer_add_text(&listing->line, row->name);
    for (const char *const *name = public_texts; *name; name++)
        answer_add_text(&listing->line, fields_text(row->data, *name));
    answer_add_text(&listing->line,
                    may_show_job(listing, row->data) ? text_of(row->data, "job_id") : "");
    answer_end_line(&listing->line, listing->out);
    return listing->line.failed ? error_no_memory(error) : 0;
}

static int answer(struct centre *centre, const struct filter *filter, FILE *out,
                  struct error *error)
{
    struct case_listing listing = {.owner = filter->owner, .out = out};
    struct error ignored;
    int status;

    if (filter_format(filter) == ANSWER_JSON) {
        answer_open(&listing.json, out, filter);
        json_open_array(&listing.json, "cases");
        if ((status = cases_each(centre, json_cb, &listing, error)) == 0) {
            json_close_array(&listing.json);
            json_close_object(&listing.json);
        }
        status |= json_finish(&listing.json, status == 0 ? error : &ignored);
    } else if (filter_format(filter) == ANSWER_TEXT) {
        screen_start(&listing.screen, out);
        if ((status = cases_each(centre, text_cb, &listing, error)) == 0 && !listing.count)
            screen_say(&listing.screen, "", 0, "No case is saved.");
        status |= screen_finish(&listing.screen, status == 0 ? error : &ignored);
    } else {
        fputs("id,sign,cause,fix,traits,job\n", out);
        status = cases_each(centre, csv_cb, &listing, error);
    }
    buffer_release(&listing.line);
    return status;
}

const struct question cases_question = {
    .name = "cases",
    .help =
        "Lists and changes the saved cases: each a sign, its confirmed cause, and the fix. The "
        "digest of a stored job mentions the cases that it resembles. Through a server, only an "
        "operator can change them.\v"
        "Examples:\n"
        "  sonde cases --db centre.db save 48213 --cause 'A log line a step' \\\n"
        "      --fix 'Set LOG_EVERY=1000'\n"
        "  sonde cases --db centre.db export > cases.json",
    .parameters = PARAMETER_BIT(FORMAT),
    .answer = answer,
};
