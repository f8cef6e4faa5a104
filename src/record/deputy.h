/* What stands in the recorder's place where `sonde run` is one of a launcher's many tasks. It is
 * the command's parent, and leaves the recording to one outpost for all tasks of the node. */
#pragma once

#include "record/recorder.h"
#include "record/task.h"

/* Call this in a child of the supervisor, with all signals blocked. */
void deputy_main(struct run *run, const struct task *task);
