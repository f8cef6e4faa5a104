/* A record's tables of MPI data, with their checksums. See docs/file-formats.md. */
#pragma once

#include "model/mpi.h"
#include "store/database.h"

/* In the order in which a reader needs them. Each row's cells are in the order of its columns. */
enum mpi_table {
    MPI_TABLE_SUMMARY,
    MPI_TABLE_REGIONS,
    MPI_TABLE_SITES,
    MPI_TABLE_PROCESSES,
    MPI_TABLE_COMMUNICATORS,
    MPI_TABLE_INDICES,
    MPI_TABLE_THREADS,
    MPI_TABLE_CALLS,
    MPI_TABLE_PAIRS,
    MPI_TABLE_SIZES,
    MPI_TABLE_HEAT,
    MPI_TABLE_PENDING,
    MPI_TABLE_COUNT
};

/* NULL in the table is MPI_NONE, or bytes with no data. A text that was read ends in NUL. */
struct cell {
    int64_t integer;
    struct bytes bytes;
};

#define INTEGER_CELL(value) ((struct cell){.integer = (int64_t)(value)})
#define BLOB_CELL(value) ((struct cell){.bytes = (value)})
struct cell text_cell(const char *text);

/* Set the database; the rest starts at zero. */
struct mpi_tables {
    struct database *database;
    sqlite3_stmt *inserts[MPI_TABLE_COUNT], *insert_block; /* NULL until the tables are made */
    uint32_t checksums[MPI_TABLE_COUNT];
    struct buffer scratch;
};

int mpi_tables_insert(struct mpi_tables *tables, enum mpi_table table, const struct cell *cells,
                      struct error *error);
int mpi_tables_insert_block(struct mpi_tables *tables, int64_t thread, int64_t number,
                            struct bytes data, struct error *error);
/* Stores the checksums, if anything was inserted. */
int mpi_tables_finish(struct mpi_tables *tables, struct error *error);
void mpi_tables_release(struct mpi_tables *tables);

bool mpi_tables_exist(struct database *database);
/* A table is checked as it is read, so damage may come to light only after its last row. */
int mpi_tables_scan(struct database *database, enum mpi_table table,
                    int (*read_row)(void *context, const struct cell *cells, struct error *error),
                    void *context, struct error *error);

/* The caller resets the statement once it has used the data, and finalizes it in the end. Gives 0,
 * ROW_DAMAGED or -1. */
int mpi_tables_read_block(struct database *database, sqlite3_stmt **select, int64_t thread,
                          int64_t number, struct bytes *data, struct error *error);
