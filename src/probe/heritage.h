/* What the programs that this one starts get of the probe. A launcher's daemons and ranks are given
 * it, and a program that could not see it is spared the loader's complaint. */
#pragma once

#include <stdbool.h>

/* Called once, from the library's constructor, with the lists that the kernel gave the program. */
void probe_heritage_start(char **arguments, char **first_environment);

/* Whether an exec with this environment needs the call below. */
bool probe_heritage_matters(char *const *environment);
/* Calls `start` with changed copies of the two lists, and gives its result. The copies are on the
 * stack, since the caller may be a child of vfork. */
int probe_heritage_start_program(int (*start)(void *context, char *const *arguments,
                                              char *const *environment),
                                 void *context, char *const *arguments, char *const *environment);
