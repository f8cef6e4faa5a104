/* How a browser learns who it is taken for, and signs in with a token. */
#include <string.h>

#include "base/json.h"
#include "server/routes.h"

static void describe(struct service *service, struct http_request *request,
                     const struct caller *caller)
{
    struct error error;
    struct json json;

    if (routes_open_object(request, &json, &error)) {
        json_text(&json, "role",
                  caller->role == ROLE_OPERATOR ? "operator"
                  : caller->role == ROLE_USER   ? "user"
                                                : NULL);
        json_text(&json, "user", *caller->user ? caller->user : NULL);
        json_bool(&json, "can_sign_out", http_cookie(request, ACCESS_COOKIE) != NULL);
        json_text(&json, "version", SONDE_VERSION);
    }
    routes_close_object(service, request, &json, &error);
}

void route_session(struct service *service, struct centre *centre, struct http_request *request)
{
    (void)centre;
    describe(service, request, &((const struct call *)request->own)->caller);
}

/* No script can read it, and no other site's request carries it. */
static void set_cookie(const struct service *service, struct http_reply *reply, const char *token)
{
    struct buffer cookie = {0};

    buffer_printf(&cookie, ACCESS_COOKIE "=%s; Path=/; HttpOnly; SameSite=Strict%s%s", token,
                  service->options.key_file ? "; Secure" : "", *token ? "" : "; Max-Age=0");
    http_add_header(reply, "Set-Cookie", buffer_text(&cookie));
    buffer_release(&cookie);
}

void route_sign_in(struct service *service, struct centre *centre, struct http_request *request)
{
    const char *token = buffer_text(&request->body);
    struct caller caller = access_identify_token(service->access, token);

    (void)centre;
    if (caller.role != ROLE_USER && caller.role != ROLE_OPERATOR) {
        service->counters.refused_access++;
        http_refuse(&request->reply, HTTP_FORBIDDEN,
                    "That is not the token of a user or an operator.");
        return;
    }
    set_cookie(service, &request->reply, token);
    describe(service, request, &caller);
}

void route_sign_out(struct service *service, struct centre *centre, struct http_request *request)
{
    (void)centre;
    set_cookie(service, &request->reply, "");
    request->reply.status = HTTP_NO_CONTENT;
}
