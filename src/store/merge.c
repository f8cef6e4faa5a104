#include "store/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/draft.h"
#include "store/merge_run.h"

enum {
    MAX_NAMED_STRAYS = 5,
    LARGE_BYTES = 32 << 20,
};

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

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* 0 for two copies of one recorder's part. */
static int compare_recorders(const struct part_header *a, const struct part_header *b)
{
    return strverscmp(a->node, b->node)
               ?: compare_numbers(b->leads, a->leads)
               ?: compare_numbers(a->origin.unix_ns, b->origin.unix_ns)
               ?: compare_numbers(a->recorder.pid, b->recorder.pid);
}

/* By node, from that of the first part. Of copies, the longest comes first. */
static int compare_outlines(const void *left, const void *right, void *first_node)
{
    const struct part *a = ((const struct outline *)left)->part;
    const struct part *b = ((const struct outline *)right)->part;

    return compare_numbers(strcmp(a->header.node, first_node) != 0,
                           strcmp(b->header.node, first_node) != 0)
               ?: compare_recorders(&a->header, &b->header)
               ?: compare_numbers(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

static void leave_out(struct job *job, const struct part *part, const char *reason, int *count)
{
    if (++*count <= MAX_NAMED_STRAYS)
        job_warn(job, "The part %s was left out: it %s.", part->name, reason);
}

/* Gives the number of parts that were left out. */
static int choose_parts(struct timeline *timeline, const struct parts *parts,
                        const struct part *first, bool replace)
{
    struct outline *outlines = timeline->outlines;
    size_t candidates = 0;
    int left_out = 0;

    for (const struct part *part = parts->items; part < parts->items + parts->count; part++) {
        if (!part->problem && strcmp(part->header.run_id, first->header.run_id) == 0)
            outlines[candidates++].part = part;
        else if (!replace)
            leave_out(timeline->job, part, part->problem ?: "is from another run", &left_out);
    }
    qsort_r(outlines, candidates, sizeof(*outlines), compare_outlines, (void *)first->header.node);
    for (size_t i = 0; i < candidates; i++) {
        const struct part *part = outlines[i].part;
        if (i && compare_recorders(&outlines[i - 1].part->header, &part->header) == 0)
            leave_out(timeline->job, part, "is a copy of another", &left_out);
        else
            outlines[timeline->count++].part = part;
    }
    if (left_out > MAX_NAMED_STRAYS)
        job_warn(timeline->job, "%d more parts were left out.", left_out - MAX_NAMED_STRAYS);
    timeline->lead = first->header.leads ? outlines : NULL;
    return left_out;
}

static struct database *create_database(const char *path, const struct parts *parts,
                                        struct error *error)
{
    off_t bytes = 0;

    for (size_t i = 0; i < parts->count; i++)
        bytes += parts->items[i].bytes;
    return bytes > LARGE_BYTES ? database_create_large(path, error) : database_create(path, error);
}

/* Gives the number of parts that were left out, or -1. Close the database in either case. */
static int fill(struct database **database, const char *path, const struct merge_request *request,
                struct error *error)
{
    struct timeline timeline = {0};
    struct parts parts;
    int left_out = -1;

    if (parts_list(request->parts_path, &parts, error) < 0)
        return -1;
    const struct part *first = find_first(&parts, request->run_id, error);
    if (first && (!(timeline.job = job_create()) ||
                  !(timeline.outlines = calloc(parts.count, sizeof(*timeline.outlines))))) {
        error_format(error, "out of memory");
    } else if (first && (*database = create_database(path, &parts, error))) {
        left_out = choose_parts(&timeline, &parts, first, request->replace);
        if (merge_run(*database, &timeline, error) < 0)
            left_out = -1;
    }
    free(timeline.outlines);
    job_destroy(timeline.job);
    parts_release(&parts);
    return left_out;
}

struct database *merge_to_temporary(const char *parts_path, struct error *error)
{
    struct database *database = NULL;

    if (fill(&database, NULL, &(struct merge_request){.parts_path = parts_path}, error) >= 0)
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

/* Gives the number of parts that were left out, or -1. */
static int write_record(const char *stem, const struct merge_request *request, struct error *error)
{
    int (*move)(const char *, const char *) = request->replace ? rename : move_without_replacing;
    struct database *database = NULL;
    struct draft draft;
    int fd = draft_begin(&draft, stem);
    int left_out = fd < 0 ? error_set(error, "%s", strerror(errno))
                          : fill(&database, draft.path, request, error);

    database_close(database);
    if (left_out >= 0)
        draft_seal(&draft, request->record_path);
    if (left_out >= 0 && (fsync(fd) < 0 || move(draft.path, request->record_path) < 0))
        left_out = error_set(error, "%s", strerror(errno));
    if (fd >= 0)
        close(fd);
    /* The parts are about to go, and a draft that stayed would keep their folder. */
    if (left_out == 0)
        draft_remove_rivals(&draft);
    draft_end(&draft);
    return left_out;
}

int merge_to_record(const struct merge_request *request, struct error *error)
{
    char *folder = parts_folder(request->record_path), *stem;

    if (!folder || asprintf(&stem, "%s/record", folder) < 0) {
        free(folder);
        return error_no_memory(error);
    }

    bool made_folder = mkdir(folder, 0700) == 0;
    int left_out = write_record(stem, request, error);
    if (left_out == 0)
        parts_remove(folder);
    else if (made_folder)
        rmdir(folder);
    free(stem);
    free(folder);
    return left_out < 0 ? -1 : 0;
}
