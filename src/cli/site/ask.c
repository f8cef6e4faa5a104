/* `sonde jobs` and its kin: a question's parameters as options, put to a store or a server. */
#include <stdlib.h>

#include "cli/command.h"
#include "cli/place.h"
#include "cli/site/client.h"
#include "cli/site/commands.h"

enum {
    FIRST_KEY = 0x7200,
    CSV_KEY = FIRST_KEY + PARAMETER_COUNT
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct filter *filter = state->input;
    struct error error;

    if (key == JSON_KEY || key == CSV_KEY)
        return filter_set(filter, PARAMETER_FORMAT, key == JSON_KEY ? "json" : "csv", &error);
    if (key == ARGP_KEY_SUCCESS)
        place_require(state);
    if (key < FIRST_KEY || key >= CSV_KEY)
        return ARGP_ERR_UNKNOWN;
    if (filter_set(filter, (enum parameter)(key - FIRST_KEY), argument ? argument : "1", &error) <
        0)
        argp_error(state, "--%s", error.text);
    return 0;
}

int ask_question(const struct question *question, const struct filter *filter, struct error *error)
{
    struct client_request request = {0};

    if (place.db) {
        struct centre *centre = centre_open(place.db, DB_EXISTING, NULL, error);
        int status = centre ? question->answer(centre, filter, stdout, error) : -1;
        centre_close(centre);
        return status;
    }
    client_add_segment(&request, question->name);
    for (size_t i = 0; i < PARAMETER_COUNT; i++)
        client_add_argument(&request, filter_parameters[i].name, filter->texts[i]);
    return client_send(&request, stdout, error);
}

int ask_main(const struct question *question, int argc, char **argv)
{
    struct argp_option options[PARAMETER_COUNT + 3] = {0};
    const struct argp_child children[] = {{.argp = &place_parser, .group = 1}, {0}};
    const struct argp parser = {options, parse_option, NULL, question->help, children, NULL, NULL};
    struct filter filter = {0};
    struct error error;

    int count = 0;
    if (question->parameters & PARAMETER_BIT(FORMAT)) {
        options[count++] = (struct argp_option)JSON_OPTION;
        options[count++] =
            (struct argp_option){"csv", CSV_KEY, NULL, 0, "Print CSV, for spreadsheets", 0};
        filter_set(&filter, PARAMETER_FORMAT, "text", &error);
    }
    for (int i = 0; i < PARAMETER_COUNT; i++)
        if (question->parameters >> i & 1)
            options[count++] = (struct argp_option){filter_parameters[i].name,     FIRST_KEY + i,
                                                    filter_parameters[i].argument, 0,
                                                    filter_parameters[i].help,     0};
    argp_parse(&parser, argc, argv, 0, NULL, &filter);
    return ask_question(question, &filter, &error) < 0 ? command_fail(&error) : EXIT_SUCCESS;
}
