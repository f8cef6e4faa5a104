/* Carries the spool's batches to a server. It has a thread of its own, so that no server, name
 * lookup or handshake can hold up a sample. */
#pragma once

#include "agent/spool.h"

struct courier_options {
    const char **servers; /* in order of preference */
    size_t server_count;
    const char *token_file, *ca_file; /* either may be NULL */
};

struct courier;

/* The options and the spool must outlive it. */
struct courier *courier_start(const struct courier_options *options, struct spool *spool,
                              struct error *error);
/* Goes on sending for up to two seconds. What is left stays in the spool. */
void courier_stop(struct courier *courier);

/* Becomes readable when a server's answer has text, or is the first to have none. */
int courier_descriptor(const struct courier *courier);
/* Replaces `answer` by that. */
void courier_take_answer(struct courier *courier, struct buffer *answer);
