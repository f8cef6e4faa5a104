/* What makes the probe a stand-in for libdarshan.so: when it wants a companion, and what the
 * programs that it starts inherit of that. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "compat/companion_client.h"
#include "compat/twin.h"
#include "probe/environment.h"
#include "probe/folder.h"
#include "probe/launchers.h"
#include "probe/process.h"
#include "probe/words.h"
#include "wire/probe_file.h"

static bool is_launcher(void)
{
    return probe_launcher_role() != LAUNCHER_BYSTANDER &&
           probe_launcher_role() != LAUNCHER_CONTAINER;
}

/* The log is named for the MPI program, and not for a script or a tool that starts it. */
static void note_command(const char *folder, int argc, char **argv)
{
    if (companion_has_mpi_library())
        companion_leave_note(folder, COMPANION_COMMAND_NOTE, argv, argc);
}

__attribute__((constructor)) static void inherit(int argc, char **argv)
{
    const char *leader = environment_get(COMPANION_LEADER_VARIABLE);
    const char *folder = environment_get(PROBE_FOLDER_VARIABLE);
    int saved_errno = errno;
    char *rest;

    if (!leader || !folder || twin_is_loaded() || !probe_folder_is_own(folder))
        return;
    /* The leader itself may have called exec. */
    bool leads = strtol(leader, &rest, 10) == KERNEL(getpid) && *rest == ',';
    companion_resume(folder, leads ? strtoull(rest + 1, NULL, 10) : 0);
    note_command(folder, argc, argv);
    /* Its ranks make a log of their own, wherever they run. */
    if (is_launcher() && probe_is_running()) {
        environment_remove(COMPANION_LEADER_VARIABLE);
        environment_remove(PROBE_FOLDER_VARIABLE);
    }
    errno = saved_errno;
}

static bool wants_log(void)
{
    if (environment_get("DARSHAN_DISABLE") || is_launcher() ||
        words_equal(environment_get(COMPANION_LEADER_VARIABLE), "0"))
        return false;
    return environment_get("DARSHAN_ENABLE_NONMPI") || companion_launcher_rank() >= 0 ||
           companion_has_mpi_library();
}

static bool start_log(struct probe_settings *settings, int argc, char **argv)
{
    uint64_t key = companion_join(COMPANION_DARSHAN, settings, argc, argv);
    char leader[48];

    if (!key) {
        if (companion_launcher_rank() <= 0)
            companion_say(sonde_companion_view()->complaint);
        environment_set(COMPANION_LEADER_VARIABLE, "0");
        return false;
    }
    snprintf(leader, sizeof(leader), "%ld,%llu", KERNEL(getpid), (unsigned long long)key);
    environment_set(COMPANION_LEADER_VARIABLE, leader);
    environment_set(PROBE_FOLDER_VARIABLE, settings->folder);
    environment_set(PROBE_TRACE_VARIABLE, settings->trace ? "1" : "0");
    note_command(settings->folder, argc, argv);
    return true;
}

int probe_start_recorder(struct probe_settings *settings, int argc, char **argv)
{
    if (twin_is_loaded())
        return -1;
    /* The stand-in for MPE leaves all measuring to this copy of the probe. */
    bool has_mpe = twin_find_anywhere("sonde_mpe_log_calls");
    settings->trace = has_mpe || environment_get("DXT_ENABLE_IO_TRACE");
    if (wants_log() && start_log(settings, argc, argv))
        return 0;
    return has_mpe && companion_join(COMPANION_MPE, settings, argc, argv) ? 0 : -1;
}
