/* `sonde view`: the report's page at /TOKEN/, and its timeline's tiles at /TOKEN/tiles/N,N. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/input.h"
#include "cli/place.h"
#include "cli/site/commands.h"
#include "report/page.h"
#include "report/timeline/timeline.h"
#include "server/http.h"
#include "server/token.h"
#include "wire/bytes.h"

enum {
    MOST_TILES_ASKED = 64,
    MOST_CONNECTIONS = 256,
};

static const char loopback[] = "127.0.0.1";

struct options {
    struct operands inputs;
    uint16_t port;
};

struct viewer {
    char token[TOKEN_LENGTH + 1];
    struct sheet *timeline;
    char *page;
    size_t page_bytes;
};

/* -1 unless the text is a number below the limit, in digits alone. */
static long parse_below(const char *text, size_t limit)
{
    unsigned long value = strtoul(text, NULL, 10);

    return *text && !text[strspn(text, "0123456789")] && value < limit ? (long)value : -1;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if (key != 'p')
        return command_parse_operands(key, state, &options->inputs);

    long port = parse_below(argument, UINT16_MAX + 1);
    if (port < 0)
        argp_error(state, "the port must be a number up to 65535");
    options->port = (uint16_t)port;
    return 0;
}

/* Each after its length. A request for each would take longer than drawing them does. */
static void send_tiles(const struct viewer *viewer, const char *list, struct http_reply *reply)
{
    char *names = strdup(list), *rest = names;
    struct buffer tile = {0};
    struct error error;

    reply->body.failed = !names;
    for (int count = 0; rest && reply->status == HTTP_OK; count++) {
        long index = parse_below(strsep(&rest, ","), timeline_tile_count(viewer->timeline));
        buffer_clear(&tile);
        if (index < 0 || count == MOST_TILES_ASKED)
            http_refuse(reply, HTTP_NOT_FOUND, "There are no such tiles.");
        else if (timeline_read_tile(viewer->timeline, (size_t)index, &tile, &error) < 0)
            http_refuse(reply, HTTP_INTERNAL_ERROR, "%s", error.text);
        else
            bytes_put_counted(&reply->body, bytes_of(&tile));
    }
    buffer_release(&tile);
    free(names);
}

static void request_cb(void *context, struct http_request *request)
{
    static const char tiles[] = "/tiles/";
    const struct viewer *viewer = context;
    struct http_reply *reply = &request->reply;
    const char *token = request->path + (*request->path == '/'), *rest = strchrnul(token, '/');

    if (!http_host_is_loopback(request)) {
        http_refuse(reply, HTTP_FORBIDDEN, "Open this page as 127.0.0.1 or localhost.");
    } else if (!token_matches(viewer->token, token, (size_t)(rest - token)) || !*rest) {
        http_refuse(reply, HTTP_FORBIDDEN, "Use the whole address that sonde view printed.");
    } else if (strcmp(request->method, "GET") != 0 && strcmp(request->method, "HEAD") != 0) {
        http_refuse(reply, HTTP_METHOD_NOT_ALLOWED, "This page can only be read.");
    } else if (strcmp(rest, "/") == 0) {
        reply->content_type = "text/html; charset=utf-8";
        buffer_append(&reply->body, viewer->page, viewer->page_bytes);
    } else if (text_starts_with(rest, tiles)) {
        send_tiles(viewer, rest + strlen(tiles), reply);
    } else {
        http_refuse(reply, HTTP_NOT_FOUND, "There is no such page.");
    }
}

static int prepare(struct viewer *viewer, const struct diagnosis *diagnosis, struct error *error)
{
    if (token_create(viewer->token, error) < 0 ||
        !(viewer->timeline = timeline_create(diagnosis->job, error)))
        return -1;

    FILE *out = open_memstream(&viewer->page, &viewer->page_bytes);
    if (!out)
        return error_no_memory(error);
    int status = page_write_served(out, diagnosis, viewer->timeline, error);
    return fclose(out) != 0 && status == 0 ? error_no_memory(error) : status;
}

static int serve(struct viewer *viewer, uint16_t port, struct error *error)
{
    char host[256] = "HOST";
    char listen[32];

    snprintf(listen, sizeof(listen), "%s:%u", loopback, port);
    endings_hold();
    struct http_server *server =
        http_start(&(struct http_options){.listen = listen,
                                          .most_connections = MOST_CONNECTIONS,
                                          .answer = request_cb,
                                          .context = viewer},
                   error);
    if (!server)
        return -1;
    port = http_port(server);
    printf("http://%s:%u/%s/\n", loopback, port, viewer->token);
    int status = fflush(stdout) == 0 ? 0 : error_errno(error, "cannot write standard output");
    if (status == 0) {
        gethostname(host, sizeof(host) - 1);
        fprintf(stderr,
                "Open that address in a browser, and press Ctrl-C here to stop.\n"
                "From another machine, first run: ssh -N -L %u:%s:%u %s\n",
                port, loopback, port, host);
        endings_await();
    }
    http_stop(server);
    return status;
}

int viewer_main(int argc, char **argv)
{
    static const struct argp_option option_table[] = {
        {"port", 'p', "NUMBER", 0, "Listen on this port (default: any free one)", 0},
        {0},
    };
    const struct argp parser = {
        .options = option_table,
        .parser = parse_option,
        .args_doc = "INPUT...",
        .doc = "Serves the page of `sonde report` to this machine alone, at a secret address, with "
               "every event of a trace of any size.\vExample:\n  sonde view flow-48213.sonde",
        .children = input_options,
    };
    struct options options = {0};
    struct viewer viewer = {0};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &options);

    struct diagnosis *diagnosis = input_diagnose(options.inputs, &error);
    int status = diagnosis ? prepare(&viewer, diagnosis, &error) : -1;
    if (status == 0)
        status = serve(&viewer, options.port, &error);
    else if (diagnosis)
        error_format_prefix(&error, "%s", options.inputs.items[0]);
    timeline_destroy(viewer.timeline);
    free(viewer.page);
    input_close(diagnosis);
    return status == 0 ? EXIT_SUCCESS : command_fail(&error);
}
