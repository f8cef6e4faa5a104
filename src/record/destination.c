#include "record/destination.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "record/gathering.h"
#include "record/workspace.h"
#include "store/liveness.h"
#include "store/parts.h"
#include "store/store.h"

enum {
    MAX_WORD_BYTES = 64
};

/* Gives 1, 0 if the name is taken, or -1. Takes over the path. */
static int try_claim(struct destination *destination, char *record_path, struct error *error)
{
    struct stat status;

    destination_release(destination);
    destination->record_path = record_path;
    if (!record_path || !(destination->parts_path = parts_folder(record_path)))
        return error_no_memory(error);
    destination->made_folder = workspace_make_folder(destination->parts_path);
    if (!destination->made_folder)
        return errno == EEXIST ? 0 : error_errno(error, "cannot write %s", record_path);
    /* Looking only now leaves no moment in which another run could turn its parts into a record. */
    return lstat(record_path, &status) < 0;
}

int destination_refuse_if_recording(const struct destination *destination, const char *run_id,
                                    struct error *error)
{
    struct parts parts;
    bool live = false;

    if (parts_list(destination->parts_path, &parts, error) < 0)
        return error_prefix(error, "%s", destination->parts_path);
    for (const struct part *part = parts.items; part < parts.items + parts.count; part++)
        live |= !part->problem && !(run_id && strcmp(part->header.run_id, run_id) == 0) &&
                part_is_live(&part->header, part->modified_unix_s);
    parts_release(&parts);
    return live ? error_set(error, "%s is still being recorded by another run; choose another name",
                            destination->record_path)
                : 0;
}

int destination_check_given(const struct run_options *options, struct error *error)
{
    struct stat status;

    if (stat(options->output, &status) < 0)
        return 0;
    if (!S_ISREG(status.st_mode))
        return error_set(error, "cannot write %s: a record must be a regular file",
                         options->output);
    /* An empty file, as mktemp makes, has nothing to lose. */
    if (status.st_size > 0 && !store_is_record(options->output))
        return error_set(error,
                         "%s exists and is not a Sonde record, so it is never replaced; "
                         "choose another name",
                         options->output);
    return 0;
}

void destination_explain_taken(const struct destination *destination, struct error *error)
{
    error_format(error, "%s exists already; choose another name, or replace it with --force",
                 access(destination->parts_path, F_OK) == 0 ? destination->parts_path
                                                            : destination->record_path);
}

static int claim_given(struct destination *destination, const struct run_options *options,
                       struct error *error)
{
    if (destination_check_given(options, error) < 0)
        return -1;
    int claimed = try_claim(destination, strdup(options->output), error);
    if (claimed != 0)
        return claimed < 0 ? -1 : 0;
    if (!destination->made_folder &&
        (workspace_check_owner(destination->parts_path, error) < 0 ||
         destination_refuse_if_recording(destination, NULL, error) < 0))
        return -1;
    if (options->force) {
        gathering_sweep(destination->parts_path, NULL);
        return 0;
    }
    destination_abandon(destination);
    destination_explain_taken(destination, error);
    return -1;
}

/* Keeps to what needs no quotes, and makes neither an option nor a hidden file. */
static void add_word(struct buffer *name, const char *word)
{
    for (size_t i = 0; word[i] && i < MAX_WORD_BYTES; i++) {
        bool plain = isalnum((unsigned char)word[i]) || (name->length && strchr(".+-", word[i]));
        buffer_append(name, plain ? &word[i] : "_", 1);
    }
}

char *destination_default_name(const char *program, const char *mark, unsigned attempt)
{
    struct buffer name = {0};

    add_word(&name, *basename(program) ? basename(program) : "job");
    buffer_add(&name, "-");
    add_word(&name, mark);
    if (attempt > 1)
        buffer_printf(&name, "-%u", attempt);
    buffer_add(&name, RECORD_SUFFIX);
    return buffer_take(&name);
}

static int claim_default(struct destination *destination, const char *program, const char *job_id,
                         struct error *error)
{
    char date[32] = "";
    time_t now = time(NULL);
    struct tm fields;
    int claimed = 0;

    if (!job_id && localtime_r(&now, &fields))
        strftime(date, sizeof(date), "%Y%m%d-%H%M%S", &fields);
    for (unsigned attempt = 1; claimed == 0; attempt++) {
        char *name = destination_default_name(program, job_id ? job_id : date, attempt);
        if ((claimed = try_claim(destination, name, error)) == 0)
            destination_abandon(destination);
    }
    return claimed < 0 ? error_set(error, "%s; name another place with -o", error->text) : 0;
}

int destination_claim(struct destination *destination, const struct run_options *options,
                      const char *job_id, struct error *error)
{
    *destination = (struct destination){0};
    return options->output ? claim_given(destination, options, error)
                           : claim_default(destination, options->command[0], job_id, error);
}

void destination_abandon(const struct destination *destination)
{
    if (destination->made_folder)
        rmdir(destination->parts_path);
}

void destination_release(struct destination *destination)
{
    free(destination->record_path);
    free(destination->parts_path);
    *destination = (struct destination){0};
}
