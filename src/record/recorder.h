/* The recorder process: the command's parent, which samples it and then makes the record. */
#pragma once

#include <stdint.h>

#include "record/destination.h"
#include "record/launch.h"
#include "record/preload.h"
#include "record/scheduler.h"

/* Memory that the recorder writes and the supervisor reads. The recorder sends SIGCHLD after a
 * change, or SIGCONT if the command may just have left a stop. Times are monotonic, or 0. */
struct bulletin {
    _Atomic pid_t command;
    _Atomic int stop_signal;
    _Atomic int status; /* as wait() gives it; valid once `ended_ns` is set */
    _Atomic int64_t ended_ns;
    _Atomic int64_t heard_ns[NSIG]; /* when the recorder itself last got each signal */
};

struct run {
    const struct run_options *options;
    struct allocation allocation;
    struct destination destination;
    struct inheritance inheritance;
    struct preload preload;     /* has a workspace if there is to be a probe */
    struct error preload_error; /* why it has none, unless none was wanted */
    pid_t supervisor;
    struct bulletin *bulletin;
};

/* Call this in a child of the supervisor, with all signals blocked. */
void recorder_main(struct run *run);

/* Posts what has become of the command, and calls `reap` with each child that has ended. */
void recorder_attend_to_children(const struct run *run, void (*reap)(void *context, pid_t pid),
                                 void *context);

void bulletin_post_end(struct bulletin *bulletin, int status);
