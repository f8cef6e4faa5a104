/* Adds a node's file I/O to its part, in batches. Times count from the part's time 0. */
#pragma once

#include "store/io_codec.h"
#include "store/part_writer.h"

struct io_writer;

/* Traced calls past `trace_limit_bytes` in the part are dropped and counted. NULL without memory.
 */
struct io_writer *io_writer_create(struct part_writer *part, int64_t trace_limit_bytes);
void io_writer_destroy(struct io_writer *writer);

/* Each replaces an earlier one with the same number. Heat has at most IO_MAX_HEAT_BINS. */
void io_writer_add_file(struct io_writer *writer, uint32_t number, const struct io_file *file);
void io_writer_add_heat(struct io_writer *writer, uint32_t number, const struct io_heat *heat);
void io_writer_add_operation(struct io_writer *writer, const struct io_operation *operation);
void io_writer_add_mount(struct io_writer *writer, const struct io_mount *mount);

/* Takes room under the limit for a frame of any trace. Once one has not fitted, none does. */
bool io_writer_claim_trace_room(struct io_writer *writer, int64_t bytes);

/* For a part that has no probes, and so no writer. */
void io_writer_add_status(struct part_writer *part, const struct io_status *status);

/* Hands all batches to the part, and the status if it has changed. The writer adds its own losses
 * to those of the status. */
void io_writer_flush(struct io_writer *writer, const struct io_status *status);
