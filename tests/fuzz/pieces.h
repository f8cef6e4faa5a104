/* An input that is cut into pieces at each "\n%%". Unlike frames, these have no lengths or
 * checksums that a mutation would spoil. A piece's first byte tells what the rest is. */
#pragma once

#include "wire/bytes.h"

struct fuzz_piece {
    uint8_t kind;
    struct bytes body;
};

/* False at the end. */
bool pieces_next(struct bytes *input, struct fuzz_piece *piece);
/* Appends the piece as a frame of its kind. */
void pieces_put_frame(struct buffer *out, struct fuzz_piece piece);
/* Takes the body up to its first line end, for the caller to free. */
char *pieces_take_line(struct fuzz_piece *piece);
