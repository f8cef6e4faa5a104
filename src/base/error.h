/* A function that can fail returns -1 or NULL, and leaves one line for a person in its `error`. */
#pragma once

struct error {
    char text[1024];
};

/* Each of these describes a failure and gives -1, so that `return error_set(...)` is all it takes.
 * They are macros so that static analysis sees the -1. */
#define error_set(error, ...) (error_format(error, __VA_ARGS__), -1)
/* Appends ": " and the text of errno. */
#define error_errno(error, ...) (error_format_errno(error, __VA_ARGS__), -1)
/* Puts "CONTEXT: " before the text that is already there, unless that begins so. */
#define error_prefix(error, ...) (error_format_prefix(error, __VA_ARGS__), -1)
#define error_no_memory(error) error_set(error, "out of memory")

void error_format(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void error_format_errno(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void error_format_prefix(struct error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints "sonde: TEXT" on stderr, as one line with no control characters. */
void error_print(const struct error *error);
