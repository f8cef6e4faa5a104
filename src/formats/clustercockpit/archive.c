#include "formats/clustercockpit/archive.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "formats/clustercockpit/tree.h"
#include "formats/format.h"

/* A job lies in CLUSTER/ID-THOUSANDS/ID-REST/START. */
enum {
    CLUSTER_LEVELS_UP = 3
};

/* The path of the named file or of its gzipped form, or NULL if the folder has neither. */
static const char *find_file(struct arena *arena, const char *folder, const char *name)
{
    for (int gzipped = 0; folder && gzipped < 2; gzipped++) {
        const char *path = arena_printf(arena, "%s/%s%s", folder, name, gzipped ? ".gz" : "");
        if (access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

static int read_tree(const char *path, yajl_val *tree, struct error *error)
{
    struct source source;

    if (source_open(&source, path, error) == 0) {
        *tree = tree_read(&source, error);
        source_close(&source);
    }
    return *tree ? 0 : error_prefix(error, "%s", strrchr(path, '/') + 1);
}

static int read_data(struct archive *archive, const char *path, struct error *error)
{
    struct source source;
    int status = source_open(&source, path, error);

    if (status == 0) {
        status = archive_read_data(archive, &source, error);
        source_close(&source);
    }
    return status < 0 ? error_prefix(error, "%s", strrchr(path, '/') + 1) : 0;
}

static int read_cluster(struct archive *archive, const char *folder, struct error *error)
{
    const char *wanted = tree_text(archive->meta, "cluster");

    for (int level = 0; folder && level <= CLUSTER_LEVELS_UP && !archive->cluster; level++) {
        const char *path = find_file(&archive->arena, folder, "cluster.json");
        if (path && read_tree(path, &archive->cluster, error) < 0)
            return -1;
        const char *name = tree_text(archive->cluster, "name");
        if (name && wanted && strcmp(name, wanted) != 0) {
            yajl_tree_free(archive->cluster);
            archive->cluster = NULL;
        }
        folder = arena_printf(&archive->arena, "%s/..", folder);
    }
    return 0;
}

/* Reads whichever of the job's files are not read yet. `folder` is NULL for a pipe. */
static int read_rest(struct archive *archive, const char *folder, bool has_data,
                     struct error *error)
{
    const char *meta = find_file(&archive->arena, folder, "meta.json");
    const char *data = find_file(&archive->arena, folder, "data.json");

    if (!archive->meta && meta && read_tree(meta, &archive->meta, error) < 0)
        return -1;
    if (archive->meta ? !tree_member(archive->meta, "jobId") ||
                            !tree_length(tree_member(archive->meta, "resources"))
                      : !archive->metric_count)
        return error_set(error, "JSON, but not a ClusterCockpit job: that has a meta.json with a "
                                "jobId and resources");
    if (!has_data && data && read_data(archive, data, error) < 0)
        return -1;
    if (!has_data && !data)
        job_warn(archive->job, "There is no data.json beside meta.json, so nothing was measured.");
    if (!archive->meta)
        job_warn(archive->job, "There is no meta.json beside data.json to describe the job.");
    else if (read_cluster(archive, folder, error) < 0 || archive_describe_job(archive, error) < 0)
        return -1;
    if (archive_add_series(archive, error) < 0)
        return -1;
    archive_restore_own_fields(archive);
    return archive->arena.failed ? error_no_memory(error) : 0;
}

static void archive_release(struct archive *archive)
{
    for (size_t i = 0; i < archive->metric_count; i++) {
        for (size_t j = 0; j < archive->metrics[i].series_count; j++)
            free(archive->metrics[i].series[j].values);
        free(archive->metrics[i].series);
    }
    free(archive->metrics);
    yajl_tree_free(archive->meta);
    yajl_tree_free(archive->cluster);
    arena_release(&archive->arena);
}

static bool is_json_object(const char *start, size_t length)
{
    start += strspn(start, " \t\r\n");
    return length && *start == '{';
}

static int read_file(struct source *source, struct job *job, struct error *error)
{
    struct archive archive = {.job = job};
    char real[PATH_MAX];
    size_t length;
    const char *start = source_ahead(source, &length);
    bool is_data = !strstr(start, "\"jobId\"") &&
                   (strstr(start, "\"series\"") || strstr(source->path, "data.json"));
    int status = is_data ? archive_read_data(&archive, source, error)
                         : ((archive.meta = tree_read(source, error)) ? 0 : -1);

    if (status == 0)
        status = read_rest(&archive, realpath(source->path, real) ? dirname(real) : NULL, is_data,
                           error);
    archive_release(&archive);
    return status;
}

static bool is_job_folder(const char *path)
{
    struct arena arena = {0};
    bool found = find_file(&arena, path, "meta.json");

    arena_release(&arena);
    return found;
}

static int read_folder(const char *path, struct job *job, struct error *error)
{
    struct archive archive = {.job = job};
    int status = read_rest(&archive, path, false, error);

    archive_release(&archive);
    return status;
}

const struct format clustercockpit_format = {
    .name = "clustercockpit",
    .recognises = is_json_object,
    .read = read_file,
    .recognises_folder = is_job_folder,
    .read_folder = read_folder,
    .write = archive_write,
    .needs_path = true,
};
