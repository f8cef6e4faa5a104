#include "record/companion_log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/shell.h"
#include "base/text.h"
#include "record/log_name.h"
#include "record/system_files.h"
#include "record/workspace.h"
#include "store/parts.h"
#include "store/store.h"

#define CLOG2_SUFFIX ".clog2"

enum {
    NOTE_BYTES = 2 * PATH_MAX
};

void log_warn_line(struct buffer *warnings, const char *format, ...)
{
    struct buffer line = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    if (line.data) {
        text_make_printable(line.data);
        buffer_printf(warnings, "sonde: %s\n", line.data);
    }
    buffer_release(&line);
}

static FILE *open_note(const char *folder, const char *name, const char *mode)
{
    char path[PATH_MAX];

    return snprintf(path, sizeof(path), "%s/%s", folder, name) < PATH_MAX ? fopen(path, mode)
                                                                          : NULL;
}

void log_note_write(const char *folder, const char *name, const char *text)
{
    FILE *out = open_note(folder, name, "wxe");

    if (out) {
        fwrite(text, 1, strlen(text) + 1, out);
        fclose(out);
    }
}

/* Gives its length, which is 0 if there is none. */
static size_t read_note(const char *folder, const char *name, char text[NOTE_BYTES])
{
    FILE *in = open_note(folder, name, "re");
    size_t length = in ? fread(text, 1, NOTE_BYTES - 1, in) : 0;

    text[length] = '\0';
    if (in)
        fclose(in);
    return length;
}

void log_hand_on_name(const struct log_request *request)
{
    char path[NOTE_BYTES];

    if (read_note(request->notes_path, COMPANION_MPE_NAME_NOTE, path))
        log_note_write(request->parts_path, COMPANION_MPE_NAME_NOTE, path);
}

static bool has_ranks(const struct job *job)
{
    return job->mpi.process_count && job->mpi.processes[0].rank != MPI_NONE;
}

/* Above 0 only where the job falls into several logs, which then need different names. */
static long first_rank(const struct log_request *request, const struct job *job)
{
    bool is_whole = request->is_shared && request->ranks >= request->launched_ranks;

    return is_whole ? 0 : has_ranks(job) ? job->mpi.processes[0].rank : log_name_launcher_rank();
}

static int write_clog2(const struct log_request *request, struct job *job, struct buffer *warnings,
                       struct error *error)
{
    char path[NOTE_BYTES + 32];

    if (!read_note(request->notes_path, COMPANION_MPE_NAME_NOTE, path) &&
        !read_note(request->parts_path, COMPANION_MPE_NAME_NOTE, path) &&
        !read_note(request->notes_path, COMPANION_MPE_OPEN_NOTE, path))
        return 0;
    /* A program may end before it starts MPI, after a word on its usage. */
    if (!job->mpi.thread_count && !has_ranks(job) && !job->mpi.unavailable)
        return 0;
    if (first_rank(request, job) > 0 && text_ends_with(path, CLOG2_SUFFIX))
        sprintf(path + strlen(path) - strlen(CLOG2_SUFFIX), ".%ld" CLOG2_SUFFIX,
                first_rank(request, job));
    if (request->write(job, LOG_CLOG2, path, error) < 0)
        return error_prefix(error, "no MPE log");
    for (size_t i = 0; i < job->warning_count; i++)
        if (strstr(job->warnings[i], "MPI") || strstr(job->warnings[i], "MPE"))
            log_warn_line(warnings, "%s: %s", basename(path), job->warnings[i]);
    return 0;
}

/* Gives the name of the MPI program, or else of the first that was started. */
static const char *name_program(const struct log_request *request, struct job *job)
{
    char words[NOTE_BYTES];
    size_t length = read_note(request->notes_path, COMPANION_COMMAND_NOTE, words);
    struct buffer line = {0};

    for (const char *word = words; word < words + length; word += strlen(word) + 1) {
        buffer_add(&line, word == words ? "" : " ");
        shell_quote(&line, word);
    }
    if (line.length)
        job->command = arena_text(&job->arena, line.data);
    buffer_release(&line);
    return (length ? arena_text(&job->arena, words) : NULL) ?: request->command[0];
}

static int write_darshan(const struct log_request *request, struct job *job, struct error *error)
{
    bool is_mpi = request->is_shared || has_ranks(job);
    struct buffer partial = {0};

    /* Such a program has an MPI library, but has not started it. */
    if (!is_mpi && !job->mpi.unavailable && log_name_launcher_rank() < 0 &&
        !getenv("DARSHAN_ENABLE_NONMPI"))
        return 0;
    if (is_mpi && system_files_hide(job, error) < 0)
        return -1;
    job->id = arena_printf(&job->arena, "%lld", log_name_job_id(request->pid));
    const char *program = name_program(request, job);
    char *path =
        log_name_choose(request->folder, job, program, request->pid, first_rank(request, job));
    bool reduces = is_mpi && !getenv("DARSHAN_DISABLE_SHARED_REDUCTION");

    /* Only the owner ever sees it, and only whole. */
    if (!workspace_make_folder(request->parts_path) &&
        workspace_check_owner(request->parts_path, error) < 0) {
        free(path);
        return error_prefix(error, "no Darshan log");
    }
    buffer_printf(&partial, "%s/log", request->parts_path);
    int status =
        !path || partial.failed
            ? error_no_memory(error)
            : request->write(job, reduces ? LOG_DARSHAN_REDUCED : LOG_DARSHAN, partial.data, error);
    if (status == 0 && (chmod(partial.data, 0400) < 0 || rename(partial.data, path) < 0))
        status = error_errno(error, "cannot write %s", path);
    unlink(buffer_text(&partial));
    buffer_release(&partial);
    free(path);
    return status < 0 ? error_prefix(error, "no Darshan log") : 0;
}

/* Under another name, since rank 0 may be waiting for the folder to go. */
static void keep_parts(const struct log_request *request, const struct error *error,
                       struct buffer *warnings)
{
    struct buffer kept = {0};

    buffer_printf(&kept, "%.*s-kept" PARTS_SUFFIX,
                  (int)(strlen(request->parts_path) - strlen(PARTS_SUFFIX)), request->parts_path);
    if (request->input == request->parts_path && !kept.failed &&
        rename(request->parts_path, kept.data) == 0)
        log_warn_line(warnings, "%s; `sonde export` reads what was measured from %s", error->text,
                      kept.data);
    else
        log_warn_line(warnings, "%s", error->text);
    buffer_release(&kept);
}

void log_write(const struct log_request *request, struct buffer *warnings)
{
    struct job *job = NULL;
    struct error error;

    if (store_open(request->input, &job, &error) == 0)
        error_format(&error, "its parts are gone");
    int status = job ? 0 : error_prefix(&error, "no log");
    if (job && request->ranks < request->launched_ranks)
        log_warn_line(warnings,
                      "a log has only %zu of the %zu ranks; all must load the library, and share "
                      "the folder %s",
                      request->ranks, request->launched_ranks, request->folder);
    if (job && request->kind == COMPANION_DARSHAN)
        status = write_darshan(request, job, &error);
    if (job && write_clog2(request, job, warnings, &error) < 0)
        status = -1;
    if (status < 0)
        keep_parts(request, &error, warnings);
    workspace_remove_folder(AT_FDCWD, request->parts_path);
    job_destroy(job);
}
