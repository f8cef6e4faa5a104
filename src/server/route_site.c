/* The site's one page. It holds no data, so anybody may have it: its script asks the API. */
#include "server/routes.h"

/* From web/bundle.cmake. The policy names the other two by their hashes. */
extern const char site_policy[], site_style[], site_script[];

void route_site(struct service *service, struct centre *centre, struct http_request *request)
{
    (void)service, (void)centre;
    request->reply.content_type = "text/html; charset=utf-8";
    http_add_header(&request->reply, "Content-Security-Policy", site_policy);
    buffer_printf(&request->reply.body,
                  "<!doctype html>\n"
                  "<html lang=\"en\">\n"
                  "<head>\n"
                  "<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width\">\n"
                  "<title>Sonde</title>\n"
                  "<link rel=\"icon\" href=\"data:,\">\n"
                  "<style>%s</style>\n"
                  "</head>\n"
                  "<body>\n"
                  "<noscript>This site needs JavaScript. <code>sonde jobs --server URL</code> "
                  "gives the list of jobs as text.</noscript>\n"
                  "<script>%s</script>\n"
                  "</body>\n"
                  "</html>\n",
                  site_style, site_script);
}
