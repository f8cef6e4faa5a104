#include <stdlib.h>

#include "base/units.h"
#include "centre/watches.h"
#include "cli/command.h"
#include "cli/place.h"
#include "cli/site/client.h"
#include "cli/site/commands.h"

enum {
    OPTION_INTERVAL = 256,
    OPTION_FOR,
    OPTION_CLUSTER,
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct watch *watch = state->input;
    struct error error;

    if (key == OPTION_INTERVAL || key == OPTION_FOR) {
        if (units_parse_duration(argument,
                                 key == OPTION_FOR ? &watch->length_s : &watch->interval_s) < 0)
            argp_error(state, "'%s' is not a time such as 100ms, 2s or 10m", argument);
    } else if (key == OPTION_CLUSTER) {
        watch->cluster = argument;
    } else if (key == ARGP_KEY_ARG && !watch->id) {
        watch->id = argument;
    } else if (key == ARGP_KEY_SUCCESS) {
        if (!watch->id)
            argp_error(state, "name the job");
        if (watches_check(watch, &error) < 0)
            argp_error(state, "%s", error.text);
        place_require(state);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static int tell_store(const struct watch *watch, struct error *error)
{
    struct centre *centre = centre_open(place.db, DB_EXISTING, NULL, error);
    int found = centre ? watches_put(centre, watch, error) : -1;

    centre_close(centre);
    return found ? found : error_set(error, "%s: no such job is known to be running", watch->id);
}

static int tell_server(const struct watch *watch, struct error *error)
{
    struct client_request request = {.is_post = true};
    struct buffer answer = {0};
    char interval[32], length[32];

    snprintf(interval, sizeof(interval), "%.3f", watch->interval_s);
    snprintf(length, sizeof(length), "%.3f", watch->length_s);
    client_add_segment(&request, "watch");
    client_add_argument(&request, "job", watch->id);
    client_add_argument(&request, "cluster", watch->cluster);
    client_add_argument(&request, "interval", interval);
    client_add_argument(&request, "for", length);
    int status = client_fetch(&request, &answer, error);
    buffer_release(&answer);
    return status;
}

int watch_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"interval", OPTION_INTERVAL, "TIME", 0, "Between two samples, from 100ms (default: 1s)",
         0},
        {"for", OPTION_FOR, "TIME", 0, "How long, up to 24h; 0 ends a watch (default: 10m)", 0},
        {"cluster", OPTION_CLUSTER, "NAME", 0, "The cluster whose job is meant", 0},
        {0},
    };
    const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "JOB",
        .doc =
            "Has the agents sample one running job closely for a while. Only an operator may ask."
            "\vExample:\n  sonde watch --server https://sonde:7663 --interval 100ms 48213",
        .children = (const struct argp_child[]){{.argp = &place_parser, .group = 1}, {0}},
    };
    struct watch watch = {.interval_s = WATCH_USUAL_INTERVAL_S, .length_s = WATCH_USUAL_LENGTH_S};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &watch);
    if ((place.db ? tell_store : tell_server)(&watch, &error) < 0)
        return command_fail(&error);
    if (watch.length_s > 0)
        printf("Sampling every %s for the next %s.", units_duration(watch.interval_s).text,
               units_duration(watch.length_s).text);
    else
        printf("The watch ends.");
    puts(" Each agent hears of it within a minute.");
    return EXIT_SUCCESS;
}
