/* The routes that answer questions about stored jobs. */
#include <math.h>
#include <string.h>

#include "analysis/analysis.h"
#include "centre/cases.h"
#include "centre/dossier.h"
#include "centre/lookup.h"
#include "centre/question.h"
#include "report/document.h"
#include "report/page.h"
#include "server/routes.h"
#include "wire/pack.h"
#include "wire/protocol.h"

enum {
    /* About 10 MB of JSON. */
    MOST_JOBS_IN_MEMORY = 10000
};

struct asking {
    struct filter filter;
    unsigned allowed;
    struct error error;
};

static int argument_cb(void *context, const char *name, const char *value)
{
    struct asking *asking = context;

    return filter_set_named(&asking->filter, asking->allowed, name, value, &asking->error);
}

static bool read_filter(struct http_request *request, struct asking *asking)
{
    asking->filter.owner = routes_owner(request);
    if (http_each_argument(request, argument_cb, asking) == 0)
        return true;
    http_refuse(&request->reply, HTTP_BAD_REQUEST, "%s.", asking->error.text);
    return false;
}

void route_question(struct service *service, struct centre *centre, struct http_request *request)
{
    static const char *const types[] = {[ANSWER_JSON] = "application/json",
                                        [ANSWER_TEXT] = "text/plain; charset=utf-8",
                                        [ANSWER_CSV] = "text/csv; charset=utf-8"};
    const struct question *question = question_find(request->path + strlen(PROTOCOL_API));
    struct asking asking = {.allowed = question->parameters};

    if (!read_filter(request, &asking))
        return;
    double limit = asking.filter.numbers[PARAMETER_LIMIT];
    bool may_be_long =
        question->parameters & PARAMETER_BIT(OFFSET) && (limit == 0 || limit > MOST_JOBS_IN_MEMORY);
    FILE *body = routes_open_body(request, may_be_long, &asking.error);
    request->reply.content_type =
        types[question->parameters & PARAMETER_BIT(FORMAT) ? filter_format(&asking.filter)
                                                           : ANSWER_TEXT];
    routes_close_body(service, request, body,
                      body ? question->answer(centre, &asking.filter, body, &asking.error) : -1,
                      &asking.error);
}

/* False if the request has been refused. */
static bool fetch_dossier(struct service *service, struct centre *centre,
                          struct http_request *request, struct buffer *dossier)
{
    struct asking asking = {.allowed = PARAMETER_BIT(CLUSTER) | PARAMETER_BIT(AT)};
    const struct filter *filter = &asking.filter;

    if (!read_filter(request, &asking))
        return false;
    const struct job_key key = {routes_rest(request), filter->texts[PARAMETER_CLUSTER],
                                filter->texts[PARAMETER_AT] ? filter->numbers[PARAMETER_AT] : NAN,
                                filter->owner};
    enum lookup_result result = lookup_dossier(centre, &key, dossier, &asking.error);
    if (result == LOOKUP_FAILED)
        routes_fail(service, request, &asking.error);
    else if (result != LOOKUP_FOUND)
        http_refuse(&request->reply, result == LOOKUP_ABSENT ? HTTP_NOT_FOUND : HTTP_CONFLICT, "%s",
                    asking.error.text);
    return result == LOOKUP_FOUND;
}

void route_dossier(struct service *service, struct centre *centre, struct http_request *request)
{
    fetch_dossier(service, centre, request, &request->reply.body);
}

static int write_document(FILE *out, const struct diagnosis *diagnosis, struct error *error)
{
    struct json json;

    json_start(&json, out, JSON_INDENTED);
    document_write(&json, NULL, diagnosis, DOCUMENT_DIGEST);
    return json_finish(&json, error);
}

static void diagnose(struct service *service, struct http_request *request, struct bytes dossier,
                     int (*write)(FILE *, const struct diagnosis *, struct error *))
{
    struct error error;
    struct job *job = dossier_open(dossier, &error);
    struct diagnosis *diagnosis =
        job ? analysis_diagnose(job, service->options.rules, &error) : NULL;
    FILE *body = diagnosis ? routes_open_body(request, false, &error) : NULL;

    routes_close_body(service, request, body, body ? write(body, diagnosis, &error) : -1, &error);
    diagnosis_destroy(diagnosis);
    job_destroy(job);
}

void route_digest(struct service *service, struct centre *centre, struct http_request *request)
{
    struct buffer dossier = {0};
    struct error error;

    request->reply.content_type = "application/json";
    if (fetch_dossier(service, centre, request, &dossier)) {
        struct bytes kept = dossier_find(bytes_of(&dossier), DOSSIER_JSON);
        if (!kept.length)
            diagnose(service, request, bytes_of(&dossier), write_document);
        else if (pack_undo(kept, &request->reply.body, &error) < 0 ||
                 cases_amend_digest(bytes_of(&dossier), service->options.rules, true,
                                    &request->reply.body, &error) < 0)
            routes_fail(service, request, &error);
    }
    buffer_release(&dossier);
}

void route_report(struct service *service, struct centre *centre, struct http_request *request)
{
    struct buffer dossier = {0};

    request->reply.content_type = "text/html; charset=utf-8";
    if (fetch_dossier(service, centre, request, &dossier))
        diagnose(service, request, bytes_of(&dossier), page_write_on_site);
    buffer_release(&dossier);
}
