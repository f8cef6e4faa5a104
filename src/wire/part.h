/* How a part begins: a signature, then a frame that says who wrote it. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "wire/anchor.h"

#define PART_SIGNATURE "\x89sonde\r\n"

enum {
    PART_SIGNATURE_BYTES = sizeof(PART_SIGNATURE) - 1,
    /* Raised only for a change that an older reader would misread. New frames and fields are not.
     */
    PART_VERSION = 1,
};

/* A process, named so that no other can be taken for it, on any host or after any restart. */
struct process_identity {
    char boot_id[40];
    int64_t pid_namespace, pid, start_ticks;
};

struct part_header {
    char run_id[40]; /* the same in all parts of one run */
    char node[256];
    bool leads; /* its recorder started the command, and describes the job */
    struct process_identity recorder;
    double heartbeat_s;   /* the longest time that the recorder plans between two writes */
    struct anchor origin; /* samples' times count from here, on the monotonic clock */
    bool allocated;       /* the scheduler says that the node is one of the job's */
};

void part_put_header(struct buffer *out, const struct part_header *header);
/* Leaves the stream at the frame after the header. */
int part_read_header(FILE *in, struct part_header *header, struct error *error);
