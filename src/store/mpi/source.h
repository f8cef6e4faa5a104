/* A record's MPI data as the source of a job's: see model/mpi.h. */
#pragma once

#include "model/job.h"
#include "store/database.h"
#include "store/mpi/trace_codec.h"

/* It has its own counts, since the job's MPI data may move to another job. */
struct mpi_source {
    struct database *database;
    size_t process_count, region_count, site_count;
    struct trace_maps *maps; /* by process */
    sqlite3_stmt *select_block;
    struct block_codec codec;
};

/* Reads the definitions, if the record has any. The job has its nodes, and owns the database. */
int mpi_source_load(struct database *database, struct job *job, struct error *error);

int mpi_source_visit(void *source, const struct mpi_visitor *visitor, struct error *error);
int mpi_source_read_block(void *source, const struct trace_thread *thread, size_t index,
                          struct trace_block *block, struct error *error);
