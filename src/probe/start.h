/* Where the probe's measurements go, and the hook that starts a recorder where there is none. */
#pragma once

#include <stdbool.h>

struct probe_settings {
    char folder[512]; /* absolute, or "" */
    bool trace;
};

/* Called once, from the library's constructor, when SONDE_PROBE_DIR is unset or names no folder on
 * this node. `settings` holds what the environment said. To be measured, leave a prepared folder in
 * it and return 0. I/O that the hook does is not counted, and errno is restored after it. It must
 * set the environment itself if programs started later are to use the same folder.
 * The default is weak, does nothing and returns -1. */
int probe_start_recorder(struct probe_settings *settings, int argc, char **argv);
