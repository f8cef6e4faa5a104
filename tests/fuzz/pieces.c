#include "fuzz/pieces.h"

#include <string.h>

#include "fuzz/fuzz.h"
#include "wire/frame.h"

static struct bytes take_until(struct bytes *in, const char *mark)
{
    const uint8_t *end = in->length ? memmem(in->data, in->length, mark, strlen(mark)) : NULL;
    struct bytes taken = bytes_take(in, end ? (size_t)(end - in->data) : in->length);

    bytes_take(in, end ? strlen(mark) : 0);
    return taken;
}

bool pieces_next(struct bytes *input, struct fuzz_piece *piece)
{
    if (!input->length)
        return false;
    piece->kind = *bytes_take(input, 1).data;
    piece->body = take_until(input, "\n%%");
    return true;
}

void pieces_put_frame(struct buffer *out, struct fuzz_piece piece)
{
    frame_put(out, piece.kind, piece.body);
}

char *pieces_take_line(struct fuzz_piece *piece)
{
    struct bytes line = take_until(&piece->body, "\n");

    return fuzz_text(line.data, line.length);
}
