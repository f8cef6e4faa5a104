#include "record/gathering.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "record/workspace.h"
#include "store/database.h"
#include "store/parts.h"
#include "wire/fields.h"

#define FOLDER_PREFIX "nodes-"

enum {
    /* A part's name holds this much of its run's id. */
    SHORT_ID_BYTES = 8,
    /* Whoever has made the parts folder makes the nodes' folder in it at once. */
    LOOKS = 200,
    LOOK_PAUSE_NS = 10000000,
};

enum attempt {
    ATTEMPT_FAILED = -1,
    ATTEMPT_TAKEN,
    ATTEMPT_JOINED,
    ATTEMPT_OVER
};

/* FNV-1a, with the text's end. */
static uint64_t mix(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    while (*text++);
    return hash;
}

void gathering_name_run(const struct task *task, const struct run_options *options, char id[40])
{
    const char *name = options->output ? options->output : basename(options->command[0]);
    char folder[PATH_MAX] = "";
    uint64_t hash = 0xcbf29ce484222325, halves[2];

    if (name[0] != '/' && !getcwd(folder, sizeof(folder)))
        folder[0] = '\0';
    for (int half = 0; half < 2; half++)
        halves[half] = hash = mix(mix(mix(hash, name), folder), task->launch);
    snprintf(id, 40, "%016llx%016llx", (unsigned long long)halves[1],
             (unsigned long long)halves[0]);
}

static bool is_of_run(const char *name, const char *run_id)
{
    return memmem(name, strlen(name), run_id, SHORT_ID_BYTES);
}

struct contents {
    size_t own_parts, strange_files;
};

static struct contents look_into(const char *parts_path, const char *run_id)
{
    struct contents contents = {0};
    DIR *entries = opendir(parts_path);

    for (struct dirent *entry; entries && (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        if (!is_of_run(entry->d_name, run_id))
            contents.strange_files++;
        else if (!text_starts_with(entry->d_name, FOLDER_PREFIX))
            contents.own_parts++;
    }
    if (entries)
        closedir(entries);
    return contents;
}

static int compare_run_cb(struct bytes fields, void *context, struct error *error)
{
    const char *id = fields_text(fields, "run_id");

    return id && strcmp(id, context) == 0 ? 0 : error_set(error, "is another run's");
}

static bool is_record_of(const char *path, const char *run_id)
{
    struct error error;
    struct database *database = access(path, R_OK) == 0 ? database_open(path, &error) : NULL;
    bool same = database &&
                database_each_row(database, TABLE_JOB, compare_run_cb, (void *)run_id, &error) == 0;

    database_close(database);
    return same;
}

static bool sign_in(struct gathering *gathering)
{
    free(gathering->own_file);
    if (asprintf(&gathering->own_file, "%s/XXXXXX", gathering->folder) < 0)
        gathering->own_file = NULL;

    int fd = gathering->own_file ? mkostemp(gathering->own_file, O_CLOEXEC) : -1;
    return fd >= 0 && close(fd) == 0;
}

static enum attempt open_and_sign_in(struct gathering *gathering, struct error *error)
{
    gathering->leads = workspace_make_folder(gathering->folder);
    return sign_in(gathering)
               ? ATTEMPT_JOINED
               : error_errno(error, "cannot write %s", gathering->destination.record_path);
}

/* Takes over the path. */
static enum attempt try_name(struct gathering *gathering, char *record_path, bool force,
                             struct error *error)
{
    struct destination *place = &gathering->destination;
    struct stat status;

    gathering_release(gathering);
    place->record_path = record_path;
    if (!record_path || !(place->parts_path = parts_folder(record_path)) ||
        asprintf(&gathering->folder, "%s/" FOLDER_PREFIX "%s", place->parts_path,
                 gathering->run_id) < 0) {
        gathering->folder = NULL;
        return error_no_memory(error);
    }
    for (int look = 0; look < LOOKS; look++) {
        if (workspace_check_owner(place->parts_path, error) < 0)
            return ATTEMPT_TAKEN;
        if (sign_in(gathering))
            return ATTEMPT_JOINED;

        struct contents contents = look_into(place->parts_path, gathering->run_id);
        if (contents.own_parts || is_record_of(record_path, gathering->run_id))
            return sign_in(gathering) ? ATTEMPT_JOINED : ATTEMPT_OVER;
        if (!force && (contents.strange_files || lstat(record_path, &status) == 0))
            return ATTEMPT_TAKEN;
        bool made = workspace_make_folder(place->parts_path);
        if (!made && errno != EEXIST)
            return error_errno(error, "cannot write %s", record_path);
        if (!made && workspace_check_owner(place->parts_path, error) < 0)
            return ATTEMPT_TAKEN;
        if (force && contents.strange_files) {
            if (destination_refuse_if_recording(place, gathering->run_id, error) < 0)
                return ATTEMPT_FAILED;
            gathering_sweep(place->parts_path, gathering->run_id);
        }
        if (made || force)
            return open_and_sign_in(gathering, error);
        nanosleep(&(struct timespec){.tv_nsec = LOOK_PAUSE_NS}, NULL);
    }
    return ATTEMPT_TAKEN;
}

enum gathering_result gathering_join(struct gathering *gathering, const char *run_id,
                                     const struct task *task, const struct run_options *options,
                                     const char *job_id, struct error *error)
{
    enum attempt result = ATTEMPT_TAKEN;
    char short_id[SHORT_ID_BYTES + 1];

    *gathering = (struct gathering){.run_id = run_id, .node_count = task->node_count};
    if (options->output) {
        if (destination_check_given(options, error) < 0)
            return GATHERING_REFUSED;
        result = try_name(gathering, strdup(options->output), options->force, error);
        if (result == ATTEMPT_TAKEN &&
            workspace_check_owner(gathering->destination.parts_path, error) == 0)
            destination_explain_taken(&gathering->destination, error);
        if (result == ATTEMPT_OVER) {
            error_format(error, "%s was finished before this node began", options->output);
            return GATHERING_OVER;
        }
    }
    /* The nodes' clocks would not agree on a date. */
    snprintf(short_id, sizeof(short_id), "%s", run_id);
    for (unsigned attempt = 1;
         !options->output && (result == ATTEMPT_TAKEN || result == ATTEMPT_OVER); attempt++)
        result = try_name(
            gathering,
            destination_default_name(options->command[0], job_id ? job_id : short_id, attempt),
            false, error);
    return result == ATTEMPT_JOINED ? GATHERING_JOINED : GATHERING_REFUSED;
}

bool gathering_is_complete(const struct gathering *gathering)
{
    return look_into(gathering->destination.parts_path, gathering->run_id).own_parts >=
           gathering->node_count;
}

bool gathering_leave(struct gathering *gathering)
{
    unlink(gathering->own_file);
    return rmdir(gathering->folder) == 0;
}

void gathering_release(struct gathering *gathering)
{
    destination_release(&gathering->destination);
    free(gathering->folder);
    free(gathering->own_file);
    gathering->folder = gathering->own_file = NULL;
}

void gathering_sweep(const char *parts_path, const char *run_id)
{
    DIR *entries = opendir(parts_path);

    for (struct dirent *entry; entries && (entry = readdir(entries));)
        if (text_starts_with(entry->d_name, FOLDER_PREFIX) &&
            !(run_id && is_of_run(entry->d_name, run_id)))
            workspace_remove_folder(dirfd(entries), entry->d_name);
    if (entries)
        closedir(entries);
}
