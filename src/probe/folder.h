/* The way to the probes' folder. A process can outlive that folder, or run on a node that never had
 * it, and then any user can make one of its name. */
#pragma once

#include <stdbool.h>

enum {
    PROBE_FOLDER_NAME_BYTES = 64 /* of a file in it, with the NUL */
};

bool probe_folder_is_own(const char *folder);
/* Opens a file in it, as KERNEL() would. With O_CREAT the file must be new, and is private. */
long probe_folder_open(const char *folder, const char *name, int flags);
