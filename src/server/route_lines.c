/* Takes InfluxDB's line protocol from other monitors. */
#define ZLIB_CONST
#include <math.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#include "centre/feed.h"
#include "formats/lines.h"
#include "server/routes.h"
#include "wire/protocol.h"

enum {
    CHUNK_BYTES = 64 * 1024,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

static void gunzip(const struct buffer *packed, struct buffer *text, struct http_reply *reply)
{
    z_stream stream = {.next_in = (const Bytef *)packed->data, .avail_in = (uInt)packed->length};
    int code = inflateInit2(&stream, GZIP_WINDOW_BITS);

    while (code == Z_OK && text->length <= PROTOCOL_MAX_LINES_BYTES) {
        stream.next_out = (Bytef *)buffer_reserve(text, CHUNK_BYTES);
        stream.avail_out = CHUNK_BYTES;
        code = stream.next_out ? inflate(&stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        text->length += CHUNK_BYTES - stream.avail_out;
        if (code == Z_STREAM_END && stream.avail_in)
            code = inflateReset(&stream);
    }
    inflateEnd(&stream);
    if (text->length > PROTOCOL_MAX_LINES_BYTES)
        http_refuse(reply, HTTP_TOO_LARGE, "The lines take more than %d MiB once unpacked.",
                    PROTOCOL_MAX_LINES_BYTES >> 20);
    else if (code == Z_MEM_ERROR)
        http_refuse(reply, HTTP_UNAVAILABLE, "The server is out of memory.");
    else if (code != Z_STREAM_END)
        http_refuse(reply, HTTP_BAD_REQUEST, "The gzip data is damaged or cut short.");
    else if (text->data)
        text->data[text->length] = '\0';
}

static int feed_lines(struct centre *centre, struct http_request *request,
                      const struct buffer *text, struct job *job, struct error *error)
{
    const char *precision = http_argument(request, "precision");
    const struct lines_options options = {precision && *precision ? lines_tick_s(precision) : 0,
                                          centre_now_s()};
    struct call *call = request->own;

    if (isnan(options.tick_s))
        return error_set(error, "the precision must be ns, us, ms, s, m or h");
    if (lines_read_text(text, &options, job, error) < 0)
        return -1;
    const char *cluster = job->cluster ?: http_argument(request, "cluster");
    for (size_t i = 0; i < job->node_count; i++)
        if (feed_node(job, job->nodes[i], cluster, &call->batches, error) < 0)
            return -1;
    return delivery_check(centre, bytes_of(&call->batches), &call->delivery, error);
}

void route_lines(struct service *service, struct centre *centre, struct http_request *request)
{
    const char *encoding = http_header(request, "Content-Encoding") ?: "identity";
    bool is_packed = strcasecmp(encoding, "gzip") == 0;
    struct http_reply *reply = &request->reply;
    struct job *job = job_create();
    struct buffer text = {0};
    struct error error;

    (void)service;
    reply->status = HTTP_NO_CONTENT;
    if (!job)
        http_refuse(reply, HTTP_UNAVAILABLE, "The server is out of memory.");
    else if (is_packed)
        gunzip(&request->body, &text, reply);
    else if (strcasecmp(encoding, "identity") != 0)
        http_refuse(reply, HTTP_UNSUPPORTED_TYPE, "The only Content-Encoding here is gzip.");
    if (job && reply->status == HTTP_NO_CONTENT &&
        feed_lines(centre, request, is_packed ? &text : &request->body, job, &error) < 0)
        http_refuse(reply, HTTP_BAD_REQUEST, "No line was stored: %s.", error.text);
    job_destroy(job);
    buffer_release(&text);
}
