#include "formats/source.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "formats/bounds.h"

enum {
    CHUNK_BYTES = 128 * 1024
};

/* A pipe does not say how much was taken from it, and so has no limit. */
static bool expands_too_much(struct source *source)
{
    int64_t excess_bytes = gztell(source->file) - MAX_EXPANSION_BYTES;
    int64_t stored_bytes = excess_bytes > 0 ? gzoffset(source->file) : -1;

    return stored_bytes >= 0 && excess_bytes / MAX_EXPANSION_RATIO > stored_bytes;
}

static int fetch(struct source *source, struct error *error)
{
    struct buffer *bytes = &source->bytes;
    int code;

    if (!source->holding && source->at.position) {
        bytes->length -= source->at.position;
        memmove(bytes->data, bytes->data + source->at.position, bytes->length);
        source->at.position = 0;
    }
    char *room = buffer_reserve(bytes, CHUNK_BYTES);
    if (!room)
        return error_no_memory(error);
    int count = gzread(source->file, room, CHUNK_BYTES);
    gzerror(source->file, &code);
    if (code == Z_ERRNO)
        return error_errno(error, "cannot read");
    if (code == Z_BUF_ERROR)
        return error_set(error, "the gzip data is cut short");
    if (code != Z_OK || count < 0)
        return error_set(error, "the gzip data is damaged");
    if (expands_too_much(source))
        return error_set(error,
                         "the gzip data expands past the limit of %d MiB plus %d times its size; "
                         "gunzip it",
                         MAX_EXPANSION_BYTES >> 20, MAX_EXPANSION_RATIO);
    bytes->length += (size_t)count;
    bytes->data[bytes->length] = '\0';
    source->ended = count == 0;
    return 0;
}

int source_open(struct source *source, const char *path, struct error *error)
{
    *source = (struct source){.path = path, .file = gzopen(path, "rbe")};
    if (!source->file)
        return error_set(error, "%s", strerror(errno));
    gzbuffer(source->file, CHUNK_BYTES / 2);
    if (fetch(source, error) < 0) {
        source_close(source);
        return -1;
    }
    if (text_starts_with(source->bytes.data, "\xef\xbb\xbf"))
        source->at.position = 3;
    return 0;
}

int source_open_text(struct source *source, const char *text, struct error *error)
{
    *source = (struct source){.ended = true};
    buffer_add(&source->bytes, text);
    return source->bytes.data && !source->bytes.failed ? 0 : error_no_memory(error);
}

void source_close(struct source *source)
{
    if (source->file)
        gzclose(source->file);
    source->file = NULL;
    buffer_release(&source->bytes);
}

const char *source_ahead(const struct source *source, size_t *length)
{
    *length = source->bytes.length - source->at.position;
    return source->bytes.data + source->at.position;
}

int source_chunk(struct source *source, char **data, size_t *length, struct error *error)
{
    if (source->at.position == source->bytes.length && !source->ended && fetch(source, error) < 0)
        return -1;
    *data = source->bytes.data + source->at.position;
    *length = source->bytes.length - source->at.position;
    source->at.position += *length;
    return *length > 0;
}

int source_line(struct source *source, const char **line, size_t *length, struct error *error)
{
    size_t available;

    for (;;) {
        *line = source_ahead(source, &available);
        *length = strcspn(*line, "\r\n");
        if (*length < available && !(*line)[*length])
            return error_set(error, "line %zu holds a NUL byte: the file is damaged, or not text",
                             source->at.line + 1);
        if (*length > SOURCE_MAX_LINE_BYTES)
            return error_set(error, "line %zu is longer than the limit of 1 MiB",
                             source->at.line + 1);
        /* One byte more shows whether an LF follows a CR. */
        if (*length + 1 < available || source->ended)
            break;
        if (fetch(source, error) < 0)
            return -1;
    }
    if (!available)
        return 0;
    source->line_unfinished = *length == available;
    source->at.position += *length + !source->line_unfinished;
    source->at.position += (*line)[*length] == '\r' && (*line)[*length + 1] == '\n';
    source->at.line++;
    return 1;
}
