/* A record's tables of file I/O, and the way from them to a visitor. */
#pragma once

#include "model/job.h"
#include "store/database.h"

int io_tables_create(struct database *database, struct error *error);
/* Stores the checksums of the large tables, once they are complete. */
int io_tables_finish(struct database *database, struct error *error);

/* The `source` and `visit` of a job's I/O. The job has its nodes, and its arena holds the source.
 * A table is checked as it is read, so damage may come to light only after its last row. */
void *io_tables_source(struct database *database, struct job *job);
int io_tables_visit(void *source, const struct io_visitor *visitor, struct error *error);
