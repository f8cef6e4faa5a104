/* The `figures` of a job's row and of a load's. A question reads those of a month at once, so they
 * are smaller than fields: each is a letter, a name with its NUL, and two 32-bit floats. Readers
 * skip the letters and metrics that they do not know. */
#pragma once

#include "analysis/fleet/history.h"
#include "store/db/tables.h"

/* What a row's other columns do not hold. */
void figures_put_footprint(struct buffer *out, const struct footprint *footprint);
/* The footprint points into the row. */
void figures_read_footprint(const struct job_row *row, struct footprint *footprint);

/* Times are kept from the start of the row's step. */
void figures_put_loads(struct buffer *out, const struct load loads[RESOURCE_COUNT],
                       int64_t start_unix_s);
void figures_read_loads(const struct load_row *row, struct load loads[RESOURCE_COUNT]);
