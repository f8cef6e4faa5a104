#include <stdlib.h>
#include <unistd.h>

#include "cli/input.h"
#include "cli/place.h"
#include "cli/site/commands.h"
#include "report/timeline/timeline.h"
#include "server/viewer.h"

enum {
    MOST_CONNECTIONS = 256,
};

static const char loopback[] = "127.0.0.1";

struct options {
    struct operands inputs;
    uint16_t port;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if (key != 'p')
        return command_parse_operands(key, state, &options->inputs);

    long port = viewer_parse_below(argument, UINT16_MAX + 1);
    if (port < 0)
        argp_error(state, "the port must be a number up to 65535");
    options->port = (uint16_t)port;
    return 0;
}

static void request_cb(void *viewer, struct http_request *request)
{
    if (http_host_is_loopback(request))
        viewer_answer(viewer, request->method, request->path, &request->reply);
    else
        http_refuse(&request->reply, HTTP_FORBIDDEN, "Open this page as 127.0.0.1 or localhost.");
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
    struct sheet *timeline = NULL;
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &options);

    struct diagnosis *diagnosis = input_diagnose_and_draw(options.inputs, &timeline, &error);
    int status = diagnosis ? viewer_prepare(&viewer, diagnosis, timeline, &error) : -1;
    if (status == 0)
        status = serve(&viewer, options.port, &error);
    else if (diagnosis)
        error_format_prefix(&error, "%s", options.inputs.items[0]);
    timeline_destroy(timeline);
    free(viewer.page);
    input_close(diagnosis);
    return status == 0 ? EXIT_SUCCESS : command_fail(&error);
}
