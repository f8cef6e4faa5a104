/* The route that changes the case base. */
#include "centre/cases.h"
#include "server/routes.h"

void route_change_cases(struct service *service, struct centre *centre,
                        struct http_request *request)
{
    struct error error;
    FILE *body = routes_open_body(request, false, &error);
    enum cases_result result =
        body ? cases_change(centre, service->options.rules, routes_rest(request),
                            buffer_text(&request->body), body, &error)
             : CASES_FAILED;

    request->reply.content_type = "text/plain; charset=utf-8";
    routes_close_body(service, request, body, result == CASES_FAILED ? -1 : 0, &error);
    if (result == CASES_REFUSED)
        http_refuse(&request->reply, HTTP_BAD_REQUEST, "%s", error.text);
}
