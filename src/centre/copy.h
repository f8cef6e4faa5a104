/* Copies one store into another, of either kind. Rows keep their versions, so a copy that was
 * interrupted is finished by making it again. */
#pragma once

#include "centre/import.h"

/* Gives 1, 0 if `address` is no store, or -1. */
int copy_store(struct centre *centre, const char *address, const struct import_options *options,
               size_t *row_count, struct error *error);
