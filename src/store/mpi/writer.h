/* Adds a node's MPI data to its part. While the part cannot be written, definitions and the latest
 * profiles wait in memory, and a trace ends, so that no frame ever lacks an earlier one. */
#pragma once

#include "store/io_writer.h"
#include "store/mpi/codec.h"

struct mpi_writer;
/* What is written of one process. */
struct mpi_log;

/* A trace that was asked for takes its room from `io`'s. NULL when out of memory. */
struct mpi_writer *mpi_writer_create(struct part_writer *part, struct io_writer *io, bool traced);
void mpi_writer_destroy(struct mpi_writer *writer);
/* Whether events are still of use. */
bool mpi_writer_is_tracing(const struct mpi_writer *writer);
/* Notes that the node has ranks. Their share of the job's bounds a trace that nobody asked for. */
void mpi_writer_note_ranks(struct mpi_writer *writer, double share);
/* Tries again what has been waiting. */
void mpi_writer_flush(struct mpi_writer *writer);

/* NULL when out of memory. */
struct mpi_log *mpi_log_open(struct mpi_writer *writer);
/* For entries that define what later profiles and events refer to. */
struct buffer *mpi_log_definitions(struct mpi_log *log);
/* The entries, with the identity first, replace the earlier ones. Set one before any event. */
void mpi_log_set_profile(struct mpi_log *log, struct buffer *entries);
void mpi_log_add_events(struct mpi_log *log, int32_t thread, const struct trace_block *block);
/* Writes the blocks that are not yet full. */
void mpi_log_flush_events(struct mpi_log *log);
/* Takes the probe's running count of calls past the end of a thread's trace. */
void mpi_log_note_lost_calls(struct mpi_log *log, int32_t thread, int64_t calls);
void mpi_log_close(struct mpi_log *log);
