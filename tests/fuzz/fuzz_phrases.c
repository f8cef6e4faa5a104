/* The parsers of short texts, which all get the same input: its first line, and then the rest. */
#include <math.h>
#include <string.h>

#include "analysis/analysis.h"
#include "compat/mpe/payload.h"
#include "formats/table/column.h"
#include "formats/unit.h"
#include "fuzz/fuzz.h"
#include "fuzz/job_script.h"
#include "report/timeline/payload.h"
#include "report/timeline/timeline.h"
#include "server/viewer.h"
#include "wire/bytes.h"

static void check_name(const char *name, const char *unit_text)
{
    enum metric_id metric = metric_find(name);
    struct arena arena = {0};
    struct feature_ref feature;
    struct column column;
    struct unit unit;

    require(metric == METRIC_FOREIGN || strcmp(metric_catalogue[metric].name, name) == 0);
    require(feature_find(name, &arena, &feature) ? feature.name != NULL : metric == METRIC_FOREIGN);
    require(!unit_parse(unit_text, &unit) || (unit.base && isnormal(unit.factor)));
    require(metric == METRIC_FOREIGN || !(unit_factor_to_metric(unit_text, metric) <= 0));
    require(mpi_role_of(name) == ROLE_STATE || strncmp(name, "MPI_", 4) == 0);

    column_describe(&column, name, *unit_text ? unit_text : NULL, &arena);
    if (column.role == COLUMN_VALUES)
        require(isnormal(column.factor) && column.metric == metric_find(column.name));
    arena_release(&arena);
}

/* What the program's side keeps of a payload must be all that its format shows. */
static void check_payload(const char *format, const char *given, size_t given_bytes)
{
    char whole[TRACE_PAYLOAD_BYTES] = {0}, kept[TRACE_PAYLOAD_BYTES] = {0};
    struct buffer from_whole = {0}, from_kept = {0};

    memcpy(whole, given, given_bytes < sizeof(whole) ? given_bytes : sizeof(whole));
    payload_copy(kept, whole, sizeof(whole), format);
    payload_describe(&from_whole, format, whole);
    payload_describe(&from_kept, format, kept);
    /* Blanks may be Fortran's padding, and a text's length may be too large for any payload. */
    if (*format && !memchr(whole, ' ', sizeof(whole)) && !strstr(format, "%s"))
        require(strcmp(buffer_text(&from_whole), buffer_text(&from_kept)) == 0);
    buffer_release(&from_whole);
    buffer_release(&from_kept);
}

#ifdef HAVE_MICROHTTPD
static const struct viewer *made_viewer(void)
{
    /* One rank makes 8,670 calls, which take several tiles. */
    static const uint8_t script[] = "n\x40R\x22\x0bR\xff\x08"
                                    "e\0\0\0\1\x09\1\x09";
    static struct viewer viewer;
    static struct diagnosis *diagnosis;
    struct rules none = {0};
    struct error error;

    if (!diagnosis) {
        struct job *job = job_from_script(script, sizeof(script) - 1);
        require((diagnosis = analysis_diagnose(job, &none, &error)));
        require(viewer_prepare(&viewer, diagnosis, timeline_create(job, &error), &error) == 0);
        require(timeline_tile_count(viewer.timeline) > 2);
        strcpy(viewer.token, "secret");
    }
    return &viewer;
}

static void check_request(const char *method, const char *path)
{
    struct http_reply reply = {.status = HTTP_OK};

    viewer_answer(made_viewer(), method, path, &reply);
    require(reply.status < HTTP_INTERNAL_ERROR && !reply.body.failed);
    if (reply.status == HTTP_OK)
        require(strncmp(path + (*path == '/'), "secret/", strlen("secret/")) == 0);
    if (reply.status == HTTP_OK && !reply.content_type) {
        struct bytes body = bytes_of(&reply.body);
        for (const char *comma = path; comma; comma = strchr(comma + 1, ','))
            bytes_take_counted(&body);
        require(!body.failed && !body.length);
    }
    buffer_release(&reply.body);
    buffer_release(&reply.headers);
}
#endif

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *first = fuzz_text(data, size), *rest = first + strcspn(first, "\n");

    if (*rest)
        *rest++ = '\0';
    check_name(first, rest);
    check_payload(first, rest, size - (size_t)(rest - first));
#ifdef HAVE_MICROHTTPD
    check_request(first, rest);
#endif
    free(first);
    return 0;
}
