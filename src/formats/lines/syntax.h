/* One line: MEASUREMENT[,TAG=TEXT]... FIELD=VALUE[,FIELD=VALUE]... [TIMESTAMP] */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    LINE_MAX_TAGS = 64,
    LINE_MAX_FIELDS = 1024,
};

struct line_tag {
    const char *key, *value;
};

struct line_field {
    const char *key;
    double value;
    bool is_integer;
};

/* Fields that hold a text or a truth value are checked, and left out. */
struct line {
    const char *measurement;
    struct line_tag tags[LINE_MAX_TAGS];
    struct line_field fields[LINE_MAX_FIELDS];
    size_t tag_count, field_count;
    bool has_time;
    int64_t time;
};

/* Takes the text apart where it lies. Gives 1, 0 if it ends inside a quoted text, or -1. */
int line_parse(char *text, struct line *line, struct error *error);
/* The tag's value, or NULL. */
const char *line_tag(const struct line *line, const char *key);
/* The field's value, or NaN. */
double line_field(const struct line *line, const char *key);
/* Whether the word is one of a list with blanks between. */
bool line_word_in(const char *word, const char *list);
