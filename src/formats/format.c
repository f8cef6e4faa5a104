#include "formats/format.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/bounds.h"
#include "formats/description.h"
#include "formats/source.h"

extern const struct format otf2_format, perfetto_format, clog1_format, slog2_format, clog2_format,
    clustercockpit_format, darshan_format, darshan_text_format, llio_format, sadf_format,
    lines_format, table_format;

/* The first to recognise a file reads it. Tables take any text, so they come last. */
static const struct format *const formats[] = {
    &darshan_format,  &darshan_text_format, &clog2_format, &otf2_format,
    &perfetto_format, &slog2_format,        &clog1_format, &clustercockpit_format,
    &llio_format,     &sadf_format,         &lines_format, &table_format};

/* What lies beside jobs in archives and working folders. */
static const char *const bystanders[] = {".*",    "*.json", "version.txt", "README*", "LICENSE*",
                                         "*.md",  "*.html", "*.tmp",       "*.png",   "*.pdf",
                                         "*.out", "*.err",  "*.sh",        "*.yaml"};

const struct format *format_find_writer(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        if (formats[i]->write && strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    return NULL;
}

void format_list_writers(struct buffer *names)
{
    for (size_t i = 0, listed = 0; i < ARRAY_LENGTH(formats); i++)
        if (formats[i]->write)
            buffer_printf(names, "%s%s", listed++ ? ", " : "", formats[i]->name);
}

static bool is_folder(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const struct format *folder_format(const char *path)
{
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        if (formats[i]->recognises_folder && formats[i]->recognises_folder(path))
            return formats[i];
    return NULL;
}

struct walk {
    int (*visit)(const char *path, void *context);
    void *context;
    struct error *error;
    int (*takes)(const struct dirent *entry);
};

/* The folders that lead to the one in hand, by which a link back up is known. */
struct ancestor {
    const struct ancestor *parent;
    struct stat status;
    int depth;
};

static int may_be_job(const struct dirent *entry)
{
    for (size_t i = 0; i < ARRAY_LENGTH(bystanders); i++)
        if (fnmatch(bystanders[i], entry->d_name, 0) == 0)
            return 0;
    return 1;
}

static int walk_folder(const struct walk *walk, const char *path, const struct ancestor *folder);

static int walk_entry(const struct walk *walk, const char *path, const struct ancestor *parent)
{
    struct ancestor entry = {.parent = parent, .depth = parent->depth + 1};

    if (stat(path, &entry.status) < 0 || S_ISREG(entry.status.st_mode))
        return walk->visit(path, walk->context);
    if (!S_ISDIR(entry.status.st_mode))
        return 0;
    for (; parent; parent = parent->parent)
        if (parent->status.st_dev == entry.status.st_dev &&
            parent->status.st_ino == entry.status.st_ino)
            return 0;
    return walk_folder(walk, path, &entry);
}

/* The parts of a record are one job, and the same job as the record if that is there too. */
static int walk_parts(const struct walk *walk, const char *path)
{
    char *record = strndup(path, strlen(path) - strlen(".parts"));
    struct stat status;

    if (!record)
        return error_no_memory(walk->error);
    bool merged = stat(record, &status) == 0;
    free(record);
    return merged ? 0 : walk->visit(path, walk->context);
}

static int walk_folder(const struct walk *walk, const char *path, const struct ancestor *folder)
{
    struct dirent **entries;
    int status = 0;

    if (text_ends_with(path, ".sonde.parts") || text_ends_with(path, ".sonde.parts/"))
        return folder->depth ? walk_parts(walk, path) : walk->visit(path, walk->context);
    if (folder_format(path))
        return walk->visit(path, walk->context);
    if (folder->depth > MAX_NESTING)
        return error_set(walk->error, "folders are nested more than %d deep", MAX_NESTING);
    int count = scandir(path, &entries, walk->takes, versionsort);
    if (count < 0)
        return error_errno(walk->error, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        struct buffer child = {0};
        buffer_printf(&child, "%s%s%s", path, text_ends_with(path, "/") ? "" : "/",
                      entries[i]->d_name);
        if (status == 0)
            status =
                child.failed ? error_no_memory(walk->error) : walk_entry(walk, child.data, folder);
        buffer_release(&child);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static int walk_top(const struct walk *walk, const char *path)
{
    struct ancestor top = {0};

    if (stat(path, &top.status) < 0 || !S_ISDIR(top.status.st_mode))
        return walk->visit(path, walk->context);
    return walk_folder(walk, path, &top);
}

int format_each_job(const char *path, int (*visit)(const char *path, void *context), void *context,
                    struct error *error)
{
    return walk_top(&(struct walk){visit, context, error, may_be_job}, path);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && !text_ends_with(entry->d_name, ".tmp");
}

int format_each_file(const char *path, int (*visit)(const char *path, void *context), void *context,
                     struct error *error)
{
    return walk_top(&(struct walk){visit, context, error, is_visible}, path);
}

bool format_is_known(const char *path)
{
    struct source source;
    struct error ignored;
    size_t length;
    bool is_known = text_ends_with(path, ".csv") || text_ends_with(path, ".tsv") ||
                    text_ends_with(path, ".csv.gz");

    /* Whoever goes on to read a file that cannot be opened will learn why. */
    if (is_known || is_folder(path) || source_open(&source, path, &ignored) < 0)
        return true;
    const char *start = source_ahead(&source, &length);
    for (size_t i = 0; length && formats[i] != &table_format; i++)
        is_known |= formats[i] != &clustercockpit_format /* which takes any JSON */ &&
                    formats[i]->recognises && formats[i]->recognises(start, length);
    source_close(&source);
    return is_known;
}

static int read_source(struct source *source, struct job *job, struct error *error)
{
    size_t length;
    const char *start = source_ahead(source, &length);

    if (!length)
        return error_set(error, "the file is empty");
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        if (formats[i]->recognises && formats[i]->recognises(start, length))
            return formats[i]->read(source, job, error);
    return error_set(error, "not a format that Sonde reads, and not UTF-8 text; a table must be "
                            "saved as CSV in UTF-8");
}

static int read_job(const char *path, struct job *job, struct error *error)
{
    const struct format *format = is_folder(path) ? folder_format(path) : NULL;
    struct source source;

    if (format)
        return format->read_folder(path, job, error);
    if (source_open(&source, path, error) < 0)
        return -1;
    int status = read_source(&source, job, error);
    source_close(&source);
    return status;
}

struct first_jobs {
    struct buffer paths[2];
    size_t count;
};

static int note_job_cb(const char *path, void *context)
{
    struct first_jobs *found = context;

    buffer_add(&found->paths[found->count++], path);
    return found->count == ARRAY_LENGTH(found->paths);
}

static int read_only_job(const char *path, struct job *job, struct error *error)
{
    struct first_jobs found = {0};
    int status = format_each_job(path, note_job_cb, &found, error);
    const char *first = buffer_text(&found.paths[0]);

    if (status > 0)
        status = error_set(error, "the folder holds several jobs, such as %s and %s; name one",
                           first, buffer_text(&found.paths[1]));
    else if (status == 0 && !found.count)
        status = error_set(error, "the folder holds no job");
    else if (status == 0 && (status = read_job(first, job, error)) < 0 && strcmp(first, path) != 0)
        error_format_prefix(error, "%s", first + strlen(path) + !text_ends_with(path, "/"));
    buffer_release(&found.paths[0]);
    buffer_release(&found.paths[1]);
    return status;
}

static struct job *finish_job(struct job *job, int status, struct error *error)
{
    if (status == 0 && job->arena.failed)
        status = error_no_memory(error);
    if (status < 0) {
        job_destroy(job);
        return NULL;
    }
    job_count_gpus(job);
    return job;
}

struct job *format_read(const char *path, struct error *error)
{
    struct job *job = job_create();

    return finish_job(job, job ? read_only_job(path, job, error) : error_no_memory(error), error);
}

static const struct format *piece_format(const char *path)
{
    for (size_t i = 0; i < ARRAY_LENGTH(formats); i++)
        if (formats[i]->is_piece && formats[i]->is_piece(path))
            return formats[i];
    return NULL;
}

bool format_is_piece(const char *path)
{
    return piece_format(path);
}

struct job *format_read_pieces(const char *const *paths, size_t count, struct error *error)
{
    const struct format *format = piece_format(paths[0]);
    struct job *job = job_create();
    int status = !job     ? error_no_memory(error)
                 : format ? format->read_pieces(paths, count, job, error)
                          : error_set(error, "%s has changed", paths[0]);

    return finish_job(job, status, error);
}
