/* A small HTTP server. One thread of its own answers all requests, one at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_INTERNAL_ERROR = 500,
};

struct http_request {
    const char *method;
    const char *path; /* decoded, and without the query */
    struct MHD_Connection *connection;
};

/* No reply may be cached, framed, or guessed at, and none tells its address to a link. */
struct http_reply {
    enum http_status status;
    const char *content_type;
    struct buffer body;
};

typedef void http_handler(void *context, const struct http_request *request,
                          struct http_reply *reply);

/* Listens on an IPv4 address in digits. Port 0 is any free one. */
struct http_server *http_start(const char *address, uint16_t port, http_handler *handler,
                               void *context, struct error *error);
uint16_t http_port(const struct http_server *server);
void http_stop(struct http_server *server);

/* NULL where the request has none. */
const char *http_header(const struct http_request *request, const char *name);
/* Whether the Host header names this machine's loopback, at any port, since a tunnel may change
 * that. A page from elsewhere that points its own name at 127.0.0.1 fails this. */
bool http_host_is_loopback(const struct http_request *request);
/* Makes the reply one line of plain text. */
void http_refuse(struct http_reply *reply, enum http_status status, const char *reason);
