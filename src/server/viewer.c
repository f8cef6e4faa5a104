#include "server/viewer.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "report/page.h"
#include "report/timeline/timeline.h"
#include "wire/bytes.h"

enum {
    MOST_TILES_ASKED = 64
};

long viewer_parse_below(const char *text, size_t limit)
{
    unsigned long value = strtoul(text, NULL, 10);

    return *text && !text[strspn(text, "0123456789")] && value < limit ? (long)value : -1;
}

/* Each after its length. A request for each would take longer than drawing them does. */
static void send_tiles(const struct viewer *viewer, const char *list, struct http_reply *reply)
{
    char *names = strdup(list), *rest = names;
    struct buffer tile = {0};
    struct error error;

    reply->body.failed = !names;
    for (int count = 0; rest && reply->status == HTTP_OK; count++) {
        long index = viewer_parse_below(strsep(&rest, ","), timeline_tile_count(viewer->timeline));
        buffer_clear(&tile);
        if (index < 0 || count == MOST_TILES_ASKED)
            http_refuse(reply, HTTP_NOT_FOUND, "There are no such tiles.");
        else if (timeline_read_tile(viewer->timeline, (size_t)index, &tile, &error) < 0)
            http_refuse(reply, HTTP_INTERNAL_ERROR, "%s", error.text);
        else
            bytes_put_counted(&reply->body, bytes_of(&tile));
    }
    buffer_release(&tile);
    free(names);
}

void viewer_answer(const struct viewer *viewer, const char *method, const char *path,
                   struct http_reply *reply)
{
    static const char tiles[] = "/tiles/";
    const char *token = path + (*path == '/'), *rest = strchrnul(token, '/');

    if (!token_matches(viewer->token, token, (size_t)(rest - token)) || !*rest) {
        http_refuse(reply, HTTP_FORBIDDEN, "Use the whole address that sonde view printed.");
    } else if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
        http_refuse(reply, HTTP_METHOD_NOT_ALLOWED, "This page can only be read.");
    } else if (strcmp(rest, "/") == 0) {
        reply->content_type = "text/html; charset=utf-8";
        buffer_append(&reply->body, viewer->page, viewer->page_bytes);
    } else if (text_starts_with(rest, tiles)) {
        send_tiles(viewer, rest + strlen(tiles), reply);
    } else {
        http_refuse(reply, HTTP_NOT_FOUND, "There is no such page.");
    }
}

int viewer_prepare(struct viewer *viewer, const struct diagnosis *diagnosis,
                   const struct sheet *timeline, struct error *error)
{
    viewer->timeline = timeline;
    if (token_create(viewer->token, error) < 0)
        return -1;

    FILE *out = open_memstream(&viewer->page, &viewer->page_bytes);
    if (!out)
        return error_no_memory(error);
    int status = page_write_served(out, diagnosis, viewer->timeline, error);
    return fclose(out) != 0 && status == 0 ? error_no_memory(error) : status;
}
