#include "formats/json_stream.h"

#include <stdlib.h>
#include <string.h>

#include "formats/bounds.h"

static void *allocate_cb(void *context, size_t bytes)
{
    (void)context;
    return malloc(bytes);
}

/* yajl has no limit of its own, and shows only here how much it holds. */
static void *grow_cb(void *context, void *old, size_t bytes)
{
    ((struct json_stream *)context)->holds_too_much |= bytes > MAX_JSON_TEXT_BYTES;
    return realloc(old, bytes);
}

static void free_cb(void *context, void *old)
{
    (void)context;
    free(old);
}

int json_stream_open(struct json_stream *stream, const yajl_callbacks *callbacks, void *context,
                     struct error *error)
{
    yajl_alloc_funcs memory = {allocate_cb, grow_cb, free_cb, stream};

    stream->holds_too_much = false;
    stream->handle = yajl_alloc(callbacks, &memory, context);
    return stream->handle ? 0 : error_no_memory(error);
}

static int check(struct json_stream *stream, yajl_status status, struct error *error)
{
    if (status == yajl_status_error) {
        unsigned char *message = yajl_get_error(stream->handle, false, NULL, 0);
        json_fail_syntax(message ? (const char *)message : "", error);
        yajl_free_error(stream->handle, message);
    } else if (status == yajl_status_ok && stream->holds_too_much) {
        return error_set(error, "a text in the JSON is longer than the limit of %d MiB",
                         MAX_JSON_TEXT_BYTES >> 20);
    }
    return status == yajl_status_ok ? 0 : -1;
}

int json_stream_feed(struct json_stream *stream, const char *data, size_t length,
                     struct error *error)
{
    return check(stream, yajl_parse(stream->handle, (const unsigned char *)data, length), error);
}

int json_stream_end(struct json_stream *stream, struct error *error)
{
    return check(stream, yajl_complete_parse(stream->handle), error);
}

void json_stream_close(struct json_stream *stream)
{
    if (stream->handle)
        yajl_free(stream->handle);
}

int json_fail_syntax(const char *message, struct error *error)
{
    if (strstr(message, "premature EOF"))
        return error_set(error, "the JSON is cut short");
    return error_set(error, "the JSON is damaged (%.*s)", (int)strcspn(message, "\n"), message);
}

int json_fail_nesting(struct error *error)
{
    return error_set(error, "the JSON is nested deeper than the limit of %d", MAX_NESTING);
}
