/* Lists of hosts in Slurm's notation: n[01-04,07],login1. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"

/* Appends the names in natural order, folded into ranges with their padding kept. Sorts `names`. */
void hostlist_format(struct buffer *out, const char **names, size_t count);
