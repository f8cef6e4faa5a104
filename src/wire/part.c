#include "wire/part.h"

#include <string.h>

#include "wire/fields.h"
#include "wire/frame.h"

void part_put_header(struct buffer *out, const struct part_header *header)
{
    struct buffer fields = {0};

    fields_put_integer(&fields, "version", PART_VERSION);
    fields_put_text(&fields, "written_by", SONDE_VERSION);
    fields_put_text(&fields, "run_id", header->run_id);
    fields_put_text(&fields, "node", header->node);
    fields_put_integer(&fields, "leads", header->leads);
    fields_put_integer(&fields, "allocated", header->allocated);
    fields_put_text(&fields, "boot_id", header->recorder.boot_id);
    fields_put_integer(&fields, "pid_namespace", header->recorder.pid_namespace);
    fields_put_integer(&fields, "pid", header->recorder.pid);
    fields_put_integer(&fields, "start_ticks", header->recorder.start_ticks);
    fields_put_number(&fields, "heartbeat_s", header->heartbeat_s);
    anchor_put(&fields, &header->origin);
    buffer_append(out, PART_SIGNATURE, PART_SIGNATURE_BYTES);
    frame_put(out, FRAME_HEADER, bytes_of(&fields));
    buffer_release(&fields);
}

static bool copy_text(char *to, size_t room, struct bytes fields, const char *name)
{
    const char *text = fields_text(fields, name);

    return text && memccpy(to, text, '\0', room);
}

static int decode_header(struct bytes fields, struct part_header *header, struct error *error)
{
    int64_t version = fields_integer(fields, "version");
    struct process_identity *recorder = &header->recorder;

    if (version > PART_VERSION)
        return error_set(error,
                         "was written by a newer Sonde (part format %lld; this one reads %d)",
                         (long long)version, PART_VERSION);
    *header = (struct part_header){
        .leads = fields_integer(fields, "leads"),
        .allocated = fields_integer(fields, "allocated"),
        .recorder.pid_namespace = fields_integer(fields, "pid_namespace"),
        .recorder.pid = fields_integer(fields, "pid"),
        .recorder.start_ticks = fields_integer(fields, "start_ticks"),
        .heartbeat_s = fields_number(fields, "heartbeat_s"),
        .origin = anchor_from_fields(fields),
    };
    if (version < 1 || !fields_valid(fields) ||
        !copy_text(header->run_id, sizeof(header->run_id), fields, "run_id") ||
        !copy_text(header->node, sizeof(header->node), fields, "node") ||
        !copy_text(recorder->boot_id, sizeof(recorder->boot_id), fields, "boot_id"))
        return error_set(error, "has a damaged header");
    return 0;
}

int part_read_header(FILE *in, struct part_header *header, struct error *error)
{
    char signature[PART_SIGNATURE_BYTES];
    size_t length = fread(signature, 1, sizeof(signature), in);
    struct buffer storage = {0};
    struct frame frame;
    int status = -1;

    if (memcmp(signature, PART_SIGNATURE, length) != 0)
        return error_set(error, "does not begin as a part does");
    enum frame_result result = frame_read(in, &storage, &frame, error);
    if (result == FRAME_READ && frame.type == FRAME_HEADER)
        status = decode_header(frame.payload, header, error);
    else if (result != FRAME_FAILED)
        error_format(error, "is cut or damaged within its header");
    buffer_release(&storage);
    return status;
}
