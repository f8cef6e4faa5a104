#include "fuzz/job_reports.h"

#include <string.h>
#include <yajl/yajl_parse.h>

#include "analysis/compare.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "report/comparison.h"
#include "report/digest.h"
#include "report/document.h"
#include "report/io.h"
#include "report/mpi.h"
#include "report/page.h"
#include "report/stages_text.h"

static void require_json(const char *text, size_t bytes)
{
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);

    require(yajl_parse(parser, (const unsigned char *)text, bytes) == yajl_status_ok);
    require(yajl_complete_parse(parser) == yajl_status_ok);
    yajl_free(parser);
}

static void require_printable(const char *text, size_t bytes)
{
    for (const char *at = text; at < text + bytes; at += text_character_bytes(at)) {
        unsigned char first = (unsigned char)at[0], second = (unsigned char)at[1];
        require(text_character_bytes(at));
        require(first == '\n' || (first >= ' ' && first != 0x7f));
        require(first != 0xc2 || second >= 0xa0);
    }
}

static void check_text(const struct diagnosis *diagnosis, const struct comparison *comparison)
{
    struct screen screen = {0};

    digest_write(&screen, diagnosis, "input");
    stages_text_full(&screen, diagnosis);
    stages_text_row(&screen, diagnosis, "input");
    io_text_write(&screen, diagnosis);
    mpi_text_write(&screen, diagnosis);
    comparison_write_text(&screen, comparison);
    require(!screen.text.failed && !screen.line.failed);
    require_printable(screen.text.data, screen.text.length);
    buffer_release(&screen.text);
    buffer_release(&screen.line);
}

static void check_json(const struct diagnosis *diagnosis, const struct comparison *comparison)
{
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    struct json json;
    struct error error;

    json_start(&json, out, JSON_COMPACT);
    json_open_array(&json, NULL);
    require(document_write_long(&json, diagnosis, ~0U, &error) == 0);
    comparison_write_json(&json, NULL, comparison);
    json_close_array(&json);
    require(json_finish(&json, &error) == 0 && fclose(out) == 0);
    require_json(text, bytes);
    free(text);
}

void check_text_and_json(struct diagnosis *diagnosis)
{
    struct comparison comparison;
    struct error error;

    require(compare_runs(&comparison, (struct diagnosis *[]){diagnosis, diagnosis},
                         (char *[]){"first", "second"}, 2, &error) == 0);
    check_text(diagnosis, &comparison);
    check_json(diagnosis, &comparison);
    arena_release(&comparison.arena);
}

void check_page(const struct diagnosis *diagnosis, const struct sheet *timeline)
{
    /* Few values in the charts leave more time for the rest. */
    enum {
        PAGE_BYTES = 300000
    };
    static const char opening[] = " id=\"data\">";
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    struct error error;

    require(page_write(out, diagnosis, timeline, PAGE_BYTES, &error) >= 0 && fclose(out) == 0);

    const char *data = strstr(text, opening);
    require(data);
    data += strlen(opening);
    require_json(data, strcspn(data, "<"));
    require(text_starts_with(data + strcspn(data, "<"), "</script>\n"));
    free(text);
}
