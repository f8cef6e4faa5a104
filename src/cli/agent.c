/* `sonde agent` is a program of its own (src/agent), so that no other command loads libcurl. */
#include "cli/command.h"

static int agent_main(int argc, char **argv)
{
    (void)argc;
    return command_exec("sonde-agent", argv);
}

const struct command agent_command = {
    .name = "agent",
    .summary = "measure every job on this node, for a server",
    .main = agent_main,
};
