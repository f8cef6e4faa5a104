#include "record/log_name.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/clock.h"
#include "record/scheduler.h"
#include "record/variable.h"

long long log_name_job_id(pid_t pid)
{
    const char *id = variable_text(variable_text("DARSHAN_JOBID"));

    if (!id)
        id = scheduler_allocation().id;
    long long number = id ? strtoll(id, NULL, 10) : 0;
    return number > 0 ? number : pid;
}

long log_name_launcher_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};

    for (size_t i = 0; i < ARRAY_LENGTH(variables); i++)
        if (variable_text(variables[i]))
            return strtol(variable_text(variables[i]), NULL, 10);
    return -1;
}

/* Of the first `length` bytes of a path. */
static char *make_absolute(const char *given, size_t length, struct error *error)
{
    char here[PATH_MAX] = "";
    struct buffer path = {0};

    if (*given != '/' && !getcwd(here, sizeof(here))) {
        error_format_errno(error, "cannot find the working directory");
        return NULL;
    }
    buffer_printf(&path, "%s%s%.*s", here, *here && length ? "/" : "", (int)length, given);
    if (path.failed)
        error_format(error, "out of memory");
    return buffer_take(&path);
}

static char *folder_of(const char *file, struct error *error)
{
    const char *slash = strrchr(file, '/');

    return make_absolute(file, !slash ? 0 : slash == file ? 1 : (size_t)(slash - file), error);
}

char *log_name_folder(struct error *error)
{
    const char *file = variable_text("DARSHAN_LOGFILE"),
               *folder = variable_text("DARSHAN_LOG_DIR_PATH");
    const char *tree = variable_text("DARSHAN_LOGPATH");
    time_t now = time(NULL);
    char dated[PATH_MAX];
    struct stat status;
    struct tm date = {0};

    if (file && stat(file, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_format(error, "DARSHAN_LOGFILE, %s, is not a regular file", file);
        return NULL;
    }
    if (file)
        return folder_of(file, error);
    if (folder)
        return make_absolute(folder, strlen(folder), error);
    if (!tree) {
        error_format(error, "set DARSHAN_LOG_DIR_PATH or DARSHAN_LOGFILE to say where it goes");
        return NULL;
    }
    localtime_r(&now, &date);
    snprintf(dated, sizeof(dated), "%s/%d/%d/%d", tree, date.tm_year + 1900, date.tm_mon + 1,
             date.tm_mday);
    return make_absolute(dated, strlen(dated), error);
}

char *log_name_mpe_folder(struct error *error)
{
    const char *const spares[] = {variable_text("MPE_TMPDIR"), variable_text("TMPDIR"), "/tmp"};
    char *folder = folder_of(variable_text("MPE_LOGFILE_PREFIX") ?: "", error);

    for (size_t i = 0; i < ARRAY_LENGTH(spares) && (!folder || access(folder, W_OK) < 0); i++) {
        if (spares[i]) {
            free(folder);
            folder = make_absolute(spares[i], strlen(spares[i]), error);
        }
    }
    return folder;
}

char *log_name_choose(const char *folder, const struct job *job, const char *program, pid_t pid,
                      long first_rank)
{
    const char *file = variable_text("DARSHAN_LOGFILE");
    time_t start = (time_t)job->start_unix_s;
    struct buffer path = {0};
    struct tm date = {0};

    localtime_r(&start, &date);
    if (file)
        buffer_printf(&path, first_rank > 0 ? "%s/%s.%ld" : "%s/%s", folder, basename(file),
                      first_rank);
    else
        buffer_printf(&path, "%s/%.32s_%.100s_id%lld-%d_%d-%d-%d-%lld_1.darshan", folder, job->user,
                      basename(program), log_name_job_id(pid), (int)pid, date.tm_mon + 1,
                      date.tm_mday, date.tm_hour * 3600 + date.tm_min * 60 + date.tm_sec,
                      (long long)clock_unix_ns());
    return buffer_take(&path);
}
