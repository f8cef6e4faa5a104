#include "report/page.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"
#include "report/charts.h"
#include "report/comparison.h"
#include "report/document.h"
#include "report/heat.h"
#include "report/rank_maps.h"
#include "report/timeline/timeline.h"

/* From web/bundle.cmake. The policy names the other two by their hashes, so not a byte may be added
 * inside their elements. */
extern const char page_policy[], page_style[], page_script[];

enum page_home {
    HOME_FILE,
    HOME_VIEWER,
    HOME_SITE
};

static const char ending_format[] = "<script>%s</script>\n</body>\n</html>\n";

/* Goes as far as the opening of the data's object. */
static void open_page(FILE *out, struct json *json, bool is_served)
{
    fprintf(out,
            PAGE_SIGNATURE "\n"
                           "<html lang=\"en\">\n"
                           "<head>\n"
                           "<meta charset=\"utf-8\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"%s%s\">\n"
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
            page_policy, is_served ? "; connect-src 'self'" : "", page_style);
    json_start(json, out, JSON_IN_HTML);
    json_open_object(json, NULL);
}

/* An earlier failure, given as `status`, keeps its error. */
static int close_data(FILE *out, struct json *json, int status, struct error *error)
{
    json_close_object(json);
    if (json_finish(json, status == 0 ? error : &(struct error){0}) < 0)
        return -1;
    fputs("</script>\n", out);
    return status;
}

/* `most_bytes` is for the whole page. The charts leave some of it to the heat maps and tiles. */
static int write_beginning(FILE *out, const struct diagnosis *diagnosis,
                           const struct sheet *timeline, enum page_home home, size_t most_bytes,
                           struct error *error)
{
    struct json json;

    open_page(out, &json, home == HOME_VIEWER);
    document_write(&json, "digest", diagnosis, DOCUMENT_STAGES);
    json_bool(&json, "served", home == HOME_VIEWER);
    json_bool(&json, "on_site", home == HOME_SITE);
    timeline_describe(timeline, &json, "timeline");
    rank_maps_write(&json, "rank_maps", diagnosis);

    size_t room_bytes = most_bytes - MIN((size_t)ftell(out) + strlen(page_script), most_bytes);
    size_t chart_bytes = timeline_tile_count(timeline) ? room_bytes / 3 : room_bytes / 4 * 3;
    int status = charts_write(&json, "charts", diagnosis, chart_bytes, error);
    if (status == 0)
        status = heat_write(&json, "heat", diagnosis, error);
    return close_data(out, &json, status, error);
}

int page_write_served(FILE *out, const struct diagnosis *diagnosis, const struct sheet *timeline,
                      struct error *error)
{
    if (write_beginning(out, diagnosis, timeline, HOME_VIEWER, SIZE_MAX, error) < 0)
        return -1;
    fprintf(out, ending_format, page_script);
    return 0;
}

int page_write_comparison(FILE *out, const struct comparison *comparison, struct error *error)
{
    size_t chart_bytes = PAGE_USUAL_BYTES / 2 / comparison->run_count;
    struct json json;
    int status = 0;

    open_page(out, &json, false);
    comparison_write_json(&json, "comparison", comparison);
    json_open_array(&json, "runs");
    for (size_t i = 0; status == 0 && i < comparison->run_count; i++) {
        const struct diagnosis *diagnosis = comparison->runs[i].diagnosis;
        json_open_object(&json, NULL);
        document_write(&json, "digest", diagnosis, DOCUMENT_DIGEST);
        status = charts_write(&json, "charts", diagnosis, chart_bytes, error);
        json_close_object(&json);
    }
    json_close_array(&json);
    if (close_data(out, &json, status, error) < 0)
        return -1;
    fprintf(out, ending_format, page_script);
    return 0;
}

/* The beginning is made in memory, to learn how much room it leaves. */
static int write_offline(FILE *out, const struct diagnosis *diagnosis, const struct sheet *timeline,
                         enum page_home home, size_t most_bytes, struct error *error)
{
    char *beginning = NULL;
    size_t bytes = 0;
    FILE *memory = open_memstream(&beginning, &bytes);

    if (!memory)
        return error_no_memory(error);
    int status = write_beginning(memory, diagnosis, timeline, home, most_bytes, error);
    if (fclose(memory) != 0 && status == 0)
        status = error_no_memory(error);
    if (status == 0) {
        fwrite(beginning, 1, bytes, out);
        bytes += strlen(ending_format) + strlen(page_script);
        status = timeline_embed(timeline, out, bytes < most_bytes ? most_bytes - bytes : 0, error);
    }
    free(beginning);
    if (status < 0)
        return -1;
    fprintf(out, ending_format, page_script);
    return bytes > most_bytes ? PAGE_TOO_LARGE : status ? PAGE_WHOLE : PAGE_COARSER;
}

int page_write(FILE *out, const struct diagnosis *diagnosis, const struct sheet *timeline,
               size_t most_bytes, struct error *error)
{
    return write_offline(out, diagnosis, timeline, HOME_FILE, most_bytes, error);
}

int page_write_on_site(FILE *out, const struct diagnosis *diagnosis, struct error *error)
{
    struct sheet *timeline = timeline_create(diagnosis->job, error);
    int fit =
        timeline ? write_offline(out, diagnosis, timeline, HOME_SITE, PAGE_USUAL_BYTES, error) : -1;

    timeline_destroy(timeline);
    return fit < 0 ? -1 : 0;
}
