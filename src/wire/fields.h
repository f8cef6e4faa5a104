/* A description as a run of named values. Readers ask for the names that they know, so a later
 * version can add more. Where a name occurs twice, the last one counts. */
#pragma once

#include "wire/bytes.h"

enum field_type {
    FIELD_TEXT = 1,
    FIELD_INTEGER = 2,
    FIELD_NUMBER = 3,
};

/* Texts point into the bytes that were read. */
struct field {
    const char *name;
    enum field_type type;
    const char *text;
    int64_t integer;
    double number; /* also of an integer */
};

/* NULL and NaN, which mean unknown, are left out. */
void fields_put_text(struct buffer *out, const char *name, const char *text);
void fields_put_number(struct buffer *out, const char *name, double number);
void fields_put_integer(struct buffer *out, const char *name, int64_t integer);

/* Skips fields of unknown types. False at the end; `in->failed` tells whether that came early. */
bool fields_next(struct bytes *in, struct field *field);
bool fields_valid(struct bytes in);

/* A field that is absent, or of another type, gives NULL, NaN or 0. */
const char *fields_text(struct bytes in, const char *name);
double fields_number(struct bytes in, const char *name);
int64_t fields_integer(struct bytes in, const char *name);
