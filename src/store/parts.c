#include "store/parts.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"

#define PART_SUFFIX ".part"

enum {
    READ_BYTES = 1 << 16
};

char *parts_folder(const char *record_path)
{
    struct buffer path = {0};

    buffer_printf(&path, "%s" PARTS_SUFFIX, record_path);
    return buffer_take(&path);
}

char *parts_name(const char *folder, const struct part_header *header, int number)
{
    struct buffer path = {0};
    int node_length = (int)strcspn(header->node, "/");

    buffer_printf(&path, "%s/%.*s-%.8s", folder, node_length, header->node, header->run_id);
    if (number > 1)
        buffer_printf(&path, "-%d", number);
    buffer_add(&path, PART_SUFFIX);
    return buffer_take(&path);
}

static int read_header(struct part *part, struct error *error)
{
    struct stat status;

    if (stat(part->path, &status) < 0)
        return error_errno(error, "cannot be opened");
    if (!S_ISREG(status.st_mode))
        return error_set(error, "is not a regular file");
    part->modified_unix_s = status.st_mtime;
    part->bytes = status.st_size;

    FILE *in = fopen(part->path, "re");
    if (!in)
        return error_errno(error, "cannot be opened");
    int result = part_read_header(in, &part->header, error);
    fclose(in);
    return result;
}

/* Takes over the path, which is NULL if there was no memory for it. */
static int add_part(struct parts *parts, char *path, struct error *error)
{
    struct part *part = path ? ARRAY_APPEND(parts->items, parts->count) : NULL;
    struct error problem;

    if (!part) {
        free(path);
        return error_no_memory(error);
    }
    part->path = path;
    part->name = basename(path);
    if (read_header(part, &problem) < 0 && !(part->problem = strdup(problem.text)))
        return error_no_memory(error);
    return 0;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part *a = left, *b = right;

    if (a->problem || b->problem)
        return a->problem && b->problem ? strcmp(a->name, b->name) : a->problem ? 1 : -1;
    if (a->header.leads != b->header.leads)
        return a->header.leads ? -1 : 1;
    if (a->header.leads && a->header.origin.unix_ns != b->header.origin.unix_ns)
        return a->header.origin.unix_ns > b->header.origin.unix_ns ? -1 : 1;
    int order = strverscmp(a->header.node, b->header.node);
    return order ? order : strcmp(a->name, b->name);
}

int parts_list(const char *path, struct parts *parts, struct error *error)
{
    DIR *folder = opendir(path);
    int status = 0;

    *parts = (struct parts){0};
    if (!folder && errno != ENOTDIR)
        return error_errno(error, "cannot list the parts");
    if (!folder)
        status = add_part(parts, strdup(path), error);
    for (struct dirent *entry; folder && status == 0 && (entry = readdir(folder));) {
        struct buffer part_path = {0};
        if (text_ends_with(entry->d_name, PART_SUFFIX)) {
            buffer_printf(&part_path, "%s/%s", path, entry->d_name);
            status = add_part(parts, buffer_take(&part_path), error);
        }
    }
    if (folder)
        closedir(folder);
    if (status < 0)
        parts_release(parts);
    else if (parts->count)
        qsort(parts->items, parts->count, sizeof(*parts->items), compare_parts);
    return status;
}

void parts_release(struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        free(parts->items[i].path);
        free(parts->items[i].problem);
    }
    free(parts->items);
    *parts = (struct parts){0};
}

int part_stream_open(struct part_stream *stream, const struct part *part, struct error *error)
{
    struct part_header header;

    *stream = (struct part_stream){.in = fopen(part->path, "re")};
    if (!stream->in)
        return error_errno(error, "cannot open %s", part->name);
    if ((stream->room = malloc(READ_BYTES)))
        setvbuf(stream->in, stream->room, _IOFBF, READ_BYTES);
    return part_read_header(stream->in, &header, error);
}

void part_stream_close(struct part_stream *stream)
{
    if (stream->in)
        fclose(stream->in);
    free(stream->room);
    buffer_release(&stream->storage);
}

void parts_remove(const char *folder)
{
    DIR *entries = opendir(folder);

    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (text_ends_with(entry->d_name, PART_SUFFIX))
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
    rmdir(folder);
}
