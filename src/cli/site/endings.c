#include <signal.h>

#include "cli/site/commands.h"

static sigset_t endings(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    return set;
}

void endings_hold(void)
{
    sigset_t set = endings();

    sigprocmask(SIG_BLOCK, &set, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

void endings_await(void)
{
    sigset_t set = endings();
    int ending;

    sigwait(&set, &ending);
}
