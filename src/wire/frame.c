#include "wire/frame.h"

#include <endian.h>
#include <string.h>

struct head {
    uint32_t payload_bytes, type, checksum; /* little-endian */
};
_Static_assert(sizeof(struct head) == FRAME_HEAD_BYTES, "a frame's head has no padding");

static uint32_t checksum(const struct head *head, struct bytes payload)
{
    struct bytes start = {(const uint8_t *)head, offsetof(struct head, checksum), false};

    return htole32(bytes_checksum(bytes_checksum(0, start), payload));
}

void frame_put(struct buffer *out, uint32_t type, struct bytes payload)
{
    struct head head = {htole32((uint32_t)payload.length), htole32(type), 0};

    out->failed |= payload.failed || payload.length > FRAME_MAX_PAYLOAD_BYTES;
    if (!buffer_reserve(out, sizeof(head) + payload.length))
        return;
    head.checksum = checksum(&head, payload);
    buffer_append(out, &head, sizeof(head));
    buffer_append(out, payload.data, payload.length);
}

static enum frame_result stop(FILE *in, enum frame_result result, struct error *error)
{
    return ferror(in) ? error_errno(error, "cannot read") : result;
}

/* The brackets keep out glibc's macro of the same name, which trips -Wconversion. */
enum frame_result frame_skim(FILE *in, struct buffer *storage, uint64_t unchecked,
                             struct frame *frame, struct error *error)
{
    struct head head;
    size_t head_bytes = (fread_unlocked)(&head, 1, sizeof(head), in);

    if (head_bytes < sizeof(head))
        return stop(in, head_bytes ? FRAME_TORN : FRAME_NONE, error);
    size_t length = le32toh(head.payload_bytes);
    if (length > FRAME_MAX_PAYLOAD_BYTES)
        return FRAME_TORN;

    buffer_clear(storage);
    char *data = buffer_reserve(storage, length);
    if (!data)
        return error_no_memory(error);
    if ((fread_unlocked)(data, 1, length, in) < length)
        return stop(in, FRAME_TORN, error);
    *frame = (struct frame){le32toh(head.type), {(const uint8_t *)data, length, false}};
    if (frame->type < 64 && unchecked & FRAME_BIT(frame->type))
        return FRAME_READ;
    return checksum(&head, frame->payload) == head.checksum ? FRAME_READ : FRAME_TORN;
}

enum frame_result frame_read(FILE *in, struct buffer *storage, struct frame *frame,
                             struct error *error)
{
    return frame_skim(in, storage, 0, frame, error);
}

enum frame_result frame_take(struct bytes *in, struct frame *frame)
{
    struct bytes rest = *in;
    struct head head;

    if (in->length < sizeof(head))
        return in->length ? FRAME_TORN : FRAME_NONE;
    memcpy(&head, bytes_take(&rest, sizeof(head)).data, sizeof(head));
    *frame = (struct frame){le32toh(head.type), bytes_take(&rest, le32toh(head.payload_bytes))};
    if (rest.failed || checksum(&head, frame->payload) != head.checksum)
        return FRAME_TORN;
    *in = rest;
    return FRAME_READ;
}

bool frame_is_cut_short(struct bytes in)
{
    struct head head;

    if (in.length < sizeof(head))
        return true;
    memcpy(&head, in.data, sizeof(head));
    return le32toh(head.payload_bytes) <= FRAME_MAX_PAYLOAD_BYTES &&
           in.length - sizeof(head) < le32toh(head.payload_bytes);
}
