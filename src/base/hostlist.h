/* Lists of hosts in Slurm's notation: n[01-04,07],login1. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

/* Appends the names in natural order, folded into ranges with their padding kept. Sorts `names`. */
void hostlist_format(struct buffer *out, const char **names, size_t count);

enum {
    HOSTLIST_MAX_NAME_BYTES = 256,
    /* The largest machine has 159,000 nodes. */
    HOSTLIST_MAX_NAMES = 1 << 18,
};

/* Appends each name of a list, with its NUL, in the list's order. A name may have several ranges.
 * Gives their number, or -1 if the list is malformed or past a limit above. */
long hostlist_expand(struct buffer *names, const char *list);
/* The same number, in a time that does not grow with it. */
long hostlist_count(const char *list);
/* These two take a well-formed list, and do not expand it. The first gives false if it is empty. */
bool hostlist_first(const char *list, char name[HOSTLIST_MAX_NAME_BYTES]);
bool hostlist_holds(const char *list, const char *name);

/* The length of a name without its domain. An IPv4 address keeps its dots. */
size_t hostlist_short_length(const char *name);
