/* The frames that tell how a job was allocated and launched. Texts point into the fields. */
#pragma once

#include "model/launch.h"
#include "wire/fields.h"

/* FRAME_ALLOCATION */
struct allocation_note {
    const char *nodes; /* a host list */
    const char *cpus;  /* of each of those, such as "4(x2),2" */
    bool of_step;      /* the list is of one step, which has tasks on all of them */
    double node_memory_bytes, cpu_memory_bytes, node_gpus;
    double time_limit_s, deadline_unix_s;
    bool can_ask; /* the scheduler answers questions about this job */
};

/* FRAME_WATCH: what a recorder has seen so far. */
struct watch {
    int64_t launchers; /* programs that start work on other nodes */
    int64_t living_ranks;
    double oom_kill_s; /* when the kernel first killed for lack of memory, or NaN */
};

/* FRAME_LAUNCH. Its other fields, whose names start with a capital, are variables. */
struct launch_note {
    const char *key; /* the same on all its nodes; NULL for the variables of Sonde's own command */
    enum launcher launcher;
    int64_t size; /* 0 if unknown */
    double start_s;
};

void launch_codec_put_allocation(struct buffer *out, const struct allocation_note *note);
struct allocation_note launch_codec_read_allocation(struct bytes fields);

void launch_codec_put_watch(struct buffer *out, const struct watch *watch);
struct watch launch_codec_read_watch(struct bytes fields);

void launch_codec_put_launch(struct buffer *out, const struct launch_note *note);
struct launch_note launch_codec_read_launch(struct bytes fields);

/* These leave the node aside, and the first one the launch. */
void launch_codec_put_placement(struct buffer *out, const struct placement *placement);
struct placement launch_codec_read_placement(struct bytes fields);
