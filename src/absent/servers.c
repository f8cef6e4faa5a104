/* Without libmicrohttpd. */
#include "cli/command.h"
#include "cli/site/commands.h"

static int refuse(const char *command, const char *instead)
{
    struct error error;

    error_format(&error, "this Sonde was built without libmicrohttpd, which `%s` needs; %s",
                 command, instead);
    return command_fail(&error);
}

int viewer_main(int argc, char **argv)
{
    (void)argc;
    return refuse(argv[0], "`sonde report` writes the page to a file");
}

int serve_main(int argc, char **argv)
{
    (void)argc;
    return refuse(argv[0], "`sonde import` fills a store without a server");
}
