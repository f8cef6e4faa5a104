/* Follows requests, and matches sends with receives: first in, first out, for each sender,
 * receiver, communicator and tag. */
#pragma once

#include "trace/state.h"

/* Any detail but a put or a get. `call` is the one that it belongs to, or NULL. */
void messages_take(struct replay *replay, int32_t process, int32_t thread,
                   const struct trace_event *event, struct call *call);
/* Nothing that the process does from now on is matched. */
void messages_end_process(struct replay *replay, int32_t process, bool is_cut);
/* Counts the messages to a process as unmatched: those that wait, and all later ones. */
void messages_abandon(struct replay *replay, int32_t process);
