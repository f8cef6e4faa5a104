/* Absolute paths, made without asking the file system: symbolic links are not followed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* `text` has PROBE_NAME_BYTES, and is not ended by NUL. The root is empty until path_finish(). */
struct path {
    char *text;
    size_t length;
};

/* These fail where there is no such name, as for a pipe, or no /proc. */
bool path_of_working_directory(struct path *path);
bool path_of_descriptor(struct path *path, int fd);

/* Goes on from the path as `relative` says. Parts for which there is no room are left off. */
void path_walk(struct path *path, const char *relative);
void path_finish(struct path *path);
/* Of a finished path. The root is its own parent. */
void path_to_parent(struct path *path);

static inline bool path_starts_with(const struct path *path, const char *prefix)
{
    size_t at = 0;

    while (at < path->length && prefix[at] && prefix[at] == path->text[at])
        at++;
    return !prefix[at];
}

/* Whether it is that folder or lies below it. */
static inline bool path_is_within(const struct path *path, const char *folder)
{
    size_t length = __builtin_strlen(folder);

    return path_starts_with(path, folder) && (path->length == length || path->text[length] == '/');
}
