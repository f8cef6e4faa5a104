/* Without libcurl. */
#include "cli/site/client.h"

void client_add_segment(struct client_request *request, const char *text)
{
    (void)request, (void)text;
}

void client_add_argument(struct client_request *request, const char *name, const char *value)
{
    (void)request, (void)name, (void)value;
}

int client_send(struct client_request *request, FILE *out, struct error *error)
{
    (void)out;
    buffer_release(&request->path);
    return error_set(error, "this Sonde was built without libcurl, which --server needs");
}

int client_fetch(struct client_request *request, struct buffer *out, struct error *error)
{
    (void)out;
    return client_send(request, NULL, error);
}
