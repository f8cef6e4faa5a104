#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *buffer_reserve(struct buffer *buffer, size_t bytes)
{
    if (bytes >= SIZE_MAX / 2 - buffer->length)
        buffer->failed = true;
    if (buffer->failed)
        return NULL;
    size_t needed = buffer->length + bytes + 1;
    if (needed > buffer->capacity) {
        size_t capacity = needed > 2 * buffer->capacity ? needed + 64 : 2 * buffer->capacity;
        char *data = realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = true;
            return NULL;
        }
        buffer->data = data;
        buffer->capacity = capacity;
        data[buffer->length] = '\0';
    }
    return buffer->data + buffer->length;
}

static void advance(struct buffer *buffer, size_t bytes)
{
    buffer->length += bytes;
    buffer->data[buffer->length] = '\0';
}

void buffer_append(struct buffer *buffer, const void *data, size_t bytes)
{
    char *end = buffer_reserve(buffer, bytes);

    if (end && bytes) {
        memcpy(end, data, bytes);
        advance(buffer, bytes);
    }
}

void buffer_add(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_repeat(struct buffer *buffer, char character, size_t times)
{
    char *end = buffer_reserve(buffer, times);

    if (end) {
        memset(end, character, times);
        advance(buffer, times);
    }
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    /* Most pieces are short, and so are formatted only once. */
    for (size_t room = 128;;) {
        char *end = buffer_reserve(buffer, room);
        if (!end)
            return;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(end, room + 1, format, copy);
        va_end(copy);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length <= room) {
            advance(buffer, (size_t)length);
            return;
        }
        room = (size_t)length;
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void buffer_clear(struct buffer *buffer)
{
    buffer->length = 0;
    if (buffer->data)
        buffer->data[0] = '\0';
}

char *buffer_take(struct buffer *buffer)
{
    char *text = buffer_reserve(buffer, 0) ? buffer->data : NULL;

    if (text)
        buffer->data = NULL;
    buffer_release(buffer);
    return text;
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
