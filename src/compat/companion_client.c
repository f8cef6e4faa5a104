#include "compat/companion_client.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/twin.h"
#include "probe/environment.h"
#include "probe/folder.h"
#include "probe/knock.h"
#include "probe/mpi/library.h"
#include "probe/mpi/trace.h"
#include "probe/spawn.h"

enum {
    /* Allows for a slow shared file system, and a long trace. */
    LEAVE_TIMEOUT_MS = 60000,
    /* The same, and for a rank that never finishes its log. */
    LOG_LOOKS = 6000,
    LOG_LOOK_PAUSE_NS = 5000000,
    MAX_ARGUMENTS = 256,
};

static struct door_visit visit;
static long member; /* the pid that is to take its leave */
static char folder_path[sizeof(probe.settings.folder)];

static int own_rank(void);
static void finish(void);
static struct companion_view view = {.rank = own_rank, .finish = finish};

const struct companion_view *sonde_companion_view(void)
{
    return &view;
}

void companion_say(const char *text)
{
    if (*text)
        KERNEL(write, STDERR_FILENO, text, words_length(text));
}

bool companion_has_mpi_library(void)
{
    return twin_find_anywhere("PMPI_Get_version");
}

static int first_number(const char (*variables)[24], size_t count)
{
    int number = -1;

    for (size_t i = 0; number < 0 && i < count; i++)
        number = words_number(environment_get(variables[i]));
    return number;
}

int companion_launcher_rank(void)
{
    int rank = probe_launcher_rank();

    /* Slurm numbers the tasks of any program, and a batch script too. */
    return rank < 0 && environment_get("SLURM_STEP_ID") && companion_has_mpi_library()
               ? words_number(environment_get("SLURM_PROCID"))
               : rank;
}

static int own_rank(void)
{
    return ACQUIRE(world.is_running) ? world.rank : companion_launcher_rank();
}

/* 0 unless this is one of several ranks, and the launcher tells its launches apart. */
static uint64_t shared_key(void)
{
    static const char sizes[][24] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    uint64_t key = companion_launcher_rank() >= 0 && first_number(sizes, 3) != 1 ? launch_key() : 0;

    /* A job that is queued again has the numbers that it had. */
    return key ? hash_with_text(key, environment_get("SLURM_RESTART_COUNT")) : 0;
}

static uint64_t private_key(void)
{
    struct timespec now = {0};

    KERNEL(clock_gettime, CLOCK_REALTIME, &now);
    return hash_with(hash_with((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec),
                     (uint64_t)KERNEL(getpid));
}

static void aim_at(uint64_t key)
{
    char text[24];

    words_put_number(text, key);
    visit.address = door_address(COMPANION_OPTION, text, NULL);
}

void companion_leave_note(const char *folder, const char *name, char *const *texts, int count)
{
    long fd = probe_folder_open(folder, name, O_WRONLY | O_CREAT);

    for (int i = 0; fd >= 0 && i < count && i < MAX_ARGUMENTS; i++)
        KERNEL(write, fd, texts[i], words_length(texts[i]) + 1);
    if (fd >= 0)
        KERNEL(close, fd);
}

static void take_leave(void)
{
    /* The probe stops where a system call of its own could get the program killed. */
    if (!member || probe_is_stopped() || member != KERNEL(getpid))
        return;
    member = 0;

    long result =
        probe_knock(&visit, &(struct door_request){.errand = DOOR_LEAVE}, LEAVE_TIMEOUT_MS);
    companion_say(result == 0            ? visit.reply.text
                  : result == -ETIMEDOUT ? "sonde: the log is still being written\n"
                                         : "sonde: no log: this node's recorder was ended\n");
}

/* Other ranks may need this one's part in messages that it has already sent. */
static void let_mpi_work(void)
{
    int (*iprobe)(int, int, word, int *, word) =
        ACQUIRE(world.is_running) ? twin_find_anywhere("PMPI_Iprobe") : NULL;
    int found;

    if (iprobe)
        iprobe(library.abi.any_source, ABI_ANY_TAG, library.abi.handles[ABI_COMM_WORLD], &found,
               library.abi.status_ignore);
}

/* Or the log would have the call that this thread is in when the node's last rank finishes. */
static void end_own_trace(void)
{
    struct caller *caller = caller_get();

    if (caller) {
        trace_end_polls(caller);
        trace_end(caller);
    }
}

static void finish(void)
{
    static char parts[PATH_MAX];
    long fd = member && own_rank() == 0 && !probe_is_stopped()
                  ? probe_folder_open(folder_path, COMPANION_PARTS_NOTE, O_RDONLY)
                  : -1;

    if (fd >= 0) {
        KERNEL(read, fd, parts, sizeof(parts) - 1);
        KERNEL(close, fd);
    }
    end_own_trace();
    take_leave();
    /* Unlike stat(), open() has NFS ask its server. */
    for (int look = 0; fd >= 0 && look < LOG_LOOKS; look++) {
        if ((fd = KERNEL(openat, AT_FDCWD, parts, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
            return;
        KERNEL(close, fd);
        let_mpi_work();
        KERNEL(nanosleep, &(struct timespec){.tv_nsec = LOG_LOOK_PAUSE_NS});
    }
}

void companion_resume(const char *folder, uint64_t key)
{
    words_put_some(folder_path, folder, sizeof(folder_path) - 1);
    view.folder = folder_path;
    view.complaint = NULL;
    if (!key)
        return;
    aim_at(key);
    member = KERNEL(getpid);
    probe_at_exit(take_leave);
}

static bool find_sonde(char path[PATH_MAX])
{
    /* From lib and lib/darshan, in the build folder and where they are installed. */
    static const char places[][24] = {"../sonde", "../../sonde", "../../bin/sonde",
                                      "../../../bin/sonde"};
    char own[PATH_MAX], inside[PATH_MAX + 2];
    Dl_info info;

    if (!dladdr(&member, &info) || !realpath(info.dli_fname, own))
        return false;
    *strrchr(own, '/') = '\0';
    for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
        if (snprintf(path, PATH_MAX, "%s/%s", own, places[i]) >= PATH_MAX)
            continue;
        words_put(words_put(inside, path), "/.");
        if (KERNEL(faccessat, AT_FDCWD, inside, F_OK) == -ENOTDIR &&
            KERNEL(faccessat, AT_FDCWD, path, X_OK) == 0)
            return true;
    }
    return false;
}

uint64_t companion_join(enum companion_kind kind, struct probe_settings *settings, int argc,
                        char **argv)
{
    char sonde[PATH_MAX], option[80], *arguments[MAX_ARGUMENTS + 1] = {sonde, "run", option};
    uint64_t shared = shared_key(), key = hash_with(shared ? shared : private_key(), kind);
    int count = 3;

    snprintf(option, sizeof(option), "--" COMPANION_OPTION "=" COMPANION_FORMAT, (int)kind,
             (unsigned long long)key, shared != 0, (int)KERNEL(getpid));
    if (settings->trace)
        arguments[count++] = "--trace";
    arguments[count++] = "--";
    arguments[count++] = argc > 0 ? argv[0] : "";
    for (int i = 1; i < argc && count < MAX_ARGUMENTS; i++)
        arguments[count++] = argv[i];
    aim_at(key);

    bool answered = probe_knock_to_join(&visit, 0, find_sonde(sonde) ? arguments : NULL);
    if (!answered || visit.reply.answer == DOOR_REFUSED ||
        words_length(visit.reply.text) >= sizeof(settings->folder)) {
        view.complaint = answered ? visit.reply.text
                                  : "sonde: no log: the sonde program is not beside its library, "
                                    "or does not answer\n";
        return 0;
    }
    words_put(settings->folder, visit.reply.text);
    settings->trace = visit.reply.trace;
    /* Until -llmpe asks for them, a log of MPE's holds no MPI calls. */
    world.calls_are_paused = view.is_for_mpe = kind == COMPANION_MPE;
    companion_resume(settings->folder, key);
    return key;
}
