#include "server/routes.h"

#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/scratch.h"
#include "centre/cases.h"
#include "server/lane.h"
#include "wire/protocol.h"

#define API PROTOCOL_API
enum {
    WRITERS = ROLE_AGENT | ROLE_OPERATOR,
    READERS = ROLE_USER | ROLE_OPERATOR,
};

static const struct route routes[] = {
    {"POST", API "batches", WRITERS, LANE_WRITING, route_batches, BATCH_MAX_BYTES},
    {"POST", API "write", WRITERS, LANE_WRITING, route_lines, PROTOCOL_MAX_LINES_BYTES},
    {"POST", "/api/v2/write", WRITERS, LANE_WRITING, route_lines, PROTOCOL_MAX_LINES_BYTES},
    {"POST", "/write", WRITERS, LANE_WRITING, route_lines, PROTOCOL_MAX_LINES_BYTES},
    {"POST", API "records", WRITERS | ROLE_USER, LANE_READING, route_record,
     PROTOCOL_MAX_FILE_BYTES},
    {"POST", API "watch", ROLE_OPERATOR, LANE_READING, route_watch, 0},
    {"GET", API "jobs", READERS, LANE_READING, route_question, 0},
    {"GET", API "partitions", READERS, LANE_READING, route_question, 0},
    {"GET", API "system", READERS, LANE_READING, route_question, 0},
    {"GET", API "cases", READERS, LANE_READING, route_question, 0},
    {"POST", API "cases/*", ROLE_OPERATOR, LANE_READING, route_change_cases, CASES_MAX_FILE_BYTES},
    {"GET", API "cluster", READERS, LANE_READING, route_question, 0},
    {"GET", API "jobs/*", READERS, LANE_READING, route_digest, 0},
    {"GET", API "dossiers/*", READERS, LANE_READING, route_dossier, 0},
    {"GET", API "session", ROLE_ANY, LANE_NONE, route_session, 0},
    {"POST", API "session", ROLE_ANY, LANE_NONE, route_sign_in, 2048},
    {"DELETE", API "session", ROLE_ANY, LANE_NONE, route_sign_out, 0},
    {"GET", "/", ROLE_ANY, LANE_NONE, route_site, 0},
    {"GET", "/jobs/*", READERS, LANE_READING, route_report, 0},
    {"GET", "/metrics", ROLE_METRICS | ROLE_OPERATOR, LANE_READING, route_metrics, 0},
};

static bool path_matches(const char *pattern, const char *path)
{
    size_t length = strcspn(pattern, "*");

    return strncmp(pattern, path, length) == 0 && !pattern[length] == !path[length];
}

static const struct route *find_route(struct http_request *request)
{
    const char *method = strcmp(request->method, "HEAD") ? request->method : "GET", *other = NULL;

    for (const struct route *route = routes; route < routes + ARRAY_LENGTH(routes); route++) {
        if (!path_matches(route->path, request->path))
            continue;
        if (strcmp(route->method, method) == 0)
            return route;
        other = other ? other : route->method;
    }
    if (other) {
        http_refuse(&request->reply, HTTP_METHOD_NOT_ALLOWED, "This address takes %s.", other);
        http_add_header(&request->reply, "Allow", other);
    } else {
        http_refuse(&request->reply, HTTP_NOT_FOUND, "There is nothing at this address.");
    }
    return NULL;
}

/* A browser says where a request comes from, and other clients say nothing. */
static bool is_from_other_site(const struct http_request *request)
{
    const char *site = http_header(request, "Sec-Fetch-Site");
    const char *origin = http_header(request, "Origin"), *host = http_header(request, "Host");

    if (site)
        return strcmp(site, "same-origin") != 0;
    return origin && !(host && strstr(origin, "//") && !strcmp(strstr(origin, "//") + 2, host));
}

static const char *role_phrase(enum role role)
{
    return role == ROLE_AGENT     ? "An agent's token can only write."
           : role == ROLE_METRICS ? "This token can only read /metrics."
                                  : "Only an operator can do this.";
}

static void check_caller(struct service *service, struct http_request *request, struct call *call)
{
    struct http_reply *reply = &request->reply;
    const char *why;

    call->caller = access_identify(service->access, request, &why);
    if (!service->options.access.token_file && !http_host_is_loopback(request)) {
        http_refuse(reply, HTTP_FORBIDDEN,
                    "A server with no token file answers only as 127.0.0.1 or localhost.");
    } else if (strcmp(call->route->method, "GET") != 0 && is_from_other_site(request)) {
        http_refuse(reply, HTTP_FORBIDDEN, "A page of another site cannot change anything here.");
    } else if (call->caller.role == ROLE_NONE && !(call->route->roles & ROLE_NONE)) {
        http_refuse(reply, HTTP_UNAUTHORIZED, "%s", why);
        http_add_header(reply, "WWW-Authenticate", "Bearer");
    } else if (!(call->caller.role & call->route->roles)) {
        http_refuse(reply, HTTP_FORBIDDEN, "%s", role_phrase(call->caller.role));
    }
    service->counters.refused_access += reply->status != HTTP_OK;
}

void routes_admit(void *context, struct http_request *request)
{
    struct service *service = context;
    struct call *call = request->own;

    if (!(call->route = find_route(request)))
        return;
    struct rate *rate =
        call->route->lane == LANE_WRITING ? &service->write_rate : &service->read_rate;
    if (!rate_allows(rate, http_client(request), (double)clock_monotonic_ns() / 1e9)) {
        http_refuse(&request->reply, HTTP_TOO_MANY_REQUESTS,
                    "One address may make %g such requests a second.", rate->requests_per_s);
        service->counters.refused_rate++;
        return;
    }
    check_caller(service, request, call);
    request->most_body_bytes = call->route->most_body_bytes;
}

void routes_answer(void *context, struct http_request *request)
{
    struct service *service = context;
    const struct route *route = ((const struct call *)request->own)->route;

    if (route->lane == LANE_NONE)
        route->answer(service, NULL, request);
    else
        lane_add(route->lane == LANE_WRITING ? service->writing : service->reading, request);
}

void routes_read(void *service, struct centre *centre, struct http_request *const *requests,
                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((const struct call *)requests[i]->own)->route->answer(service, centre, requests[i]);
}

const char *routes_owner(const struct http_request *request)
{
    const struct call *call = request->own;

    return call->caller.role == ROLE_USER ? call->caller.user : NULL;
}

const char *routes_rest(const struct http_request *request)
{
    return request->path + strcspn(((const struct call *)request->own)->route->path, "*");
}

void routes_fail(struct service *service, struct http_request *request, const struct error *error)
{
    service->counters.store_failures++;
    error_print(error);
    http_refuse(&request->reply, HTTP_UNAVAILABLE, "The server cannot answer: %s", error->text);
}

FILE *routes_open_body(struct http_request *request, bool may_be_long, struct error *error)
{
    struct http_reply *reply = &request->reply;
    FILE *body = may_be_long ? (reply->file = scratch_open_stream())
                             : open_memstream(&reply->body.data, &reply->body.length);

    if (!body)
        error_format_errno(error, "cannot make room for the answer");
    return body;
}

void routes_close_body(struct service *service, struct http_request *request, FILE *body,
                       int status, struct error *error)
{
    bool failed =
        body && (ferror(body) | (body == request->reply.file ? fflush(body) : fclose(body)));

    if (failed && status == 0)
        status = error_errno(error, "cannot make room for the answer");
    if (status < 0)
        routes_fail(service, request, error);
}

bool routes_open_object(struct http_request *request, struct json *json, struct error *error)
{
    request->reply.content_type = "application/json";
    if (!(json->out = routes_open_body(request, false, error)))
        return false;
    json_start(json, json->out, JSON_INDENTED);
    json_open_object(json, NULL);
    return true;
}

void routes_close_object(struct service *service, struct http_request *request, struct json *json,
                         struct error *error)
{
    FILE *body = json->out;

    if (body)
        json_close_object(json);
    routes_close_body(service, request, body, body ? json_finish(json, error) : -1, error);
}
