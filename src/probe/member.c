#include "probe/member.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>

#include "probe/environment.h"
#include "probe/folder.h"
#include "probe/knock.h"
#include "probe/launchers.h"
#include "probe/process.h"
#include "probe/spawn.h"
#include "probe/words.h"

enum {
    LEAVE_TIMEOUT_MS = 10000
};

static struct door_visit visit;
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
    visit.address = door_address(run_id, own_door ? step : NULL, own_door ? node : NULL);
    return true;
}

static bool ask_to_join(const char *invitation, int pid, bool may_start)
{
    static char program[PATH_MAX];
    char *arguments[] = {program, "run", "--" DOOR_OPTION, NULL};

    may_start &= door_read_field(invitation, DOOR_PROGRAM, program, sizeof(program)) > 0;
    return probe_knock_to_join(&visit, pid, may_start ? arguments : NULL);
}

static void take_leave(void)
{
    bool is_daemon = probe_launcher_role() == LAUNCHER_DAEMON;

    /* The probe stops where a system call of its own could get the program killed. A launcher's
     * daemon may have left its work to a fork. */
    if (!member || probe_is_stopped() || (!is_daemon && member != KERNEL(getpid)))
        return;
    probe_knock(&visit, &(struct door_request){.errand = is_daemon ? DOOR_BEQUEATH : DOOR_LEAVE},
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
    long fd = probe_folder_open(folder, PROBE_BUDGET_NAME, O_RDONLY);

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

    if (visit.reply.text[0] != '/' || words_length(visit.reply.text) >= sizeof(folder) - 32)
        return false;
    words_put(folder, visit.reply.text);
    if (!mark_folder(folder)) {
        char *end = words_put_number(words_put(folder, "/proc/"), (uint64_t)visit.reply.recorder);
        words_put(words_put(end, "/root"), visit.reply.text);
        if (!mark_folder(folder))
            return false;
    }
    words_put(settings->folder, folder);
    settings->trace = visit.reply.trace;
    environment_set(PROBE_FOLDER_VARIABLE, folder);
    words_put_number(folder, (uint64_t)visit.reply.recorder);
    environment_set(DOOR_RECORDER_VARIABLE, folder);
    if (visit.reply.trace)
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
    return ask_to_join(invitation, task, true) && visit.reply.answer != DOOR_REFUSED;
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
        probe_knock(&visit, &(struct door_request){.errand = DOOR_LEAVE}, LEAVE_TIMEOUT_MS);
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
    if (answered && visit.reply.answer == DOOR_REFUSED)
        KERNEL(write, STDERR_FILENO, visit.reply.text, words_length(visit.reply.text));
    if (answered && visit.reply.answer == DOOR_MEMBER) {
        become_member();
        words_put_number(pid, (uint64_t)member);
    }
    environment_set(DOOR_MEMBER_VARIABLE, pid);
    if (answered && visit.reply.answer != DOOR_REFUSED && take_folder(settings))
        return true;
    if (!has_folder) /* which spares its descendants the attempt */
        environment_set(DOOR_RUN_VARIABLE, "");
    return false;
}
