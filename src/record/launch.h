/* Starts the command in the state in which Sonde itself was started. */
#pragma once

#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"

/* All that Sonde changes in itself and a child would inherit. */
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit open_files;
};

/* Keeps Sonde's own files off any of descriptors 0 to 2 that are closed. They stay closed for the
 * command. */
void launch_reserve_streams(void);
/* Blocks every signal, has children wait to be reaped, and makes this process a subreaper. */
void launch_prepare(struct inheritance *inheritance);

/* The recorder holds a descriptor for each probed process. */
void launch_raise_descriptor_limit(void);

/* Looks along PATH, unless the name has a slash. `mode` is as for access(). */
bool launch_find_program(const char *name, int mode, char path[PATH_MAX]);
/* Gives 0 or, as a shell would, 127 or 126 with the reason. `pid` is set as soon as there is one.
 */
int launch_command(const struct inheritance *inheritance, char **command, _Atomic pid_t *pid,
                   struct error *error);

/* Shows this process as `job-recorder`. */
void launch_rename_as_recorder(void);
/* Closes all descriptors but one: whoever reads a program's output would wait for them too. */
void launch_drop_descriptors(int kept_fd);

/* Closes Sonde's copies of the command's input, output, pipes and sockets, so that those at the
 * other ends notice when the command closes its own. Standard error stays. */
void launch_release_descriptors(void);
