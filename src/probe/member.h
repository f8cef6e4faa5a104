/* Brings a process that a launcher has started to its node's recorder: see wire/door.h. */
#pragma once

#include "probe/start.h"

/* Whether the folder in the environment may be another node's, even if it exists here. */
bool probe_member_is_new_task(void);

/* Called once, from the library's constructor. Does nothing outside `sonde run`, or where the
 * recorder follows an ancestor. Gives true if it has left this node's folder in `settings`.
 * `has_folder` tells whether the probe runs with the one from the environment, and `is_rank`
 * whether the environment holds a rank. */
bool probe_member_join(struct probe_settings *settings, bool has_folder, bool is_rank);
