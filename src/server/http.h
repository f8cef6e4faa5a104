/* An HTTP server. One thread of its own reads all requests and sends all replies. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_NO_CONTENT = 204,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_TOO_LARGE = 413,
    HTTP_UNSUPPORTED_TYPE = 415,
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

/* No reply may be cached, framed, or guessed at, and none tells its address to a link. */
struct http_reply {
    enum http_status status;
    const char *content_type;
    struct buffer body;
    FILE *file;            /* where it is set, it is the body, and is closed for the caller */
    struct buffer headers; /* see http_add_header() */
};

struct http_request {
    const char *method;
    const char *path; /* decoded, and without the query */
    struct buffer body;
    size_t most_body_bytes;
    struct http_reply reply;
    void *own; /* `own_bytes` of zeroed room for the caller */
    struct MHD_Connection *connection;
};

struct http_options {
    const char *listen;            /* "HOST:PORT" or "[HOST]:PORT"; port 0 is any free one */
    const char *certificate, *key; /* for TLS: their PEM text, which outlives the server */
    unsigned most_connections;
    size_t own_bytes;
    /* Optional. It sees the headers, and either refuses or sets `most_body_bytes`. */
    void (*admit)(void *context, struct http_request *request);
    /* Fills in the reply, or calls http_defer(). */
    void (*answer)(void *context, struct http_request *request);
    void *context;
};

/* Whether such a text names only this machine's loopback: 1 or 0, or -1 if it names nothing. */
int http_is_loopback(const char *listen, struct error *error);

struct http_server *http_start(const struct http_options *options, struct error *error);
uint16_t http_port(const struct http_server *server);
/* No request may still be deferred. */
void http_stop(struct http_server *server);

/* Between these two, the request belongs to whichever thread calls the second. */
void http_defer(struct http_request *request);
void http_resume(struct http_request *request);

/* These give NULL where the request has none. */
const char *http_header(const struct http_request *request, const char *name);
const char *http_cookie(const struct http_request *request, const char *name);
const char *http_argument(const struct http_request *request, const char *name);
/* Calls `visit` with each argument of the query, until that gives -1, which is then the result. */
int http_each_argument(const struct http_request *request,
                       int (*visit)(void *context, const char *name, const char *value),
                       void *context);
/* The client's address, with one of IPv4 mapped into IPv6. */
struct in6_addr http_client(const struct http_request *request);
struct in6_addr http_map_address(const struct sockaddr *address);
/* Whether the Host header names this machine's loopback, at any port, since a tunnel may change
 * that. A page from elsewhere that points its own name at 127.0.0.1 fails this. */
bool http_host_is_loopback(const struct http_request *request);

void http_add_header(struct http_reply *reply, const char *name, const char *value);
/* Makes the reply one line of plain text. */
void http_refuse(struct http_reply *reply, enum http_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
