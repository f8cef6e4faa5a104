/* The tables of an SLOG2 file: what kinds of shape it has, and whose its timelines are. */
#pragma once

#include "formats/tracing/builder.h"
#include "formats/tracing/bytes.h"

enum slog2_shape {
    SLOG2_INSTANT,
    SLOG2_STATE,
    SLOG2_ARROW,
};

struct slog2_category {
    int32_t index;
    enum slog2_shape shape;
    bool has_tag_and_size; /* an arrow's payload starts with these */
    bool is_used;
    int32_t region_index; /* once it is used; MPI_NONE for MPE's bookkeeping */
    struct mpi_region region;
    UT_hash_handle hh;
};

struct slog2_line {
    int32_t id;
    int32_t world_rank, thread;
    int32_t group, rank;  /* MPE's number of its communicator, and the rank in that */
    int32_t communicator; /* the job's, or MPI_NONE */
    UT_hash_handle hh;
};

struct slog2_tables {
    struct trace_builder *builder;
    struct slog2_category *categories;
    struct slog2_line *lines;
    bool has_world_ranks; /* it was made from CLOG2, and not from CLOG */
    struct arena arena;
};

/* The lines come first. Damage shows as an overrun of the fields. */
void slog2_read_lines(struct slog2_tables *tables, struct fields *fields);
void slog2_read_categories(struct slog2_tables *tables, struct fields *fields);

/* These give NULL for what the tables lack. A category gets its region here. */
const struct slog2_category *slog2_category(struct slog2_tables *tables, int32_t index);
const struct slog2_line *slog2_line(const struct slog2_tables *tables, int32_t id);
void slog2_tables_release(struct slog2_tables *tables);

/* Reads a count of items that each take at least that many bytes. */
static inline size_t slog2_count(struct fields *fields, size_t item_bytes)
{
    size_t count = (uint32_t)fields_int32(fields);

    if (count <= fields_left(fields) / item_bytes)
        return count;
    fields_take(fields, SIZE_MAX);
    return 0;
}
