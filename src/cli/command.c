#include "cli/command.h"

#include <stdlib.h>

int command_fail(const struct error *error)
{
    error_print(error);
    return EXIT_FAILURE;
}

error_t command_parse_operands(int key, struct argp_state *state, struct operands *operands)
{
    if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "no input given");
    if (key != ARGP_KEY_ARGS)
        return ARGP_ERR_UNKNOWN;
    *operands = (struct operands){state->argv + state->next, (size_t)(state->argc - state->next)};
    return 0;
}

error_t command_parse_lookup(int key, const char *argument, struct lookup *lookup)
{
    if (key == JSON_KEY)
        lookup->json = true;
    else if (key == ARGP_KEY_ARG && !lookup->name)
        lookup->name = argument;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}
