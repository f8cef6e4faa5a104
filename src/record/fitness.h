/* Whether the probe can load into a command, judged by its file. */
#pragma once

#include <stdbool.h>

struct fitness {
    const char *obstacle; /* such as "is statically linked"; NULL if none is known */
    bool preload_harms;   /* its loader would complain of the probe, or refuse to start */
};

/* `command` is looked up as execvp() does. For a script, its interpreter counts. */
struct fitness fitness_of(const char *command);
