/* Bytes or text that grow. A zeroed buffer is empty. Once memory runs out, `failed` stays set and
 * further writes do nothing, so a writer checks once, at the end. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

struct buffer {
    char *data; /* NUL-terminated after any write */
    size_t length, capacity;
    bool failed;
};

/* Makes room for `bytes` more and a NUL. Gives where they go, or NULL; the length is unchanged. */
char *buffer_reserve(struct buffer *buffer, size_t bytes);
void buffer_append(struct buffer *buffer, const void *data, size_t bytes);
void buffer_add(struct buffer *buffer, const char *text);
void buffer_repeat(struct buffer *buffer, char character, size_t times);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* The contents, never NULL. */
const char *buffer_text(const struct buffer *buffer);
/* Empties the buffer and keeps its memory. */
void buffer_clear(struct buffer *buffer);
/* Hands over the text, for free(), and leaves the buffer empty. NULL if a write had failed. */
char *buffer_take(struct buffer *buffer);
void buffer_release(struct buffer *buffer);
