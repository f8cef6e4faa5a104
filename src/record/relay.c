#include "record/relay.h"

#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "store/liveness.h"

enum {
    POLL_NS = 1000000,
    /* How long the recorder gets to show that it had a signal too, and so how late one that was
     * for the supervisor alone is passed on. */
    WITNESS_POLLS = 100,
    LAUNCH_POLLS = 5000,
    SAME_SIGNAL_NS = 1000000000,
};

static void pause_briefly(void)
{
    nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
}

/* Whether the kernel sent it to the whole process group. A hang-up goes to the session's leader. */
static bool from_terminal(const siginfo_t *info)
{
    int number = info->si_signo;

    if (info->si_code != SI_KERNEL)
        return false;
    if (number == SIGHUP || number == SIGCONT)
        return getsid(0) != getpid();
    return number == SIGINT || number == SIGQUIT || number == SIGTSTP || number == SIGTTIN ||
           number == SIGTTOU || number == SIGWINCH;
}

/* A signal does not say whether it was sent to a process or to its group, as `kill %1` and scancel
 * do, and mpirun takes a second SIGTERM as an order to quit without cleaning up. But only a signal
 * to the group reaches the recorder as well. */
static bool recorder_had_it(struct bulletin *bulletin, int number)
{
    for (int poll = 0; poll < WITNESS_POLLS && !bulletin->ended_ns; poll++) {
        int64_t heard_ns = atomic_exchange(&bulletin->heard_ns[number], 0);
        if (heard_ns && clock_monotonic_ns() - heard_ns < SAME_SIGNAL_NS)
            return true;
        pause_briefly();
    }
    return false;
}

void relay_signal(struct bulletin *bulletin, const siginfo_t *info, bool has_recorder)
{
    int number = info->si_signo;
    bool came_early = !bulletin->command;

    for (int poll = 0; poll < LAUNCH_POLLS && !bulletin->command && !bulletin->ended_ns; poll++)
        pause_briefly();
    pid_t command = bulletin->command;
    if (!command) { /* the start hangs, on a dead file system perhaps, and nothing is at stake */
        raise(number);
        relay_deliver(number);
        return;
    }

    bool had_it = has_recorder && recorder_had_it(bulletin, number);
    bool to_group = had_it || from_terminal(info);
    pid_t group = getpgid(command);
    if (bulletin->ended_ns || (to_group && group == getpgrp() && !came_early))
        return;
    if (to_group && group == command) /* without Sonde, its new group would have been this one */
        kill(-group, number);
    else if (info->si_code == SI_QUEUE)
        sigqueue(command, number, info->si_value);
    else
        kill(command, number);
}

static sigset_t set_of(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

void relay_deliver(int number)
{
    sigset_t set = set_of(number);

    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

void relay_stop(struct bulletin *bulletin)
{
    int number = atomic_exchange(&bulletin->stop_signal, 0);
    sigset_t pending;

    if (!number || bulletin->ended_ns)
        return;
    /* Raising a stop would discard a SIGCONT that has yet to be passed on. */
    if (sigpending(&pending) == 0 && sigismember(&pending, SIGCONT)) {
        bulletin->stop_signal = number;
        return;
    }
    if (number != SIGTTIN && number != SIGTTOU)
        number = SIGTSTP;
    /* The stop is made pending before the look at the command. A SIGCONT after that cancels it, so
     * the supervisor cannot be left stopped while the command runs. */
    sigset_t set = set_of(number);
    signal(number, SIG_DFL);
    raise(number);
    if (process_state(bulletin->command) == 'T')
        relay_deliver(number);
    else
        sigtimedwait(&set, NULL, &(struct timespec){0});
}
