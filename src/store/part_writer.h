/* Appends one node's measurements to its part. Everything waits in memory for the next flush, and
 * what a flush cannot write waits for a later one. Past a bound, samples are dropped and counted.
 */
#pragma once

#include "model/job.h"
#include "wire/frame.h"
#include "wire/part.h"

struct part_writer;

/* Creates an empty part, named for the header's node and run, in a folder that exists. Unless it
 * leads, it takes a further number where that name is in use. */
struct part_writer *part_writer_create(const char *folder, const struct part_header *header,
                                       struct error *error);
void part_writer_destroy(struct part_writer *writer);
const char *part_writer_path(const struct part_writer *writer);

/* Comes before all else. It is apart from the above, which can be slow, because it sets time 0. */
void part_writer_begin(struct part_writer *writer, const struct part_header *header);
/* Declares the next channel, like `series` and rounded to `quantum`, before the first sample. */
int part_writer_add_channel(struct part_writer *writer, const struct series *series, double quantum,
                            struct error *error);
/* One value for each channel, or NULL to mark that nothing was measured up to this time. */
void part_writer_add_sample(struct part_writer *writer, int64_t time_us, const double *values);
void part_writer_add_anchor(struct part_writer *writer, const struct anchor *anchor);

/* Each replaces what an earlier call said. The second takes the job's programs and unavailable[]
 * as the node's. */
void part_writer_describe_job(struct part_writer *writer, const struct job *job);
void part_writer_describe_node(struct part_writer *writer, const struct job *job,
                               const struct node *node);
/* Adds a small frame, unless the bound is reached. */
void part_writer_add_note(struct part_writer *writer, enum frame_type type, struct bytes payload);
/* Adds a frame of which there can be many, and writes it soon. False if it had to be dropped. */
bool part_writer_add_bulk(struct part_writer *writer, enum frame_type type, struct bytes payload);
/* From here on nothing is dropped. Call it before the last sample and descriptions. */
void part_writer_lift_bound(struct part_writer *writer);
void part_writer_end(struct part_writer *writer);

int part_writer_flush(struct part_writer *writer, struct error *error);

/* Whether the file is still where it was made, with all that was added. */
bool part_writer_is_whole(const struct part_writer *writer);
/* The path of a whole copy in memory, which lasts as long as the writer, or NULL. */
const char *part_writer_rescue(struct part_writer *writer);
