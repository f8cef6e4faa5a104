/* `sonde view` is a program of its own (src/viewer), so that no other command loads an HTTP
 * library. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"

static int view_main(int argc, char **argv)
{
    char self[PATH_MAX], program[PATH_MAX + 16];
    struct error error;

    (void)argc;
    if (!realpath("/proc/self/exe", self)) {
        error_format_errno(&error, "cannot find sonde-view from /proc/self/exe");
        return command_fail(&error);
    }
    *strrchr(self, '/') = '\0';
    snprintf(program, sizeof(program), "%s/sonde-view", self);
    execv(program, argv);
    error_format_errno(&error, "cannot start %s", program);
    return command_fail(&error);
}

const struct command view_command = {
    .name = "view",
    .summary = "serve that page on this machine, for traces of any size",
    .main = view_main,
};
