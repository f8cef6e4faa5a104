/* A command is one file that defines a `struct command`, and one row of the table in main.c. */
#pragma once

#include <argp.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

enum {
    EXIT_USAGE = 2
};

struct command {
    const char *name, *summary;
    /* argv[0] is "sonde NAME", ready for argp. Gives the exit status. */
    int (*main)(int argc, char **argv);
};

/* Prints the error and gives EXIT_FAILURE. */
int command_fail(const struct error *error);
/* Becomes a program that lies beside this one. Returns only on failure, with the exit status. */
int command_exec(const char *name, char **argv);

/* A command's arguments that are not options. */
struct operands {
    char **items;
    size_t count;
};

/* The last case of an argp parser: takes the operands, and requires at least one. */
error_t command_parse_operands(int key, struct argp_state *state, struct operands *operands);

enum {
    JSON_KEY = 0x7001
};
#define JSON_OPTION                                             \
    {                                                           \
        "json", JSON_KEY, NULL, 0, "Print JSON, for scripts", 0 \
    }

/* The arguments of a command that lists things or explains one: [NAME] [--json]. */
struct lookup {
    const char *name;
    bool json;
};

error_t command_parse_lookup(int key, const char *argument, struct lookup *lookup);
