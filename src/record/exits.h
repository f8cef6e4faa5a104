/* The CPU time that probed processes gave as they ended. It puts names to what the sampler saw only
 * as some parent's children. */
#pragma once

#include "model/job.h"
#include "wire/probe_file.h"

enum {
    EXITS_MAX_PROGRAMS = 128 /* the time of further ones stays with their parents */
};

/* Zeroed, it is empty. */
struct exits {
    struct exited_program {
        char name[PROBE_EXIT_NAME_BYTES];
        double user_s, system_s, processes;
    } programs[EXITS_MAX_PROGRAMS];
    size_t count;
};

void exits_add(struct exits *exits, const struct probe_exit *exit);
/* Moves time from the job's rows of unseen children to programs. The total stays as it is. */
void exits_name_children(const struct exits *exits, struct job *job);
