#include "record/invitation.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "wire/door.h"

static void add_field(struct buffer *out, const char *text)
{
    if (out->length)
        buffer_add(out, ",");
    for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++) {
        bool plain = *byte < 0x80 && (isalnum(*byte) || strchr("/._-", *byte));
        buffer_printf(out, plain ? "%c" : "%%%02X", *byte);
    }
}

int invitation_export(const struct invitation *invitation, struct error *error)
{
    char program[PATH_MAX], folder[PATH_MAX];
    struct buffer text = {0};

    if (!realpath("/proc/self/exe", program) || !realpath(invitation->parts_folder, folder))
        return error_errno(error, "cannot tell other nodes of %s", invitation->parts_folder);

    const char *const fields[] = {
        [DOOR_RUN_ID] = invitation->run_id, [DOOR_HEAD_NODE] = invitation->head_node,
        [DOOR_PROGRAM] = program,           [DOOR_PARTS_FOLDER] = folder,
        [DOOR_JOB_ID] = invitation->job_id,
    };
    for (size_t i = 0; i <= DOOR_JOB_ID; i++)
        add_field(&text, fields[i]);
    buffer_printf(&text, ",%lld,%lld", llround(invitation->interval_s * 1e6),
                  (long long)invitation->trace_limit_bytes);
    add_field(&text, invitation->skip ? invitation->skip : "");
    int status =
        text.failed || setenv(DOOR_RUN_VARIABLE, text.data, true) < 0 ? error_no_memory(error) : 0;
    buffer_release(&text);
    return status;
}

void invitation_withdraw(void)
{
    unsetenv(DOOR_RUN_VARIABLE);
    unsetenv(DOOR_MEMBER_VARIABLE);
}

void invitation_name_recorder(pid_t pid)
{
    char text[16];

    snprintf(text, sizeof(text), "%d", (int)pid);
    setenv(DOOR_RECORDER_VARIABLE, text, true);
}

int invitation_import(struct invitation *invitation, struct error *error)
{
    static char fields[DOOR_FIELD_COUNT][PATH_MAX];
    const char *text = getenv(DOOR_RUN_VARIABLE);

    for (int field = 0; field < DOOR_FIELD_COUNT; field++)
        if (!text || door_read_field(text, (enum door_field)field, fields[field], PATH_MAX) < 0)
            return error_set(error, DOOR_RUN_VARIABLE " is not as `sonde run` sets it");
    *invitation = (struct invitation){
        .run_id = fields[DOOR_RUN_ID],
        .head_node = fields[DOOR_HEAD_NODE],
        .parts_folder = fields[DOOR_PARTS_FOLDER],
        .job_id = fields[DOOR_JOB_ID],
        .interval_s = fmax((double)strtoll(fields[DOOR_INTERVAL_US], NULL, 10) / 1e6, 0),
        .trace_limit_bytes = strtoll(fields[DOOR_TRACE_LIMIT_BYTES], NULL, 10),
        .skip = fields[DOOR_SKIP],
    };
    return 0;
}
