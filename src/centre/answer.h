/* Pieces of the answers to questions about many jobs. */
#pragma once

#include "analysis/fleet/waste.h"
#include "base/json.h"
#include "centre/filter.h"
#include "report/screen.h"

/* "" gives null. */
void answer_put_name(struct json *json, const char *key, const char *name);
void answer_put_time(struct json *json, const char *key, double unix_s);
/* A list of the words between the spaces of a text. */
void answer_put_words(struct json *json, const char *key, const char *words);
/* These two add to the object that is open. */
void answer_put_job(struct json *json, const struct ranked_job *job);
void answer_put_spending(struct json *json, const struct spending *spending);
/* Opens the document, and says whose jobs it covers. */
void answer_open(struct json *json, FILE *out, const struct filter *filter);

/* Each adds a cell and its comma to a line of CSV. The last writes the line, and empties it. */
void answer_add_text(struct buffer *line, const char *text);
void answer_add_number(struct buffer *line, double number);
void answer_end_line(struct buffer *line, FILE *out);

/* "2026-01-31 12:00" */
struct date_minute {
    char text[32];
};
struct date_minute answer_minute(double unix_s);
/* A paragraph of what a set of jobs was given and wasted. */
void answer_say_spending(struct screen *screen, const char *label, size_t indent,
                         const struct spending *spending);
