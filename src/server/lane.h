/* Threads that take deferred requests from a queue, each with its own connection to the store. */
#pragma once

#include "centre/centre.h"
#include "server/http.h"

struct lane_options {
    const char *db;
    const struct rules *rules;
    size_t threads, most_waiting, most_at_once;
    /* Fills in the replies, which are sent when it returns. */
    void (*work)(void *context, struct centre *centre, struct http_request *const *requests,
                 size_t count);
    void *context;
};

struct lane *lane_create(const struct lane_options *options, struct error *error);
/* From the server's own thread. It refuses the request if too many wait, or the lane is closed. */
void lane_add(struct lane *lane, struct http_request *request);
/* Answers all that wait, and takes no more. */
void lane_close(struct lane *lane);
void lane_destroy(struct lane *lane);
