/* The programs that start others elsewhere: on another node, or in a container. */
#pragma once

#include <stddef.h>

enum launcher_role {
    LAUNCHER_BYSTANDER,
    LAUNCHER_MPIRUN,
    LAUNCHER_DAEMON, /* started by the former on each node */
    LAUNCHER_SLURM,
    LAUNCHER_CONTAINER, /* hands its environment on, and calls exec without libc */
};

/* Of the program whose path or name is the first `bytes` of the text. */
enum launcher_role probe_launcher_role_of(const char *path, size_t bytes);
/* Of this program. */
enum launcher_role probe_launcher_role(void);
