#include "store/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/description.h"
#include "store/merge_part.h"

static const struct part *find_first(const struct parts *parts, const char *run_id,
                                     struct error *error)
{
    for (size_t i = 0; i < parts->count && !parts->items[i].problem; i++)
        if (!run_id || strcmp(parts->items[i].header.run_id, run_id) == 0)
            return &parts->items[i];
    if (parts->count && parts->items[parts->count - 1].problem)
        error_format(error, "the part %s %s", parts->items[parts->count - 1].name,
                     parts->items[parts->count - 1].problem);
    else
        error_format(error, "there is no part to read");
    return NULL;
}

/* Why a part does not belong in the record, or NULL. */
static const char *objection(const struct job *job, const struct part *part, const char *run_id)
{
    struct node *node;

    if (part->problem)
        return part->problem;
    if (strcmp(part->header.run_id, run_id) != 0)
        return "is from another run";
    HASH_FIND_STR(job->nodes_by_name, part->header.node, node);
    return node ? "is a second one from the same node" : NULL;
}

static int store_job(struct merge *merge, const char *run_id, struct error *error)
{
    struct job *job = merge->job;
    struct buffer row = {0};

    job->complete = merge->lead_ended && !merge->any_unended;
    if (!merge->lead_ended) {
        job->state = merge->any_live ? JOB_RUNNING : JOB_INTERRUPTED;
        job->duration_s = merge->last_sample_s;
    }
    description_put_job(&row, job);
    fields_put_text(&row, "run_id", run_id);
    fields_put_text(&row, "written_by", SONDE_VERSION);
    row.failed |= job->arena.failed;
    int status = database_insert(merge->database, TABLE_JOB, bytes_of(&row), error);
    for (size_t i = 0; status == 0 && i < job->warning_count; i++) {
        buffer_clear(&row);
        fields_put_text(&row, "text", job->warnings[i]);
        status = database_insert(merge->database, TABLE_WARNINGS, bytes_of(&row), error);
    }
    buffer_release(&row);
    return status;
}

/* Gives the number of parts that were left out, or -1. */
static int merge_parts(struct merge *merge, const struct parts *parts,
                       const struct merge_request *request, struct error *error)
{
    const struct part *first = find_first(parts, request->run_id, error);
    int left_out = 0;

    if (!first)
        return -1;
    const char *run_id = first->header.run_id;
    merge->job->start_unix_s = (double)first->header.origin.unix_ns / 1e9;
    if (!first->header.leads)
        job_warn(merge->job, "The part that describes the job and its ending is absent.");
    for (const struct part *part = parts->items; part < parts->items + parts->count; part++) {
        if (request->replace && (part->problem || strcmp(part->header.run_id, run_id) != 0))
            continue;
        const char *reason = objection(merge->job, part, run_id);
        if (reason) {
            job_warn(merge->job, "The part %s was left out: it %s.", part->name, reason);
            left_out++;
        } else if (merge_part(merge, part, error) < 0) {
            return -1;
        }
    }
    if (merge_io_finish(&merge->io, merge->job, error) < 0 || store_job(merge, run_id, error) < 0 ||
        database_finish(merge->database, error) < 0)
        return -1;
    return left_out;
}

static int fill(struct database *database, const struct merge_request *request, struct error *error)
{
    struct merge merge = {.database = database, .io.database = database};
    struct parts parts;

    if (!database || parts_list(request->parts_path, &parts, error) < 0)
        return -1;
    merge.job = job_create();
    int status = merge.job ? merge_parts(&merge, &parts, request, error) : error_no_memory(error);
    merge_io_release(&merge.io);
    job_destroy(merge.job);
    parts_release(&parts);
    return status;
}

struct database *merge_to_temporary(const char *parts_path, struct error *error)
{
    struct database *database = database_create(NULL, error);

    if (fill(database, &(struct merge_request){.parts_path = parts_path}, error) >= 0)
        return database;
    database_close(database);
    return NULL;
}

static int move_without_replacing(const char *from, const char *to)
{
    /* NFS and Lustre lack RENAME_NOREPLACE, and some other file systems lack links. */
    if (link(from, to) == 0)
        return 0;
    return errno == EEXIST ? -1 : renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
}

static int write_record(const char *temporary, const struct merge_request *request,
                        struct error *error)
{
    int fd = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);

    if (fd < 0)
        return error_set(error, "%s", strerror(errno));
    struct database *database = database_create(temporary, error);
    int left_out = fill(database, request, error);
    database_close(database);

    int (*move)(const char *, const char *) = request->replace ? rename : move_without_replacing;
    if (left_out >= 0 && (fsync(fd) < 0 || move(temporary, request->record_path) < 0))
        left_out = error_set(error, "%s", strerror(errno));
    close(fd);
    unlink(temporary);
    return left_out;
}

int merge_to_record(const struct merge_request *request, struct error *error)
{
    char *folder = parts_folder(request->record_path), *temporary;

    if (!folder || asprintf(&temporary, "%s/record-%d.tmp", folder, (int)getpid()) < 0) {
        free(folder);
        return error_no_memory(error);
    }
    bool made_folder = mkdir(folder, 0777) == 0;
    int left_out = write_record(temporary, request, error);
    if (left_out == 0)
        parts_remove(folder);
    else if (made_folder)
        rmdir(folder);
    free(temporary);
    free(folder);
    return left_out < 0 ? -1 : 0;
}
