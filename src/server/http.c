#include "server/http.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"

#if MHD_VERSION < 0x00097002
typedef int result;
#else
typedef enum MHD_Result result;
#endif

enum {
    MOST_CONNECTIONS = 256,
    IDLE_S = 120,
};

struct http_server {
    struct MHD_Daemon *daemon;
    uint16_t port;
    http_handler *handler;
    void *context;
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

static result send_reply(struct MHD_Connection *connection, struct http_reply *reply)
{
    struct MHD_Response *response =
        reply->body.failed ? NULL
                           : MHD_create_response_from_buffer(reply->body.length, reply->body.data,
                                                             MHD_RESPMEM_MUST_FREE);

    if (!response) {
        buffer_release(&reply->body);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply->content_type);
    for (size_t i = 0; i < ARRAY_LENGTH(common_headers); i++)
        MHD_add_response_header(response, common_headers[i].name, common_headers[i].value);

    result queued = MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

static result request_cb(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *upload,
                         size_t *upload_bytes, void **state)
{
    struct http_server *server = context;
    const struct http_request request = {method, path, connection};
    struct http_reply reply = {.status = HTTP_OK, .content_type = "application/octet-stream"};

    (void)version;
    (void)upload;
    /* A reply to the first call, which has only the headers, would end the connection. */
    if (!*state || *upload_bytes) {
        *state = server;
        *upload_bytes = 0;
        return MHD_YES;
    }
    server->handler(server->context, &request, &reply);
    return send_reply(connection, &reply);
}

/* Done here because libmicrohttpd does not say why it could not. */
static int open_socket(const char *address, uint16_t *port, struct error *error)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_port = htons(*port)};
    socklen_t length = sizeof(place);

    if (inet_pton(AF_INET, address, &place.sin_addr) != 1)
        return error_set(error, "%s is not an IPv4 address", address);

    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 ||
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(listener, (struct sockaddr *)&place, length) < 0 || listen(listener, SOMAXCONN) < 0 ||
        getsockname(listener, (struct sockaddr *)&place, &length) < 0) {
        error_format_errno(error, "cannot listen on %s:%u", address, *port);
        if (listener >= 0)
            close(listener);
        return -1;
    }
    *port = ntohs(place.sin_port);
    return listener;
}

struct http_server *http_start(const char *address, uint16_t port, http_handler *handler,
                               void *context, struct error *error)
{
    int listener = open_socket(address, &port, error);

    if (listener < 0)
        return NULL;

    struct http_server *server = malloc(sizeof(*server));
    if (server) {
        *server = (struct http_server){.port = port, .handler = handler, .context = context};
        server->daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL,
                                          request_cb, server, MHD_OPTION_LISTEN_SOCKET, listener,
                                          MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS,
                                          MHD_OPTION_CONNECTION_TIMEOUT, IDLE_S, MHD_OPTION_END);
        if (server->daemon)
            return server;
    }
    error_format(error, "cannot start the server on %s:%u", address, port);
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

bool http_host_is_loopback(const struct http_request *request)
{
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    const char *host = http_header(request, "Host");

    for (size_t i = 0; host && i < ARRAY_LENGTH(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = host + strlen(names[i]);
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

void http_refuse(struct http_reply *reply, enum http_status status, const char *reason)
{
    reply->status = status;
    reply->content_type = "text/plain; charset=utf-8";
    buffer_release(&reply->body);
    buffer_printf(&reply->body, "%s\n", reason);
}
