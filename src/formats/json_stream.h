/* JSON of any length, a piece at a time. */
#pragma once

#include <stdbool.h>
#include <yajl/yajl_parse.h>

#include "base/error.h"

struct json_stream {
    yajl_handle handle;
    bool holds_too_much; /* of one text or number, which yajl keeps whole */
};

/* The stream must not move. json_stream_close() follows even a failure. */
int json_stream_open(struct json_stream *stream, const yajl_callbacks *callbacks, void *context,
                     struct error *error);
/* Where a callback stops it, these two give -1 and leave the error to that. */
int json_stream_feed(struct json_stream *stream, const char *data, size_t length,
                     struct error *error);
int json_stream_end(struct json_stream *stream, struct error *error);
void json_stream_close(struct json_stream *stream);

/* These describe a failure, the first from yajl's own message, and give -1. */
int json_fail_syntax(const char *message, struct error *error);
int json_fail_nesting(struct error *error);
