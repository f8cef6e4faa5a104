/* Requests to the server's routes, over a socket, on a store that is new for each input. The lanes'
 * and the worker's jobs are done in line, so that an input always does the same. */
#include <arpa/inet.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"
#include "centre/expiry.h"
#include "centre/tasks.h"
#include "fuzz/fuzz.h"
#include "fuzz/pieces.h"
#include "fuzz/stored.h"
#include "server/routes.h"

/* A piece of any other kind is a frame of the body. */
enum kind {
    HEAD = 'H',   /* begins a request: "METHOD TARGET", and a header on each further line */
    TEXT = 'T',   /* of the body, as it is */
    GZIP = 'Z',   /* the same, compressed */
    RECORD = 'R', /* a sound record, whose first bytes are replaced by those of the piece */
};

enum {
    MOST_REQUESTS = 16
};

static const char TOKENS[] = "op\nag agent\nme metrics\nal user alice\n";
static struct service service = {.read_rate.requests_per_s = INFINITY,
                                 .write_rate.requests_per_s = INFINITY};
static struct centre *centre;
static struct buffer empty_store;
static struct error error;

static void answer_cb(void *context, struct http_request *request)
{
    const struct call *call = request->own;

    (call->route->lane == LANE_WRITING ? routes_write : routes_read)(context, centre, &request, 1);
}

static void complain_cb(void *context, const struct error *cause)
{
    (void)context, (void)cause;
}

static void do_tasks(void)
{
    for (enum task_kind kind = 0; kind < TASK_KIND_COUNT; kind++)
        require(tasks_run(centre, kind, &(struct task_run){.complain = complain_cb}, &error) == 0);
}

static const char *open_store(void)
{
    const char *path = fuzz_file("store.db", empty_store.data, empty_store.length);

    require((centre = centre_open(path, DB_CREATE, stored_rules(), &error)));
    return path;
}

static void stop(void)
{
    http_stop(service.http);
}

static void start(void)
{
    const struct http_options options = {.listen = "127.0.0.1:0",
                                         .most_connections = 64,
                                         .own_bytes = sizeof(struct call),
                                         .admit = routes_admit,
                                         .answer = answer_cb,
                                         .context = &service};
    const char *path = open_store();

    centre_close(centre);
    require(file_read(path, 1 << 26, &empty_store, &error) == 0);
    service.options = (struct service_options){
        .rules = stored_rules(),
        .access = {.token_file = fuzz_file("tokens", TOKENS, strlen(TOKENS)),
                   .proxies = "127.0.0.1",
                   .user_header = "User",
                   .operators = "root"}};
    require((service.access = access_create(&service.options.access, &error)) &&
            (service.http = http_start(&options, &error)));
    signal(SIGPIPE, SIG_IGN);
    atexit(stop);
}

/* The server closes the connection once it has answered, or has seen that no more will come. */
static void exchange(const struct buffer *request)
{
    const struct sockaddr_in address = {
        AF_INET, htons(http_port(service.http)), {htonl(INADDR_LOOPBACK)}, {0}};
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char reply[1 << 14];

    require(link >= 0 && connect(link, (const void *)&address, sizeof(address)) == 0);
    if (write(link, request->data, request->length) > 0 && shutdown(link, SHUT_WR) == 0)
        while (read(link, reply, sizeof(reply)) > 0)
            continue;
    close(link);
}

static void send_request(struct fuzz_piece head, struct buffer *body)
{
    struct buffer request = {0};

    for (const char *ending = " HTTP/1.1\r\n"; head.body.length; ending = "\r\n") {
        char *line = pieces_take_line(&head);

        buffer_printf(&request, "%s%s", line, ending);
        free(line);
    }
    buffer_printf(&request, "Connection: close\r\nContent-Length: %zu\r\n\r\n", body->length);
    buffer_append(&request, body->data, body->length);
    exchange(&request);
    if (body->length)
        do_tasks();
    buffer_release(&request);
    buffer_release(body);
}

static void add_gzip(struct buffer *body, struct bytes text)
{
    const char *path = fuzz_file("body.gz", "", 0);
    gzFile file = gzopen(path, "w1");

    gzwrite(file, text.data, (unsigned)text.length);
    require(gzclose(file) == Z_OK && file_read(path, 1 << 26, body, &error) == 0);
}

static void add_to_body(struct buffer *body, struct fuzz_piece piece)
{
    if (piece.kind == TEXT || piece.kind == RECORD)
        buffer_append(body, piece.body.data, piece.body.length);
    else if (piece.kind == GZIP)
        add_gzip(body, piece.body);
    else
        pieces_put_frame(body, piece);
    if (piece.kind == RECORD && body->length < 1 << 16) {
        struct buffer record = stored_example("io-record");

        if (piece.body.length < record.length)
            buffer_append(body, record.data + piece.body.length, record.length - piece.body.length);
        buffer_release(&record);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size, false};
    struct fuzz_piece piece;

    if (!service.http)
        start();
    fuzz_empty_folder();
    open_store();

    bool has_more = pieces_next(&input, &piece);
    for (int count = 0; has_more && count < MOST_REQUESTS; count++) {
        struct fuzz_piece head = piece;
        struct buffer body = {0};

        while ((has_more = pieces_next(&input, &piece)) && piece.kind != HEAD)
            add_to_body(&body, piece);
        send_request(head, &body);
    }
    require(expiry_run(centre, centre_now_s(), centre_now_s(), &error) == 0);
    centre_close(centre);
    return 0;
}
