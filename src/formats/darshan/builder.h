/* Puts together a log of format 3.41 in memory, compressing records as they come. As with a buffer,
 * running out of memory shows at the end. */
#pragma once

#include "formats/darshan/records.h"

struct darshan_builder;

/* NULL when out of memory. */
struct darshan_builder *darshan_builder_create(void);
void darshan_builder_destroy(struct darshan_builder *builder);

void darshan_builder_name(struct darshan_builder *builder, uint64_t id, const char *name);
/* A record of a trace must be followed by as many segments as it counts. */
void darshan_builder_record(struct darshan_builder *builder, enum darshan_module module,
                            const struct darshan_record *record);
void darshan_builder_segment(struct darshan_builder *builder, enum darshan_module module,
                             const struct darshan_segment *segment);
/* Records of a module that is not understood, as another log has them. */
void darshan_builder_verbatim(struct darshan_builder *builder, enum darshan_module module,
                              uint32_t version, const void *data, size_t bytes);
void darshan_builder_partial(struct darshan_builder *builder, enum darshan_module module);

/* Appends the log to an empty buffer. Of `head` it uses the job, metadata, command and mounts; the
 * last two are cut to the room that the format has. */
int darshan_builder_finish(struct darshan_builder *builder, const struct darshan_log *head,
                           struct buffer *log, struct error *error);
