#include "compat/mpe/log.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/mpe/engine.h"
#include "probe/environment.h"
#include "probe/machine.h"
#include "probe/words.h"

/* The program brings its MPI library, if it has one. The probe sees these calls as any others. */
int PMPI_Init(int *argc, char ***argv) __attribute__((weak, visibility("default")));
int PMPI_Finalize(void) __attribute__((weak, visibility("default")));
int PMPI_Initialized(int *answer) __attribute__((weak, visibility("default")));
int PMPI_Finalized(int *answer) __attribute__((weak, visibility("default")));

/* These are MPE_Initialized_logging()'s answers. */
enum phase {
    UNOPENED,
    OPEN,
    FINISHED
};

static _Atomic enum phase phase;
static bool logs_calls;
static char file_name[PATH_MAX];
static pid_t mpi_starter; /* the process in which MPE_Init_log had to start MPI */

static bool mpi_says(int (*question)(int *))
{
    int answer = 0;

    return question && question(&answer) == 0 && answer;
}

void log_warn(const char *format, ...)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    int saved_errno = errno, rank = engine.companion->rank();
    char text[400], line[sizeof(text) + 64];
    va_list arguments;

    if (atomic_flag_test_and_set(&has_warned))
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = '?';
    snprintf(line, sizeof(line), "sonde: rank %d: %s\n", rank > 0 ? rank : 0, text);
    companion_say(line);
    errno = saved_errno;
}

static bool is_first_rank(void)
{
    return engine.companion->rank() <= 0;
}

/* Tells the companion, if there is one, of the file for that name. */
static void name_log(const char *note, const char *name)
{
    const char *prefix = environment_get("MPE_LOGFILE_PREFIX");
    char path[2 * PATH_MAX] = "", *end = path;

    name = prefix && *prefix ? prefix : name && *name ? name : program_invocation_name;
    words_put(words_put_some(file_name, name && *name ? name : "Unknown",
                             sizeof(file_name) - sizeof(".clog2")),
              ".clog2");
    if (*file_name != '/' && KERNEL(getcwd, path, PATH_MAX) > 0)
        end = words_put(path + words_length(path), "/");
    words_put(end, file_name);
    if (engine.companion->folder && note)
        companion_leave_note(engine.companion->folder, note, &(char *){path}, 1);
}

static void open_log(void)
{
    name_log(COMPANION_MPE_OPEN_NOTE, NULL);
    if (engine.companion->complaint && is_first_rank())
        companion_say(engine.companion->complaint);
}

void sonde_mpe_log_calls(void)
{
    if (logs_calls)
        return;
    logs_calls = true;
    engine_prepare();
    open_log();
    if (engine.companion->is_for_mpe)
        engine.pause(false);
}

bool log_is_open(void)
{
    enum phase unopened = UNOPENED;

    if (UNLIKELY(phase == UNOPENED) && logs_calls && mpi_says(PMPI_Initialized))
        atomic_compare_exchange_strong(&phase, &unopened, OPEN);
    return phase == OPEN;
}

int MPE_Initialized_logging(void)
{
    return log_is_open() && logs_calls && mpi_says(PMPI_Finalized) ? FINISHED : (int)phase;
}

static int pause_log(bool is_paused)
{
    if (!log_is_open())
        return MPE_LOG_NOT_INITIALIZED;
    /* A Darshan log needs the MPI-IO calls, and a record has all calls unless MPE logs them. */
    bool is_darshans = engine.companion->folder && !engine.companion->is_for_mpe;
    (logs_calls && !is_darshans ? engine.pause : engine.pause_states)(is_paused);
    return MPE_LOG_OK;
}

int MPE_Start_log(void)
{
    return pause_log(false);
}

int MPE_Stop_log(void)
{
    return pause_log(true);
}

int MPE_Log_sync_clocks(void)
{
    return log_is_open() ? MPE_LOG_OK : MPE_LOG_NOT_INITIALIZED;
}

/* A launcher takes a rank that leaves MPI running for one that has failed. */
static void end_mpi(void)
{
    if (mpi_starter == getpid() && !mpi_says(PMPI_Finalized))
        PMPI_Finalize();
}

int MPE_Init_log(void)
{
    engine_prepare();
    if (PMPI_Init && PMPI_Finalize && !mpi_says(PMPI_Initialized)) {
        PMPI_Init(NULL, NULL);
        mpi_starter = getpid();
        atexit(end_mpi);
        if (is_first_rank())
            log_warn("MPE_Init_log came before MPI_Init, and has started MPI");
    }
    if (phase == FINISHED) {
        if (is_first_rank())
            log_warn("MPE_Init_log came after MPE_Finish_log; a program has only one log");
        return MPE_LOG_OK;
    }
    if (atomic_exchange(&phase, OPEN) == UNOPENED && !logs_calls)
        open_log();
    return MPE_Start_log();
}

int MPE_Finish_log(const char *name)
{
    if (!log_is_open()) {
        if (phase == FINISHED && is_first_rank())
            log_warn("MPE_Finish_log was called twice; only the first call counts");
        return phase == FINISHED ? MPE_LOG_OK : MPE_LOG_NOT_INITIALIZED;
    }
    int saved_errno = errno;
    /* Under `sonde run`, the calls that follow still belong in the record. */
    MPE_Start_log();
    phase = FINISHED;
    name_log(is_first_rank() ? COMPANION_MPE_NAME_NOTE : NULL, name);
    if (engine.companion->is_for_mpe) {
        engine.pause(true);
        engine.companion->finish();
    }
    errno = saved_errno;
    return MPE_LOG_OK;
}

const char *MPE_Log_merged_logfilename(void)
{
    return file_name;
}
