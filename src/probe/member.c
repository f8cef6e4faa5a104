#include "probe/member.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>

#include "probe/environment.h"
#include "probe/launchers.h"
#include "probe/memory.h"
#include "probe/process.h"
#include "probe/spawn.h"
#include "probe/words.h"
#include "wire/door.h"

enum {
    /* A new recorder has to load, and to make a file, on a shared file system. */
    JOIN_TIMEOUT_MS = 10000,
    LEAVE_TIMEOUT_MS = 10000,
    /* A door may close between two processes, or be bound and not yet listen. */
    KNOCKS = 200,
    KNOCK_PAUSE_NS = 2000000,
    MAX_STARTS = 2,
};

static struct door_address address;
static struct door_reply reply;
static long member; /* the pid that is to take its leave */

static bool is_in_slurm(const char *context)
{
    return words_equal(environment_get("SLURM_SCRIPT_CONTEXT"), context);
}

static bool names_this_process(const char *variable)
{
    int pid = words_number(environment_get(variable));

    return pid > 0 && pid == KERNEL(getpid);
}

bool probe_member_is_new_task(void)
{
    const char *invitation = environment_get(DOOR_RUN_VARIABLE);

    return invitation && *invitation && names_this_process("SLURM_TASK_PID") &&
           !names_this_process(DOOR_MEMBER_VARIABLE);
}

static bool find_door(const char *invitation)
{
    const char *step = environment_get("SLURM_STEP_ID"), *node = environment_get("SLURMD_NODENAME");
    char run_id[40], head[256];

    if (door_read_field(invitation, DOOR_RUN_ID, run_id, sizeof(run_id)) <= 0 ||
        door_read_field(invitation, DOOR_HEAD_NODE, head, sizeof(head)) < 0)
        return false;
    bool own_door = step && node && !words_equal(node, head);
    address = door_address(run_id, own_door ? step : NULL, own_door ? node : NULL);
    return true;
}

static long open_socket(void)
{
    return KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Anybody can bind an abstract socket. */
static bool is_own(long fd)
{
    struct ucred peer = {0};
    socklen_t bytes = sizeof(peer);

    return KERNEL(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
           peer.uid == (uid_t)KERNEL(geteuid);
}

static long converse(long fd, const struct door_request *request, int timeout_ms)
{
    struct timespec left = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    struct pollfd wait = {.fd = (int)fd, .events = POLLIN};
    long result;

    if (!is_own(fd))
        return -EPERM;
    if ((result = KERNEL(sendto, fd, request, sizeof(*request), MSG_NOSIGNAL)) < 0)
        return result;
    while ((result = KERNEL(ppoll, &wait, 1, &left)) == -EINTR) /* the kernel counts `left` down */
        ;
    if (result <= 0)
        return -ETIMEDOUT;
    result = KERNEL(recvfrom, fd, &reply, sizeof(reply) - 1);
    return result > (long)offsetof(struct door_reply, text) ? 0 : -ECONNRESET;
}

/* Gives 0 with the reply, or minus the error. */
static long knock(const struct door_request *request, int timeout_ms)
{
    long fd = open_socket();

    if (fd < 0)
        return fd;
    long result = KERNEL(connect, fd, &address.socket, address.bytes);
    if (result == 0)
        result = converse(fd, request, timeout_ms);
    KERNEL(close, fd);
    return result;
}

/* Gives a connection that already waits at the new door, so that the recorder has whom to tell of a
 * failure. Negative if another process was first. */
static long start_recorder(const char *invitation)
{
    static char program[PATH_MAX];
    char *arguments[] = {program, "run", "--" DOOR_OPTION, NULL};
    long door = open_socket(), fd = -1;

    if (door < 0)
        return door;
    if (door_read_field(invitation, DOOR_PROGRAM, program, sizeof(program)) > 0 &&
        KERNEL(bind, door, &address.socket, address.bytes) == 0 &&
        KERNEL(listen, door, SOMAXCONN) == 0 && (fd = open_socket()) >= 0) {
        KERNEL(connect, fd, &address.socket, address.bytes);
        probe_spawn(arguments, (int)door, STDIN_FILENO);
    }
    KERNEL(close, door);
    return fd;
}

static bool ask_to_join(const char *invitation, int pid, bool may_start)
{
    const struct door_request request = {.errand = DOOR_JOIN, .pid = pid};

    for (int knocks = 0, starts = 0; knocks < KNOCKS; knocks++) {
        long result = knock(&request, JOIN_TIMEOUT_MS), fd;
        if (result == -ECONNREFUSED && (!may_start || starts == MAX_STARTS))
            return false;
        if (result == -ECONNREFUSED && (fd = start_recorder(invitation)) >= 0) {
            starts++;
            result = converse(fd, &request, JOIN_TIMEOUT_MS);
            KERNEL(close, fd);
        }
        if (result != -ECONNREFUSED && result != -ECONNRESET && result != -EPIPE &&
            result != -EAGAIN)
            return result == 0;
        KERNEL(nanosleep, &(struct timespec){.tv_nsec = KNOCK_PAUSE_NS});
    }
    return false;
}

static void take_leave(void)
{
    bool is_daemon = probe_launcher_role() == LAUNCHER_DAEMON;

    /* The probe stops where a system call of its own could get the program killed. A launcher's
     * daemon may have left its work to a fork. */
    if (!member || probe_is_stopped() || (!is_daemon && member != KERNEL(getpid)))
        return;
    knock(&(struct door_request){.errand = is_daemon ? DOOR_BEQUEATH : DOOR_LEAVE},
          LEAVE_TIMEOUT_MS);
}

static void become_member(void)
{
    member = KERNEL(getpid);
    probe_at_exit(take_leave);
}

/* The recorder looks for the folder in /proc/PID/environ, which shows no changes, and in maps. */
static bool mark_folder(const char *folder)
{
    char path[sizeof(probe.settings.folder) + sizeof(PROBE_BUDGET_NAME) + 1];

    words_put(words_put(path, folder), "/" PROBE_BUDGET_NAME);
    long fd = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return false;
    KERNEL(mmap, NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);
    KERNEL(close, fd);
    return true;
}

/* A process with a /dev/shm of its own may still reach the folder by the recorder's root. */
static bool take_folder(struct probe_settings *settings)
{
    char folder[sizeof(settings->folder)];

    if (reply.text[0] != '/' || words_length(reply.text) >= sizeof(folder) - 32)
        return false;
    words_put(folder, reply.text);
    if (!mark_folder(folder)) {
        char *end = probe_put_number(words_put(folder, "/proc/"), (uint64_t)reply.recorder);
        words_put(words_put(end, "/root"), reply.text);
        if (!mark_folder(folder))
            return false;
    }
    words_put(settings->folder, folder);
    settings->trace = reply.trace;
    environment_set(PROBE_FOLDER_VARIABLE, folder);
    probe_put_number(folder, (uint64_t)reply.recorder);
    environment_set(DOOR_RECORDER_VARIABLE, folder);
    if (reply.trace)
        environment_set(PROBE_TRACE_VARIABLE, "1");
    return true;
}

/* Slurm runs a prolog before each task, even one that cannot load the probe. The task inherits the
 * prolog's variables. False if the node is not recorded: the task itself will say why. */
static bool announce_task(const char *invitation)
{
    int task = words_number(environment_get("SLURM_TASK_PID"));

    if (!is_in_slurm("prolog_task") || task <= 0 || task == KERNEL(getpid) ||
        environment_get(DOOR_MEMBER_VARIABLE))
        return true;
    return ask_to_join(invitation, task, true) && reply.answer != DOOR_REFUSED;
}

bool probe_member_join(struct probe_settings *settings, bool has_folder, bool is_rank)
{
    const char *invitation = environment_get(DOOR_RUN_VARIABLE);
    char pid[24] = "0";

    if (!invitation || !find_door(invitation))
        return false;
    /* Slurm kills the recorder only after each task's epilog, however the task has ended. */
    bool is_epilog = is_in_slurm("epilog_task");
    if (is_epilog)
        knock(&(struct door_request){.errand = DOOR_LEAVE}, LEAVE_TIMEOUT_MS);
    if (is_epilog || !announce_task(invitation)) {
        environment_set(DOOR_RUN_VARIABLE, "");
        return false;
    }

    bool launched = probe_launcher_role() == LAUNCHER_DAEMON ||
                    (is_rank && !environment_get(DOOR_MEMBER_VARIABLE));
    if (has_folder && !launched) {
        if (names_this_process(DOOR_MEMBER_VARIABLE)) /* it has called exec */
            become_member();
        return false;
    }
    bool answered = ask_to_join(invitation, 0, !has_folder);
    if (answered && reply.answer == DOOR_REFUSED)
        KERNEL(write, STDERR_FILENO, reply.text, words_length(reply.text));
    if (answered && reply.answer == DOOR_MEMBER) {
        become_member();
        probe_put_number(pid, (uint64_t)member);
    }
    environment_set(DOOR_MEMBER_VARIABLE, pid);
    if (answered && reply.answer != DOOR_REFUSED && take_folder(settings))
        return true;
    if (!has_folder) /* which spares its descendants the attempt */
        environment_set(DOOR_RUN_VARIABLE, "");
    return false;
}
