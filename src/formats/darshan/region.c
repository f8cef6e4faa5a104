#include "formats/darshan/region.h"

#include <byteswap.h>
#include <string.h>
#include <sys/param.h>

#include "formats/bounds.h"

/* Both libraries count their input in 32 bits. */
static const size_t max_input_bytes = 1 << 30;

void region_open(struct region *region, const char *stored, size_t stored_bytes,
                 enum darshan_compression compression, bool swapped)
{
    memset(region, 0, offsetof(struct region, window));
    region->compression = compression;
    region->swapped = swapped;
    region->stored = stored;
    region->stored_left = stored_bytes;
    region->allowance_bytes = MAX_EXPANSION_BYTES + (uint64_t)stored_bytes * MAX_EXPANSION_RATIO;
}

void region_close(struct region *region)
{
    if (region->zlib.state)
        inflateEnd(&region->zlib);
#ifdef HAVE_BZIP2
    if (region->bzip2.state)
        BZ2_bzDecompressEnd(&region->bzip2);
#endif
}

static void take_stored(struct region *region, size_t bytes)
{
    region->stored += bytes;
    region->stored_left -= bytes;
}

static int expand_zlib(struct region *region, struct error *error)
{
    z_stream *stream = &region->zlib;

    if (!region->in_stream && (stream->state ? inflateReset(stream) : inflateInit(stream)) != Z_OK)
        return error_no_memory(error);
    stream->next_in = (Bytef *)region->stored;
    stream->avail_in = (uInt)MIN(region->stored_left, max_input_bytes);
    stream->next_out = (Bytef *)region->window;
    stream->avail_out = sizeof(region->window);
    int code = inflate(stream, Z_NO_FLUSH);
    take_stored(region, (size_t)((const char *)stream->next_in - region->stored));
    region->end = sizeof(region->window) - stream->avail_out;
    region->in_stream = code != Z_STREAM_END;
    if (code == Z_MEM_ERROR)
        return error_no_memory(error);
    return code == Z_OK || code == Z_STREAM_END ? 0 : error_set(error, "its zlib data is damaged");
}

static int expand_bzip2(struct region *region, struct error *error)
{
#ifdef HAVE_BZIP2
    bz_stream *stream = &region->bzip2;

    if (!region->in_stream && BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
        return error_no_memory(error);
    stream->next_in = (char *)region->stored;
    stream->avail_in = (unsigned)MIN(region->stored_left, max_input_bytes);
    stream->next_out = region->window;
    stream->avail_out = sizeof(region->window);
    int code = BZ2_bzDecompress(stream);
    take_stored(region, (size_t)(stream->next_in - region->stored));
    region->end = sizeof(region->window) - stream->avail_out;
    region->in_stream = code != BZ_STREAM_END;
    if (code == BZ_STREAM_END)
        BZ2_bzDecompressEnd(stream);
    else if (code == BZ_MEM_ERROR)
        return error_no_memory(error);
    else if (code != BZ_OK || (!region->end && !region->stored_left))
        return error_set(error, "its bzip2 data is damaged");
    return 0;
#else
    (void)region;
    return error_set(error, "this Sonde was built without libbz2, which logs in bzip2 need");
#endif
}

static int expand(struct region *region, struct error *error)
{
    if (region->compression == DARSHAN_ZLIB)
        return expand_zlib(region, error);
    if (region->compression == DARSHAN_BZIP2)
        return expand_bzip2(region, error);
    region->end = MIN(region->stored_left, sizeof(region->window));
    memcpy(region->window, region->stored, region->end);
    take_stored(region, region->end);
    return 0;
}

int region_more(struct region *region, struct error *error)
{
    /* A region is a row of whole streams, typically one for each rank. */
    while (region->at == region->end) {
        if (!region->stored_left && !region->in_stream)
            return 0;
        region->at = region->end = 0;
        if (expand(region, error) < 0)
            return -1;
        if (region->end > region->allowance_bytes)
            return error_set(error, "it expands past the limit of %d MiB plus %d times its size",
                             MAX_EXPANSION_BYTES >> 20, MAX_EXPANSION_RATIO);
        region->allowance_bytes -= region->end;
    }
    return 1;
}

static int need_more(struct region *region, struct error *error)
{
    int more = region_more(region, error);

    return more ? more : error_set(error, "it ends in the middle of a record");
}

int region_read(struct region *region, void *bytes, size_t count, struct error *error)
{
    for (size_t done = 0, part; done < count; done += part) {
        if (need_more(region, error) < 0)
            return -1;
        part = MIN(count - done, region->end - region->at);
        memcpy((char *)bytes + done, region->window + region->at, part);
        region->at += part;
    }
    return 0;
}

int region_read_words(struct region *region, void *words, size_t count, struct error *error)
{
    uint64_t word;

    if (region_read(region, words, count * sizeof(word), error) < 0)
        return -1;
    for (char *at = words; region->swapped && count--; at += sizeof(word)) {
        memcpy(&word, at, sizeof(word));
        word = bswap_64(word);
        memcpy(at, &word, sizeof(word));
    }
    return 0;
}

int region_read_text(struct region *region, char *text, size_t capacity, struct error *error)
{
    for (size_t done = 0, part; done < capacity; done += part) {
        if (need_more(region, error) < 0)
            return -1;
        part = MIN(capacity - done, region->end - region->at);
        const char *end = memccpy(text + done, region->window + region->at, '\0', part);
        region->at += end ? (size_t)(end - text) - done : part;
        if (end)
            return 0;
    }
    return error_set(error, "a name is longer than the limit of %zu bytes", capacity - 1);
}
