/* What the service's routes share. A route is a function, and a row of the table in routes.c. */
#pragma once

#include <stdatomic.h>

#include "base/json.h"
#include "centre/delivery.h"
#include "server/rate.h"
#include "server/service.h"

struct counters {
    atomic_ullong samples, batch_bytes, store_failures;
    atomic_ullong refused_access, refused_rate, refused_content;
};

struct service {
    struct service_options options;
    struct buffer certificate, key;
    struct access *access;
    struct rate read_rate, write_rate;
    struct lane *writing, *reading;
    struct worker *worker;
    struct http_server *http;
    struct counters counters;
    /* The writing lane's own. */
    struct buffer watches;
    double watches_read_s, last_complaint_s;
};

/* A request's `own`. */
struct call {
    const struct route *route;
    struct caller caller;
    struct delivery delivery;
    struct buffer batches; /* made from the body, where that is of another format */
};

enum route_lane {
    LANE_NONE, /* needs no store, and takes no time */
    LANE_READING,
    /* Its function fills the call's delivery, which is then committed together with others. */
    LANE_WRITING,
};

typedef void route_function(struct service *service, struct centre *centre,
                            struct http_request *request);

struct route {
    const char *method;
    const char *path; /* a final "*" stands for any text */
    unsigned roles;
    enum route_lane lane;
    route_function *answer;
    size_t most_body_bytes;
};

/* The two halves of `struct http_options`, and the work of the two lanes. */
void routes_admit(void *service, struct http_request *request);
void routes_answer(void *service, struct http_request *request);
void routes_read(void *service, struct centre *centre, struct http_request *const *requests,
                 size_t count);
void routes_write(void *service, struct centre *centre, struct http_request *const *requests,
                  size_t count);

/* The only user whose jobs the caller may see, or NULL. */
const char *routes_owner(const struct http_request *request);
/* The part of the path that the route's "*" stands for. */
const char *routes_rest(const struct http_request *request);
/* Refuses the request because the store has failed, and says so in the log. */
void routes_fail(struct service *service, struct http_request *request, const struct error *error);

/* A stream for the reply's body: in memory or, if it `may_be_long`, in a temporary file. */
FILE *routes_open_body(struct http_request *request, bool may_be_long, struct error *error);
/* Ends that stream, which may be NULL. With a `status` of -1 the request fails. */
void routes_close_body(struct service *service, struct http_request *request, FILE *body,
                       int status, struct error *error);

/* The same two for a small JSON object. The second is needed even if the first gives false. */
bool routes_open_object(struct http_request *request, struct json *json, struct error *error);
void routes_close_object(struct service *service, struct http_request *request, struct json *json,
                         struct error *error);

route_function route_batches, route_lines, route_record, route_watch, route_change_cases;
route_function route_question, route_digest, route_dossier, route_report, route_site;
route_function route_metrics, route_session, route_sign_in, route_sign_out;
