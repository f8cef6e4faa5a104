#include "cli/command.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int command_fail(const struct error *error)
{
    error_print(error);
    return EXIT_FAILURE;
}

int command_exec(const char *name, char **argv)
{
    char self[PATH_MAX], program[PATH_MAX + NAME_MAX];
    struct error error;

    if (!realpath("/proc/self/exe", self)) {
        error_format_errno(&error, "cannot find %s from /proc/self/exe", name);
        return command_fail(&error);
    }
    *strrchr(self, '/') = '\0';
    snprintf(program, sizeof(program), "%s/%s", self, name);
    execv(program, argv);
    error_format_errno(&error, "cannot start %s", program);
    return command_fail(&error);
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
