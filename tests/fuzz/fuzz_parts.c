/* The parts of a run. Each piece is a frame, and a header begins the next part. A piece of kind 0
 * is bytes as they are, which tears the part. */
#include "fuzz/fuzz.h"
#include "fuzz/pieces.h"
#include "fuzz/stored.h"
#include "store/store.h"
#include "wire/frame.h"
#include "wire/part.h"

enum {
    MOST_PARTS = 8
};

static void write_part(struct buffer *part, int *count)
{
    char name[32];

    snprintf(name, sizeof(name), "job.parts/%d.part", *count);
    if (part->length && ++*count <= MOST_PARTS)
        fuzz_file(name, part->data, part->length);
    buffer_clear(part);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size, false};
    struct buffer part = {0};
    struct error error;
    struct job *job;
    int count = 0;

    fuzz_empty_folder();
    for (struct fuzz_piece piece; pieces_next(&input, &piece);) {
        if (piece.kind == FRAME_HEADER) {
            write_part(&part, &count);
            buffer_add(&part, PART_SIGNATURE);
        }
        if (piece.kind)
            pieces_put_frame(&part, piece);
        else
            buffer_append(&part, piece.body.data, piece.body.length);
    }
    write_part(&part, &count);
    buffer_printf(&part, "%s/job", fuzz_folder());
    store_open(buffer_text(&part), &job, &error);
    stored_use(job, size);
    buffer_release(&part);
    return 0;
}
