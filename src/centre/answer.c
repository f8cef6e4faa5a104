#include "centre/answer.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "formats/table/escape.h"
#include "report/document.h"

void answer_put_name(struct json *json, const char *key, const char *name)
{
    json_text(json, key, name && *name ? name : NULL);
}

void answer_put_time(struct json *json, const char *key, double unix_s)
{
    answer_put_name(json, key, clock_format_utc(unix_s).text);
}

void answer_put_words(struct json *json, const char *key, const char *words)
{
    struct buffer word = {0};

    json_open_array(json, key);
    for (; *(words += strspn(words, " ")); words += strcspn(words, " ")) {
        buffer_clear(&word);
        buffer_append(&word, words, strcspn(words, " "));
        json_text(json, NULL, word.failed ? NULL : word.data);
    }
    json_close_array(json);
    buffer_release(&word);
}

void answer_put_job(struct json *json, const struct ranked_job *job)
{
    json_text(json, "id", job->id);
    answer_put_name(json, "cluster", job->cluster);
    answer_put_time(json, "start", job->start_unix_s);
    answer_put_name(json, "user", job->user);
    answer_put_name(json, "name", job->name);
}

void answer_put_spending(struct json *json, const struct spending *spending)
{
    json_integer(json, "jobs", (int64_t)spending->jobs);
    json_integer(json, "judged_jobs", (int64_t)spending->judged_jobs);
    json_number(json, "core_hours", spending->given_s[CURRENCY_CORES] / 3600);
    json_number(json, "gpu_hours", spending->given_s[CURRENCY_GPUS] / 3600);
    json_number(json, "wasted_core_hours", spending_wasted_s(spending, CURRENCY_CORES) / 3600);
    json_number(json, "wasted_gpu_hours", spending_wasted_s(spending, CURRENCY_GPUS) / 3600);
}

void answer_open(struct json *json, FILE *out, const struct filter *filter)
{
    json_start(json, out, JSON_INDENTED);
    json_open_object(json, NULL);
    json_integer(json, "schema", DOCUMENT_SCHEMA);
    json_text(json, "only_jobs_of", filter->owner);
}

void answer_add_text(struct buffer *line, const char *text)
{
    if (text && *text)
        cell_append(line, text);
    buffer_add(line, ",");
}

void answer_add_number(struct buffer *line, double number)
{
    if (isfinite(number))
        buffer_printf(line, "%.10g", number);
    buffer_add(line, ",");
}

void answer_end_line(struct buffer *line, FILE *out)
{
    if (!line->failed) {
        fprintf(out, "%.*s\n", (int)line->length - 1, line->data);
        buffer_clear(line);
    }
}

struct date_minute answer_minute(double unix_s)
{
    struct date_text date = clock_format_utc(unix_s);
    struct date_minute minute = {"an unknown time"};

    if (*date.text)
        snprintf(minute.text, sizeof(minute.text), "%.10s %.5s", date.text, date.text + 11);
    return minute;
}

void answer_say_spending(struct screen *screen, const char *label, size_t indent,
                         const struct spending *spending)
{
    screen_add(screen, "%s job%s", units_number((double)spending->jobs).text,
               spending->jobs == 1 ? "" : "s");
    for (enum currency currency = 0; currency < CURRENCY_COUNT; currency++) {
        double given_s = spending->given_s[currency];
        if (!(given_s > 0))
            continue;
        screen_add(screen, "; %s %s-hours", units_number(given_s / 3600).text,
                   currency == CURRENCY_CORES ? "core" : "GPU");
        if (spending->wasted_s[currency] > 0)
            screen_add(screen, ", of which %s%s (%s) wasted",
                       spending->judged_jobs < spending->jobs ? "at least " : "",
                       units_number(spending->wasted_s[currency] / 3600).text,
                       units_percent(spending->wasted_s[currency] / given_s).text);
    }
    screen_add(screen, ".");
    if (spending->judged_jobs < spending->jobs)
        screen_add(screen, " What %s of them did with their CPUs or GPUs is not known.",
                   spending->judged_jobs
                       ? units_number((double)(spending->jobs - spending->judged_jobs)).text
                       : "any");
    screen_end(screen, label, indent);
}
