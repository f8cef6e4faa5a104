#include "record/deputy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/gathering.h"
#include "record/invitation.h"
#include "record/outpost.h"
#include "store/merge.h"

enum {
    JOIN_TIMEOUT_MS = 30000,
    /* The job's last task also waits for the merge. */
    LEAVE_TIMEOUT_MS = 120000,
    /* A door may close between two tasks, or be bound and not yet listen. */
    KNOCKS = 200,
    KNOCK_PAUSE_NS = 2000000,
    MAX_STARTS = 2,
    LATECOMER_POLL_NS = 20000000,
};

static const int64_t LATECOMER_NS = 5000000000;

struct deputy {
    struct run *run;
    const struct task *task;
    char run_id[40];
    struct door_address address;
    struct door_reply reply;
    bool joined;
};

/* Keeps a very short job from being merged before all of it has begun. */
static void await_latecomers(const struct deputy *deputy, const struct gathering *gathering,
                             const struct door *door, int64_t start_ns)
{
    bool all_came = !door || door_census(door).joined >= deputy->task->local_count;

    while (clock_monotonic_ns() - start_ns < LATECOMER_NS &&
           !(all_came && gathering_is_complete(gathering)))
        nanosleep(&(struct timespec){.tv_nsec = LATECOMER_POLL_NS}, NULL);
}

static void merge(const struct deputy *deputy, const struct destination *place,
                  struct door_reply *reply)
{
    struct merge_request request = {.parts_path = place->parts_path,
                                    .record_path = place->record_path,
                                    .run_id = deputy->run_id,
                                    .replace = deputy->run->options->force};
    struct error error;

    if (merge_to_record(&request, &error) == 0) {
        reply->answer = DOOR_MERGED;
        snprintf(reply->text, sizeof(reply->text), "%s", place->record_path);
    } else {
        error_format(&error, "cannot write %s: %s; its parts are kept", place->record_path,
                     error.text);
        outpost_warn(reply, &error);
    }
}

static void record_node(const struct deputy *deputy)
{
    const struct run *run = deputy->run;
    const struct run_options *options = run->options;
    struct door_reply reply = {.answer = DOOR_FORBIDDEN};
    int64_t start_ns = clock_monotonic_ns();
    struct gathering gathering;
    struct error error;

    enum gathering_result result = gathering_join(&gathering, deputy->run_id, deputy->task, options,
                                                  run->allocation.id, &error);
    if (result != GATHERING_JOINED) {
        if (result == GATHERING_OVER)
            outpost_refuse(&reply, &error);
        else
            outpost_warn(&reply, &error);
        door_turn_away(STDIN_FILENO, &reply);
        return;
    }
    struct outpost_plan plan = {
        .run_id = deputy->run_id,
        .parts_folder = gathering.destination.parts_path,
        .leads = gathering.leads,
        .command = options->command,
        .interval_s = options->interval_s,
        .probe = options->probe,
        .skip = options->skip,
        .trace_limit_bytes = options->trace ? options->trace_limit_bytes : 0,
        .expected_members = deputy->task->local_count,
    };
    struct door *door = outpost_record(STDIN_FILENO, &plan, &run->allocation, &reply);
    await_latecomers(deputy, &gathering, door, start_ns);
    if (gathering_leave(&gathering))
        merge(deputy, &gathering.destination, &reply);
    door_destroy(door, &reply);
}

/* The outpost must outlive this task, so it is a grandchild that the supervisor does not wait for.
 * Gives a connection that already waits at its door, or -1 if another task was first. */
static int start_outpost(const struct deputy *deputy)
{
    int listener = door_bind(&deputy->address);

    if (listener < 0)
        return -1;
    int connection = door_connect(&deputy->address);
    pid_t child = fork();
    if (child == 0) {
        if (fork() == 0 && dup2(listener, STDIN_FILENO) >= 0) {
            outpost_detach();
            record_node(deputy);
        }
        _exit(EXIT_SUCCESS);
    }
    close(listener);
    if (child > 0)
        waitpid(child, NULL, 0);
    return connection;
}

static int ask_to_join(struct deputy *deputy)
{
    const struct door_request request = {.errand = DOOR_FOSTER};

    for (int knocks = 0, starts = 0; knocks < KNOCKS; knocks++) {
        int connection = door_connect(&deputy->address);
        if (connection < 0 && errno == ECONNREFUSED) {
            if (starts == MAX_STARTS)
                break;
            starts += (connection = start_outpost(deputy)) >= 0;
        }
        if (connection >= 0 && door_ask(connection, &request, JOIN_TIMEOUT_MS, &deputy->reply) == 0)
            return 0;
        if (errno == ETIMEDOUT || errno == EPERM)
            break;
        nanosleep(&(struct timespec){.tv_nsec = KNOCK_PAUSE_NS}, NULL);
    }
    return -1;
}

static void warn(const char *text)
{
    struct error error;

    error_format(&error, "%s", text);
    error_print(&error);
}

static void export_probe(const struct deputy *deputy)
{
    const struct run_options *options = deputy->run->options;
    char *folder = (char *)deputy->reply.text;
    struct preload preload = {.workspace = {folder, open(folder, O_DIRECTORY | O_CLOEXEC)}};
    struct error error;

    if (preload.workspace.fd < 0)
        return;
    if (!fitness_of(options->command[0]).preload_harms && preload_find(&preload, &error) == 0 &&
        preload_export(&preload, options->trace, &error) == 0) {
        invitation_withdraw();
        invitation_name_recorder(deputy->reply.recorder);
    }
}

/* Gives 0 if the command is to start, or the status to exit with. */
static int join(struct deputy *deputy)
{
    const char *node = deputy->run->allocation.node;

    gathering_name_run(deputy->task, deputy->run->options, deputy->run_id);
    deputy->address = door_address(deputy->run_id, NULL, node);
    if (ask_to_join(deputy) < 0) {
        warn("this node's recorder does not answer; the command runs all the same");
        return 0;
    }
    deputy->joined = deputy->reply.answer == DOOR_MEMBER || deputy->reply.answer == DOOR_DESCENDANT;
    if (deputy->joined)
        export_probe(deputy);
    else
        fputs(deputy->reply.text, stderr);
    return deputy->reply.answer == DOOR_FORBIDDEN ? EXIT_FAILURE : 0;
}

static void take_leave(struct deputy *deputy, pid_t zombie)
{
    const struct door_request request = {
        .errand = DOOR_LEAVE, .child = zombie, .status = deputy->run->bulletin->status};

    if (!deputy->joined)
        return;
    deputy->joined = false;

    int connection = door_connect(&deputy->address);
    if (connection < 0 || door_ask(connection, &request, LEAVE_TIMEOUT_MS, &deputy->reply) < 0)
        warn("this node's recorder failed; the command is not affected");
    else if (deputy->reply.answer != DOOR_MERGED)
        fputs(deputy->reply.text, stderr);
    else if (deputy->run->options->report)
        deputy->run->options->report(deputy->reply.text, true);
}

static void reap_cb(void *context, pid_t pid)
{
    struct deputy *deputy = context;

    if (pid == deputy->run->bulletin->command)
        take_leave(deputy, pid);
    waitpid(pid, NULL, __WALL);
}

static void follow_command(struct deputy *deputy)
{
    struct bulletin *bulletin = deputy->run->bulletin;
    sigset_t all;

    sigfillset(&all);
    while (!bulletin->ended_ns) {
        int number = sigwaitinfo(&all, NULL);
        if (number == SIGCHLD)
            recorder_attend_to_children(deputy->run, reap_cb, deputy);
        else if (number > 0)
            bulletin->heard_ns[number] = clock_monotonic_ns();
    }
}

void deputy_main(struct run *run, const struct task *task)
{
    struct deputy deputy = {.run = run, .task = task};
    struct error error;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    launch_rename_as_recorder();
    int status = join(&deputy);
    /* Only now, or the outpost would be its child. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (status == 0) {
        status = launch_command(&run->inheritance, run->options->command, &run->bulletin->command,
                                &error);
        if (status != 0)
            error_print(&error);
    }
    if (status != 0) {
        bulletin_post_end(run->bulletin, W_EXITCODE(status, 0));
        take_leave(&deputy, 0);
        return;
    }
    kill(run->supervisor, SIGCHLD);
    launch_release_descriptors();
    follow_command(&deputy);
}
