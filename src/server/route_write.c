/* The routes that change the store. */
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/units.h"
#include "centre/dossier.h"
#include "centre/lookup.h"
#include "centre/notes.h"
#include "centre/tasks.h"
#include "centre/watches.h"
#include "server/routes.h"

void route_batches(struct service *service, struct centre *centre, struct http_request *request)
{
    struct call *call = request->own;
    struct error error;

    if (batch_unpacked_bytes(bytes_of(&request->body)) > BATCH_MAX_UNPACKED_BYTES) {
        http_refuse(&request->reply, HTTP_TOO_LARGE,
                    "The batches take more than %d MiB once unpacked.",
                    BATCH_MAX_UNPACKED_BYTES >> 20);
        return;
    }
    if (delivery_check(centre, bytes_of(&request->body), &call->delivery, &error) < 0) {
        http_refuse(&request->reply, HTTP_BAD_REQUEST, "This is no sound batch: %s.", error.text);
        return;
    }
    struct batch_reader first = {.rest = bytes_of(&request->body)};
    request->reply.content_type = "text/plain";
    if (service->watches.length && batch_next(&first, &error) > 0)
        watches_write_lines(bytes_of(&service->watches), first.cluster, &request->reply.body);
}

/* With every node retrying, one line a minute says as much as thousands. */
static void refuse_unstored(struct service *service, struct http_request *request,
                            const struct error *error, double now_s)
{
    service->counters.store_failures++;
    if (service->last_complaint_s == 0 || now_s - service->last_complaint_s >= 60) {
        service->last_complaint_s = now_s;
        error_print(error);
    }
    http_refuse(&request->reply, HTTP_UNAVAILABLE, "The server cannot store this: %s", error->text);
}

/* One commit, and so one wait for the disk, serves all that came during the last. */
void routes_write(void *context, struct centre *centre, struct http_request *const *requests,
                  size_t count)
{
    struct service *service = context;
    double now_s = (double)clock_monotonic_ns() / 1e9, heard_unix_s = centre_now_s();
    struct error error;
    int status = 0;

    if (now_s - service->watches_read_s >= 0.2) {
        service->watches_read_s = now_s;
        watches_read(centre, &service->watches, &error);
    }
    for (size_t i = 0; i < count; i++) {
        struct call *call = requests[i]->own;
        call->route->answer(service, centre, requests[i]);
        if (requests[i]->reply.status >= HTTP_BAD_REQUEST) {
            service->counters.refused_content++;
            delivery_release(&call->delivery);
        }
    }
    for (size_t i = 0; status == 0 && i < count; i++)
        status = delivery_put(centre, &((struct call *)requests[i]->own)->delivery, heard_unix_s,
                              &error);
    status = centre_commit(centre, status, &error);
    for (size_t i = 0; i < count; i++) {
        struct call *call = requests[i]->own;
        if (status < 0 && requests[i]->reply.status < HTTP_BAD_REQUEST)
            refuse_unstored(service, requests[i], &error, now_s);
        if (status == 0 && call->delivery.item_count) {
            service->counters.samples += call->delivery.samples;
            service->counters.batch_bytes += requests[i]->body.length;
        }
        delivery_release(&call->delivery);
        buffer_release(&call->batches);
    }
}

static void reply_with_id(struct service *service, struct http_request *request, const char *id)
{
    struct error error;
    struct json json;

    if (routes_open_object(request, &json, &error))
        json_text(&json, "id", id);
    routes_close_object(service, request, &json, &error);
}

static void store_record(struct service *service, struct centre *centre,
                         struct http_request *request, const struct job *job)
{
    const struct job_key key = {job->id, job->cluster, job->start_unix_s, routes_owner(request)};
    struct buffer id = {0};
    struct error error;
    int status =
        key.id && key.owner ? lookup_is_anothers(centre, &key, job->duration_s, &error) : 0;

    if (status > 0) {
        http_refuse(&request->reply, HTTP_FORBIDDEN, "Job %s is not yours.", job->id);
        return;
    }
    if (status == 0)
        status = notes_put_job(centre, job, bytes_of(&request->body), key.owner, &id, &error);
    if (status == 0)
        status = tasks_mark(centre, TASK_JOB, id.data, &error);
    if (centre_commit(centre, status, &error) < 0)
        routes_fail(service, request, &error);
    else
        reply_with_id(service, request, id.data);
    buffer_release(&id);
}

void route_record(struct service *service, struct centre *centre, struct http_request *request)
{
    struct error error;
    struct job *job = dossier_open_file(bytes_of(&request->body), true, &error);

    if (job && !job->cluster)
        job->cluster = http_argument(request, "cluster");
    if (job && notes_check_job(job, &error) == 0) {
        store_record(service, centre, request, job);
    } else {
        service->counters.refused_content++;
        http_refuse(&request->reply, HTTP_BAD_REQUEST, "The file cannot be taken: %s.", error.text);
    }
    job_destroy(job);
}

static int read_watch(const struct http_request *request, struct watch *watch, struct error *error)
{
    const char *interval = http_argument(request, "interval"),
               *length = http_argument(request, "for");

    *watch = (struct watch){http_argument(request, "job"), http_argument(request, "cluster"),
                            WATCH_USUAL_INTERVAL_S, WATCH_USUAL_LENGTH_S};
    if (!watch->id || (interval && units_parse_duration(interval, &watch->interval_s) < 0) ||
        (length && units_parse_duration(length, &watch->length_s) < 0))
        return error_set(error, "it needs job=ID, and takes interval=TIME and for=TIME");
    return watches_check(watch, error);
}

void route_watch(struct service *service, struct centre *centre, struct http_request *request)
{
    struct watch watch;
    struct error error;

    if (read_watch(request, &watch, &error) < 0) {
        http_refuse(&request->reply, HTTP_BAD_REQUEST, "Cannot watch: %s.", error.text);
        return;
    }
    int found = watches_put(centre, &watch, &error);
    if (found < 0)
        routes_fail(service, request, &error);
    else if (!found)
        http_refuse(&request->reply, HTTP_NOT_FOUND, "No job %s is known to be running.", watch.id);
    else
        reply_with_id(service, request, watch.id);
}
