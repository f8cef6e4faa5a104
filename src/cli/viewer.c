/* `sonde view` is a program of its own (src/viewer), so that no other command loads an HTTP
 * library. */
#include "cli/command.h"

static int view_main(int argc, char **argv)
{
    (void)argc;
    return command_exec("sonde-view", argv);
}

const struct command view_command = {
    .name = "view",
    .summary = "serve that page on this machine, for traces of any size",
    .main = view_main,
};
