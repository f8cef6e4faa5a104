#include "record/run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/deputy.h"
#include "record/recorder.h"
#include "record/relay.h"

/* A signal that comes sooner after the command's end was most likely meant for the command. */
static const int64_t GRACE_NS = 1000000000;

struct supervisor {
    struct run run;
    pid_t recorder; /* 0 when there is none */
    bool dismissed; /* the recorder was killed on the user's request */
};

static void launch_unrecorded(struct run *run)
{
    struct error error;

    destination_abandon(&run->destination);
    int status =
        launch_command(&run->inheritance, run->options->command, &run->bulletin->command, &error);
    if (status != 0) {
        bulletin_post_end(run->bulletin, W_EXITCODE(status, 0));
        error_print(&error);
    }
}

static void lose_recorder(struct supervisor *supervisor, int status)
{
    struct run *run = &supervisor->run;
    struct error error;

    supervisor->recorder = 0;
    workspace_remove(&run->preload.workspace);
    if (status == 0 || supervisor->dismissed)
        return;
    error_format(&error, "the recorder failed (%s); the command is not affected",
                 WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "an internal error");
    error_print(&error);
    if (!run->bulletin->command && !run->bulletin->ended_ns)
        launch_unrecorded(run);
}

/* The command is among these only after the recorder has died. */
static void attend_to_children(struct supervisor *supervisor)
{
    struct bulletin *bulletin = supervisor->run.bulletin;
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (pid == supervisor->recorder && !WIFSTOPPED(status))
            lose_recorder(supervisor, status);
        else if (pid == bulletin->command && WIFSTOPPED(status))
            bulletin->stop_signal = WSTOPSIG(status);
        else if (pid == bulletin->command && !bulletin->ended_ns)
            bulletin_post_end(bulletin, status);
    }
}

static void handle_signal(struct supervisor *supervisor, const siginfo_t *info)
{
    struct bulletin *bulletin = supervisor->run.bulletin;
    int number = info->si_signo;
    bool from_sonde = info->si_code == SI_USER && info->si_pid &&
                      (info->si_pid == supervisor->recorder || info->si_pid == getpid());
    bool asks_to_end = number == SIGINT || number == SIGTERM || number == SIGQUIT;

    if (number == SIGCHLD || from_sonde)
        return;
    if (!bulletin->ended_ns) {
        relay_signal(bulletin, info, supervisor->recorder != 0);
    } else if (asks_to_end && clock_monotonic_ns() - bulletin->ended_ns > GRACE_NS) {
        supervisor->dismissed = true;
        kill(supervisor->recorder, SIGKILL);
    }
}

static void supervise(struct supervisor *supervisor)
{
    struct bulletin *bulletin = supervisor->run.bulletin;
    bool released = false;
    siginfo_t info;
    sigset_t all;

    sigfillset(&all);
    while (supervisor->recorder || !bulletin->ended_ns) {
        if (bulletin->command && !released) {
            launch_release_descriptors();
            released = true;
        }
        if (sigwaitinfo(&all, &info) > 0)
            handle_signal(supervisor, &info);
        attend_to_children(supervisor);
        relay_stop(bulletin);
    }
}

/* A shell breaks out of a loop only for a child that died by SIGINT, not one that exits with 130.
 */
static int end_like_command(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    relay_deliver(WTERMSIG(status));
    return 128 + WTERMSIG(status); /* a container's first process cannot be killed so */
}

/* For one task of many, the node's recorder claims the record and makes the workspace. */
static int prepare(struct run *run, bool is_one_of_many, struct error *error)
{
    launch_reserve_streams();
    run->allocation = scheduler_allocation();
    run->bulletin = mmap(NULL, sizeof(*run->bulletin), PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (run->bulletin == MAP_FAILED)
        return error_no_memory(error);
    if (!is_one_of_many &&
        destination_claim(&run->destination, run->options, run->allocation.id, error) < 0)
        return -1;
    launch_prepare(&run->inheritance);
    if (!is_one_of_many && run->options->probe)
        preload_prepare(&run->preload, &run->preload_error);
    return 0;
}

int run_and_record(const struct run_options *options)
{
    struct supervisor supervisor = {.run = {.options = options, .supervisor = getpid()}};
    struct run *run = &supervisor.run;
    struct task task = task_identify();
    struct error error;

    if (prepare(run, task.count > 1, &error) < 0) {
        destination_release(&run->destination);
        error_print(&error);
        return EXIT_FAILURE;
    }
    supervisor.recorder = fork();
    if (supervisor.recorder == 0) {
        if (task.count > 1)
            deputy_main(run, &task);
        else
            recorder_main(run);
        _exit(EXIT_SUCCESS);
    }
    if (supervisor.recorder < 0) {
        supervisor.recorder = 0;
        error_format_errno(&error, "cannot start the recorder");
        error_print(&error);
        launch_unrecorded(run);
    }
    supervise(&supervisor);
    workspace_remove(&run->preload.workspace);
    destination_release(&run->destination);
    return end_like_command(run->bulletin->status);
}
