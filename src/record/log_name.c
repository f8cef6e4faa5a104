#include "record/log_name.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "record/scheduler.h"

static const char *setting(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;

    return value && *value ? value : NULL;
}

long long log_name_job_id(pid_t pid)
{
    const char *id = setting(setting("DARSHAN_JOBID"));

    if (!id)
        id = scheduler_allocation().id;
    long long number = id ? strtoll(id, NULL, 10) : 0;
    return number > 0 ? number : pid;
}

static int add_absolute(struct buffer *path, const char *given, struct error *error)
{
    char here[PATH_MAX];

    if (*given != '/' && !getcwd(here, sizeof(here)))
        return error_errno(error, "cannot find %s", given);
    if (*given != '/')
        buffer_printf(path, "%s/", here);
    buffer_add(path, given);
    return 0;
}

/* Ranks share the variable, and each leaves a log of its own. */
static void add_rank(struct buffer *path)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    long rank = 0;

    for (size_t i = 0; !rank && i < ARRAY_LENGTH(variables); i++)
        rank = setting(variables[i]) ? strtol(setting(variables[i]), NULL, 10) : 0;
    if (rank > 0)
        buffer_printf(path, ".%ld", rank);
}

char *log_name_choose(const char *user, const char *program, pid_t pid, struct error *error)
{
    const char *file = setting("DARSHAN_LOGFILE"), *folder = setting("DARSHAN_LOG_DIR_PATH");
    const char *given = file ? file : folder ? folder : setting("DARSHAN_LOGPATH");
    time_t now = time(NULL);
    struct buffer path = {0};
    struct tm date = {0};

    if (!given) {
        error_format(error, "set DARSHAN_LOG_DIR_PATH or DARSHAN_LOGFILE to say where it goes");
        return NULL;
    }
    if (add_absolute(&path, given, error) < 0)
        return NULL;
    localtime_r(&now, &date);
    if (!file && !folder)
        buffer_printf(&path, "/%d/%d/%d", date.tm_year + 1900, date.tm_mon + 1, date.tm_mday);
    if (file)
        add_rank(&path);
    else
        buffer_printf(&path, "/%.32s_%.100s_id%lld-%d_%d-%d-%d-%lld_1.darshan", user,
                      basename(program), log_name_job_id(pid), (int)pid, date.tm_mon + 1,
                      date.tm_mday, date.tm_hour * 3600 + date.tm_min * 60 + date.tm_sec,
                      (long long)clock_unix_ns());
    if (path.failed)
        error_format(error, "out of memory");
    return buffer_take(&path);
}
