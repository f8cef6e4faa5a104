/* Asks Slurm's controller about jobs, through `scontrol show job`. */
#pragma once

#include "base/buffer.h"
#include "model/account.h"

enum reply {
    REPLY_NONE, /* the controller did not answer, or the agent is to stop */
    REPLY_READ,
    REPLY_FORGOTTEN, /* as it does some minutes after a job's end */
    REPLY_TOO_LONG,
};

/* Visits the job of that id, which brings all tasks where it is an array's, or with NULL every job.
 * It gives up as soon as `stop` is a readable descriptor. */
enum reply controller_ask(const char *id, int stop,
                          void (*visit)(void *context, const struct account *account),
                          void *context, struct error *error);
