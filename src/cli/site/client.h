/* Requests to the server that the options name. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "wire/bytes.h"

/* A zeroed one is a GET. */
struct client_request {
    struct buffer path; /* below the API's root; see the two functions below */
    bool is_post;
    struct bytes body;
};

void client_add_segment(struct client_request *request, const char *text);
/* Does nothing for a NULL value. */
void client_add_argument(struct client_request *request, const char *name, const char *value);

/* Sends the request and releases it. Only a good answer goes to `out`. Errors name the server. */
int client_send(struct client_request *request, FILE *out, struct error *error);
/* The same into an empty buffer. */
int client_fetch(struct client_request *request, struct buffer *out, struct error *error);
