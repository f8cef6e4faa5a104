#include "server/http.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

#if MHD_VERSION < 0x00097002
typedef int result;
#else
typedef enum MHD_Result result;
#endif

enum {
    /* Longer than an agent's pause between two batches. */
    IDLE_S = 150,
    /* For the headers and for reading: 160 MB with 10,000 agents. */
    CONNECTION_BYTES = 16 << 10,
    /* Of all the bodies that are being read or wait for their turn. */
    MOST_HELD_BYTES = 512 << 20,
    /* A client that is cut off while it sends may never read why. So this much is thrown away. */
    MOST_DRAINED_BYTES = 256 << 20,
};

struct http_server {
    struct MHD_Daemon *daemon;
    uint16_t port;
    struct http_options options;
    size_t held_bytes;
};

struct exchange {
    struct http_request request;
    size_t received_bytes, held_bytes;
    bool is_answered, is_deferred;
    max_align_t own[];
};

static const struct {
    const char *name, *value;
} common_headers[] = {
    {"Cache-Control", "no-store"},
    {"Referrer-Policy", "no-referrer"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
};

static struct MHD_Response *make_response(struct http_reply *reply)
{
    struct MHD_Response *response = NULL;

    if (reply->file) {
        int copy = fcntl(fileno(reply->file), F_DUPFD_CLOEXEC, 0);
        if (copy >= 0 &&
            !(response = MHD_create_response_from_fd64((uint64_t)ftello(reply->file), copy)))
            close(copy);
    } else if (!reply->body.failed &&
               (response = MHD_create_response_from_buffer(reply->body.length, reply->body.data,
                                                           MHD_RESPMEM_MUST_FREE))) {
        reply->body = (struct buffer){0};
    }
    return response;
}

static result send_reply(struct MHD_Connection *connection, struct http_reply *reply)
{
    struct MHD_Response *response = reply->headers.failed ? NULL : make_response(reply);

    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    for (size_t i = 0; i < ARRAY_LENGTH(common_headers); i++)
        MHD_add_response_header(response, common_headers[i].name, common_headers[i].value);
    for (size_t at = 0; at < reply->headers.length;) {
        const char *name = reply->headers.data + at, *value = name + strlen(name) + 1;
        MHD_add_response_header(response, name, value);
        at += strlen(name) + strlen(value) + 2;
    }

    result queued = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

static void refuse_size(struct http_request *request)
{
    http_refuse(&request->reply, HTTP_TOO_LARGE, "This request's body may have at most %zu bytes.",
                request->most_body_bytes);
}

static result begin(struct http_server *server, struct exchange *exchange)
{
    struct http_request *request = &exchange->request;
    const char *length = http_header(request, "Content-Length");
    unsigned long long bytes = length ? strtoull(length, NULL, 10) : 0;

    if (server->options.admit)
        server->options.admit(server->options.context, request);
    if (request->reply.status == HTTP_OK && server->options.admit &&
        bytes > request->most_body_bytes)
        refuse_size(request);
    exchange->is_answered = request->reply.status != HTTP_OK;
    /* A reply to this first call ends the connection, with the body unread. */
    bool cuts_off = bytes > MOST_DRAINED_BYTES || http_header(request, "Expect");
    return exchange->is_answered && cuts_off ? send_reply(request->connection, &request->reply)
                                             : MHD_YES;
}

static result take_body(struct http_server *server, struct exchange *exchange, const char *data,
                        size_t bytes)
{
    struct http_request *request = &exchange->request;

    exchange->received_bytes += bytes;
    if (exchange->is_answered || !server->options.admit)
        return exchange->received_bytes > MOST_DRAINED_BYTES ? MHD_NO : MHD_YES;
    if (exchange->received_bytes > request->most_body_bytes) {
        refuse_size(request);
    } else if (server->held_bytes + bytes > MOST_HELD_BYTES ||
               !buffer_reserve(&request->body, bytes)) {
        http_refuse(&request->reply, HTTP_UNAVAILABLE, "The server is busy. Try again later.");
    } else {
        buffer_append(&request->body, data, bytes);
        server->held_bytes += bytes;
        exchange->held_bytes += bytes;
    }
    exchange->is_answered = request->reply.status != HTTP_OK;
    return MHD_YES;
}

static result request_cb(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *upload,
                         size_t *upload_bytes, void **state)
{
    struct http_server *server = context;
    struct exchange *exchange = *state;
    size_t bytes = *upload_bytes;

    (void)version;
    if (!exchange) {
        if (!(*state = exchange = calloc(1, sizeof(*exchange) + server->options.own_bytes)))
            return MHD_NO;
        exchange->request = (struct http_request){
            method, path, .reply = {.status = HTTP_OK, .content_type = "application/octet-stream"},
            .own = exchange->own, .connection = connection};
        return begin(server, exchange);
    }
    *upload_bytes = 0;
    if (bytes)
        return take_body(server, exchange, upload, bytes);
    if (!exchange->is_answered) {
        exchange->is_answered = true;
        server->options.answer(server->options.context, &exchange->request);
        if (exchange->is_deferred)
            return MHD_YES;
    }
    return send_reply(connection, &exchange->request.reply);
}

static void completed_cb(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode code)
{
    struct http_server *server = context;
    struct exchange *exchange = *state;

    (void)connection, (void)code;
    if (!exchange)
        return;
    server->held_bytes -= exchange->held_bytes;
    if (exchange->request.reply.file)
        fclose(exchange->request.reply.file);
    buffer_release(&exchange->request.body);
    buffer_release(&exchange->request.reply.body);
    buffer_release(&exchange->request.reply.headers);
    free(exchange);
    *state = NULL;
}

void http_defer(struct http_request *request)
{
    ((struct exchange *)request)->is_deferred = true;
    MHD_suspend_connection(request->connection);
}

void http_resume(struct http_request *request)
{
    MHD_resume_connection(request->connection);
}

/* For freeaddrinfo(), or NULL. */
static struct addrinfo *resolve(const char *listen, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    const char *colon = strrchr(listen, ':');
    struct addrinfo *found = NULL;
    char host[256];

    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")] ||
        strtoul(colon + 1, NULL, 10) > UINT16_MAX) {
        error_format(error, "%s is not HOST:PORT", listen);
        return NULL;
    }
    int bracket = *listen == '[' && colon[-1] == ']';
    snprintf(host, sizeof(host), "%.*s", (int)(colon - listen) - 2 * bracket, listen + bracket);
    int code = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &found);
    if (code)
        error_format(error, "cannot listen on %s: %s", listen, gai_strerror(code));
    return code ? NULL : found;
}

/* "localhost" is both, and most clients try IPv4. */
static const struct addrinfo *choose_address(const struct addrinfo *found)
{
    for (const struct addrinfo *item = found; item; item = item->ai_next)
        if (item->ai_family == AF_INET)
            return item;
    return found;
}

struct in6_addr http_map_address(const struct sockaddr *address)
{
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    if (address->sa_family == AF_INET6)
        return ((const struct sockaddr_in6 *)address)->sin6_addr;
    memcpy(&mapped.s6_addr[12], &((const struct sockaddr_in *)address)->sin_addr, 4);
    return mapped;
}

int http_is_loopback(const char *listen, struct error *error)
{
    struct addrinfo *found = resolve(listen, error);

    if (!found)
        return -1;
    struct in6_addr address = http_map_address(choose_address(found)->ai_addr);
    freeaddrinfo(found);
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == 127);
}

/* Done here because libmicrohttpd does not say why it could not. */
static int open_socket(const char *address, uint16_t *port, struct error *error)
{
    struct addrinfo *found = resolve(address, error);
    struct sockaddr_in6 bound = {0}; /* whose port lies where that of IPv4 does */

    if (!found)
        return -1;
    const struct addrinfo *place = choose_address(found);
    int listener = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(listener, place->ai_addr, place->ai_addrlen) < 0 || listen(listener, 1 << 16) < 0 ||
        getsockname(listener, (struct sockaddr *)&bound, &(socklen_t){sizeof(bound)}) < 0) {
        error_format_errno(error, "cannot listen on %s", address);
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    freeaddrinfo(found);
    *port = ntohs(bound.sin6_port);
    return listener;
}

static struct MHD_Daemon *start_daemon(struct http_server *server, int listener)
{
    const struct http_options *options = &server->options;
    const struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_AUTO_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME;

    return MHD_start_daemon(flags | (options->key ? MHD_USE_TLS : 0), 0, NULL, NULL, request_cb,
                            server, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT,
                            options->most_connections, MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S,
                            MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
                            MHD_OPTION_NOTIFY_COMPLETED, completed_cb, server, MHD_OPTION_ARRAY,
                            options->key ? tls : &tls[ARRAY_LENGTH(tls) - 1], MHD_OPTION_END);
}

struct http_server *http_start(const struct http_options *options, struct error *error)
{
    uint16_t port;
    int listener = open_socket(options->listen, &port, error);

    if (listener < 0)
        return NULL;

    struct http_server *server = malloc(sizeof(*server));
    if (server) {
        *server = (struct http_server){.port = port, .options = *options};
        if ((server->daemon = start_daemon(server, listener)))
            return server;
    }
    error_format(error, "cannot start the server on %s%s", options->listen,
                 options->key ? ": the certificate and its key must be a pair, in PEM" : "");
    close(listener);
    free(server);
    return NULL;
}

uint16_t http_port(const struct http_server *server)
{
    return server->port;
}

void http_stop(struct http_server *server)
{
    if (server)
        MHD_stop_daemon(server->daemon);
    free(server);
}

const char *http_header(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_cookie(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name);
}

const char *http_argument(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

struct argument_walk {
    int (*visit)(void *context, const char *name, const char *value);
    void *context;
    int status;
};

static result argument_cb(void *context, enum MHD_ValueKind kind, const char *name,
                          const char *value)
{
    struct argument_walk *walk = context;

    (void)kind;
    walk->status = *name ? walk->visit(walk->context, name, value ? value : "") : 0;
    return walk->status < 0 ? MHD_NO : MHD_YES;
}

int http_each_argument(const struct http_request *request,
                       int (*visit)(void *context, const char *name, const char *value),
                       void *context)
{
    struct argument_walk walk = {visit, context, 0};

    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, argument_cb, &walk);
    return walk.status;
}

struct in6_addr http_client(const struct http_request *request)
{
    return http_map_address(
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)
            ->client_addr);
}

bool http_host_is_loopback(const struct http_request *request)
{
    static const char *const names[] = {"127.", "localhost", "[::1]"};
    const char *host = http_header(request, "Host");

    for (size_t i = 0; host && i < ARRAY_LENGTH(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = host + (i ? strlen(names[i]) : strspn(host, "0123456789."));
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

void http_add_header(struct http_reply *reply, const char *name, const char *value)
{
    buffer_append(&reply->headers, name, strlen(name) + 1);
    buffer_append(&reply->headers, value, strlen(value) + 1);
}

void http_refuse(struct http_reply *reply, enum http_status status, const char *format, ...)
{
    va_list arguments;

    reply->status = status;
    reply->content_type = "text/plain; charset=utf-8";
    if (reply->file)
        fclose(reply->file);
    reply->file = NULL;
    buffer_release(&reply->body);
    va_start(arguments, format);
    buffer_vprintf(&reply->body, format, arguments);
    va_end(arguments);
    if (reply->body.data) {
        text_make_printable(reply->body.data);
        reply->body.length = strlen(reply->body.data);
    }
    buffer_add(&reply->body, "\n");
    if (status == HTTP_UNAVAILABLE || status == HTTP_TOO_MANY_REQUESTS)
        http_add_header(reply, "Retry-After", "5");
}
