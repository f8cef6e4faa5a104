/* A question about the whole store is one file that defines a `struct question`, and one row of the
 * table in question.c. It is then a route of the API, and the body of a command of that name. */
#pragma once

#include <stdio.h>

#include "centre/filter.h"

struct question {
    const char *name;
    const char *help;    /* argp's `doc` */
    unsigned parameters; /* PARAMETER_BIT() of each that it takes */
    /* Writes the answer in the filter's format. Failures to write stay in the stream. */
    int (*answer)(struct centre *centre, const struct filter *filter, FILE *out,
                  struct error *error);
};

/* NULL for a name that none has. */
const struct question *question_find(const char *name);
