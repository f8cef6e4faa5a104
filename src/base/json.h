/* Writes JSON to a stream. Every function takes the key of the value that it writes, or NULL
 * inside an array and at the top. Failures are kept until json_finish(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

enum json_style {
    JSON_INDENTED,
    JSON_COMPACT,
    JSON_IN_HTML, /* compact, with every '<' escaped so that no text can end a script element */
};

struct json {
    struct yajl_gen_t *generator;
    FILE *out;
    enum json_style style;
    bool failed;
};

/* `json` must stay where it is until json_finish(), which releases it. */
void json_start(struct json *json, FILE *out, enum json_style style);
int json_finish(struct json *json, struct error *error);

void json_open_object(struct json *json, const char *key);
void json_close_object(struct json *json);
void json_open_array(struct json *json, const char *key);
void json_close_array(struct json *json);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void json_text(struct json *json, const char *key, const char *text);
/* NaN and the infinities give null. Whole numbers are exact, and others keep 9 digits. */
void json_number(struct json *json, const char *key, double value);
void json_rounded(struct json *json, const char *key, double value, int significant_digits);
void json_integer(struct json *json, const char *key, int64_t value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
