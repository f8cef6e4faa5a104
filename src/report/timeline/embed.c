#include <stdlib.h>
#include <zlib.h>

#include "report/timeline/sheet.h"
#include "report/timeline/timeline.h"

/* Higher levels take twice as long to save 2%. */
enum {
    COMPRESSION_LEVEL = 4
};

struct embedding {
    const struct sheet *sheet;
    struct buffer plain, packed, elements;
};

static void add_base64(struct buffer *out, const uint8_t *data, size_t length)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *next = buffer_reserve(out, (length + 2) / 3 * 4);

    for (size_t i = 0; next && i < length; i += 3, out->length += 4) {
        uint32_t bits = 0;
        for (size_t k = 0; k < 3; k++)
            bits = bits << 8 | (i + k < length ? data[i + k] : 0);
        for (size_t k = 0; k < 4; k++)
            *next++ = i + k <= length ? digits[bits >> (18 - 6 * k) & 63] : '=';
    }
}

static int add_element(struct embedding *embedding, size_t index, struct error *error)
{
    struct buffer *plain = &embedding->plain;

    if (embedding->sheet->tiles[index].type == TILE_EMPTY)
        return 0;
    buffer_clear(plain);
    if (timeline_read_tile(embedding->sheet, index, plain, error) < 0)
        return -1;

    uLongf length = compressBound(plain->length);
    uint8_t *packed = (uint8_t *)buffer_reserve(&embedding->packed, length);
    if (!packed || compress2(packed, &length, (const uint8_t *)plain->data, plain->length,
                             COMPRESSION_LEVEL) != Z_OK)
        return error_no_memory(error);
    buffer_printf(&embedding->elements, "<script type=\"text/plain\" id=\"tile-%zu\">", index);
    add_base64(&embedding->elements, packed, length);
    buffer_add(&embedding->elements, "</script>\n");
    return embedding->elements.failed ? error_no_memory(error) : 0;
}

/* Level 0 is the bands' first tiles. A further level has both halves of each mix above it. */
static int add_level(struct embedding *embedding, size_t index, int level, struct error *error)
{
    const struct tile *tile = &embedding->sheet->tiles[index];

    buffer_clear(&embedding->elements);
    if (level == 0)
        return tile->level == 0 ? add_element(embedding, index, error) : 0;
    if (tile->level != level - 1 || tile->type != TILE_MIX)
        return 0;
    return add_element(embedding, index + 1, error) < 0
               ? -1
               : add_element(embedding, tile->second_half, error);
}

static int write_levels(struct embedding *embedding, FILE *out, size_t room_bytes,
                        struct error *error)
{
    const struct sheet *sheet = embedding->sheet;

    for (int level = 0; level <= (int)sheet->root_shift; level++)
        for (size_t i = 0; i < sheet->tile_count; i++) {
            if (add_level(embedding, i, level, error) < 0)
                return -1;
            if (embedding->elements.length > room_bytes)
                return 0;
            room_bytes -=
                fwrite(buffer_text(&embedding->elements), 1, embedding->elements.length, out);
        }
    return 1;
}

int timeline_embed(const struct sheet *sheet, FILE *out, size_t room_bytes, struct error *error)
{
    struct embedding embedding = {.sheet = sheet};
    int status = write_levels(&embedding, out, room_bytes, error);

    buffer_release(&embedding.plain);
    buffer_release(&embedding.packed);
    buffer_release(&embedding.elements);
    return status;
}
