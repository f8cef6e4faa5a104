/* How a process that a launcher has started finds its node's recorder: see docs/many-nodes.md.
 *
 * The recorder listens on an abstract socket, its door. A connection carries one request and one
 * reply. Whoever finds no door binds it, and starts `sonde run --node-recorder` with the socket as
 * its standard input, so that the kernel picks one among all who come at once. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/un.h>

#define DOOR_OPTION "node-recorder"
/* The invitation to a run: the fields below, with commas between them. Bytes that a shell might
 * change are written as %XX. */
#define DOOR_RUN_VARIABLE "SONDE_RUN"
/* The pid of a process that must take its leave at exit, or 0. Where this is set, an ancestor has
 * been to the door already. */
#define DOOR_MEMBER_VARIABLE "SONDE_MEMBER"
/* The pid of this node's recorder, by whose root a process can reach what its own mounts hide. */
#define DOOR_RECORDER_VARIABLE "SONDE_RECORDER"

enum door_field {
    DOOR_RUN_ID,
    DOOR_HEAD_NODE,
    DOOR_PROGRAM, /* the path of sonde */
    DOOR_PARTS_FOLDER,
    DOOR_JOB_ID,
    DOOR_INTERVAL_US,       /* 0 to adapt it */
    DOOR_TRACE_LIMIT_BYTES, /* 0 for no trace */
    DOOR_SKIP,              /* sources to leave alone */
    DOOR_FIELD_COUNT
};

enum door_errand {
    DOOR_JOIN,     /* follow the process and its descendants */
    DOOR_FOSTER,   /* follow only the descendants */
    DOOR_LEAVE,    /* the process ends; if it is the last, reply once the part is ended */
    DOOR_BEQUEATH, /* the same, but its children take its place */
};

struct door_request {
    int32_t errand;
    int32_t pid;    /* the process that is meant, or 0 for the sender */
    int32_t child;  /* on leaving: a zombie of the sender's, or 0 */
    int32_t status; /* that child's, as wait() gives it */
};

enum door_answer {
    DOOR_REFUSED,    /* the text is a warning, or empty */
    DOOR_FORBIDDEN,  /* the same, and a task of `sonde run` must not start its command */
    DOOR_DESCENDANT, /* the recorder follows an ancestor; the text is the probes' folder */
    DOOR_MEMBER,     /* it must take its leave; the same text */
    DOOR_LEFT,       /* the text is a warning, or empty */
    DOOR_MERGED,     /* it was the job's last; the text is the record's path */
};

struct door_reply {
    int32_t answer;
    int32_t recorder; /* its pid */
    int32_t trace;
    char text[4096];
};

/* Copies a field of an invitation. Gives its length, or -1 if it is absent or too long. */
static inline int door_read_field(const char *invitation, enum door_field field, char *out,
                                  size_t room)
{
    size_t length = 0;

    for (unsigned commas = 0; commas < (unsigned)field; invitation++) {
        if (!*invitation)
            return -1;
        commas += *invitation == ',';
    }
    for (const char *at = invitation; *at && *at != ','; at++) {
        int byte = (unsigned char)*at;
        if (byte == '%' && at[1] && at[2]) {
            byte =
                ((at[1] & 15) + (at[1] > '9' ? 9 : 0)) * 16 + (at[2] & 15) + (at[2] > '9' ? 9 : 0);
            at += 2;
        }
        if (length + 1 >= room)
            return -1;
        out[length++] = (char)byte;
    }
    out[length] = '\0';
    return (int)length;
}

struct door_address {
    struct sockaddr_un socket;
    socklen_t bytes;
};

/* A recorder inside a Slurm step is killed with that step, so each step has a door of its own.
 * `step` and `node` are NULL elsewhere. */
static inline struct door_address door_address(const char *run_id, const char *step,
                                               const char *node)
{
    const char *const words[] = {"sonde", run_id, step, node};
    struct door_address address = {.socket.sun_family = AF_UNIX};
    char *path = address.socket.sun_path;
    size_t length = 1;

    for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++) {
        for (const char *at = words[i]; at && length < sizeof(address.socket.sun_path); at++) {
            path[length++] = (char)(*at ? *at : '/');
            if (!*at)
                break;
        }
    }
    address.bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    return address;
}
