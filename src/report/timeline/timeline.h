/* The timeline of a job's traced calls, states, messages and file operations, as a pyramid of tiles
 * over time and rows. Coarse tiles hold the mix of what happened, and the finest single events.
 * Memory stays bounded; the tiles of a large trace lie in a nameless file in $TMPDIR. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "model/job.h"
#include "trace/replay.h"

/* Reads the whole trace. Of a job without one it gives an empty timeline. The job must outlive it.
 */
struct sheet *timeline_create(const struct job *job, struct error *error);
/* The same in two steps, between which the caller has the trace replayed to `visitor`. */
struct sheet *timeline_start(const struct job *job, struct replay_visitor *visitor,
                             struct error *error);
int timeline_finish(struct sheet *sheet, struct error *error);
void timeline_destroy(struct sheet *sheet);

/* Writes what the page needs besides the tiles; nothing for an empty timeline. */
void timeline_describe(const struct sheet *sheet, struct json *json, const char *key);

size_t timeline_tile_count(const struct sheet *sheet);
/* Appends a tile, as web/src/timeline/tile.ts reads it. */
int timeline_read_tile(const struct sheet *sheet, size_t index, struct buffer *out,
                       struct error *error);
/* Writes tiles as HTML elements, the coarsest first, in at most that many bytes. Gives 1 if all did
 * fit, 0 if not, or -1. */
int timeline_embed(const struct sheet *sheet, FILE *out, size_t room_bytes, struct error *error);
