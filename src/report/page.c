#include "report/page.h"

#include "base/json.h"
#include "report/charts.h"
#include "report/document.h"
#include "report/heat.h"

/* From web/bundle.cmake. The policy names the other two by their hashes, so not a byte may be added
 * inside their elements. */
extern const char page_policy[], page_style[], page_script[];

static int write_data(FILE *out, const struct diagnosis *diagnosis, struct error *error)
{
    struct json json;

    json_start(&json, out, JSON_IN_HTML);
    json_open_object(&json, NULL);
    document_write(&json, "digest", diagnosis, DOCUMENT_STAGES);
    int status = charts_write(&json, "charts", diagnosis, error);
    if (status == 0)
        status = heat_write(&json, "heat", diagnosis, error);
    json_close_object(&json);
    return json_finish(&json, status == 0 ? error : &(struct error){0}) < 0 ? -1 : status;
}

int page_write(FILE *out, const struct diagnosis *diagnosis, struct error *error)
{
    fprintf(out,
            PAGE_SIGNATURE "\n"
                           "<html lang=\"en\">\n"
                           "<head>\n"
                           "<meta charset=\"utf-8\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"%s\">\n"
                           "<meta name=\"viewport\" content=\"width=device-width\">\n"
                           "<meta name=\"generator\" content=\"Sonde " SONDE_VERSION "\">\n"
                           "<title>Sonde report</title>\n"
                           "<link rel=\"icon\" href=\"data:,\">\n"
                           "<style>%s</style>\n"
                           "</head>\n"
                           "<body>\n"
                           "<noscript>This report needs JavaScript. <code>sonde digest</code> "
                           "gives its findings as text.</noscript>\n"
                           "<script type=\"application/json\" id=\"data\">",
            page_policy, page_style);
    if (write_data(out, diagnosis, error) < 0)
        return -1;
    fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", page_script);
    return 0;
}
