#include "probe/io/path.h"

#include <fcntl.h>
#include <string.h>

#include "probe/machine.h"
#include "probe/words.h"
#include "wire/probe_file.h"

static bool accept_absolute(struct path *path, long length)
{
    if (length <= 0 || path->text[0] != '/')
        return false;
    path->length = length == 1 ? 0 : (size_t)length;
    return true;
}

bool path_of_working_directory(struct path *path)
{
    path->text[0] = '\0';
    return accept_absolute(path, KERNEL(getcwd, path->text, PROBE_NAME_BYTES) - 1);
}

bool path_of_descriptor(struct path *path, int fd)
{
    static const char deleted[] = " (deleted)";
    const size_t deleted_length = sizeof(deleted) - 1;
    char link[40] = "/proc/thread-self/fd/";

    words_put_number(link + strlen(link), (unsigned)fd);
    path->text[0] = '\0';
    if (!accept_absolute(path,
                         KERNEL(readlinkat, AT_FDCWD, link, path->text, PROBE_NAME_BYTES - 1)))
        return false;
    if (path->length > deleted_length &&
        memcmp(path->text + path->length - deleted_length, deleted, deleted_length) == 0)
        path->length -= deleted_length;
    return true;
}

static void drop_last_part(struct path *path)
{
    while (path->length > 0 && path->text[--path->length] != '/')
        continue;
}

void path_walk(struct path *path, const char *relative)
{
    for (const char *part = relative, *end; *part; part = *end ? end + 1 : end) {
        end = strchrnul(part, '/');
        size_t length = (size_t)(end - part);
        if (length == 2 && part[0] == '.' && part[1] == '.') {
            drop_last_part(path);
        } else if (length > 1 || (length == 1 && part[0] != '.')) {
            if (path->length + 1 + length >= PROBE_NAME_BYTES)
                return;
            path->text[path->length] = '/';
            memcpy(path->text + path->length + 1, part, length);
            path->length += 1 + length;
        }
    }
}

void path_finish(struct path *path)
{
    if (path->length == 0)
        path->text[path->length++] = '/';
}

void path_to_parent(struct path *path)
{
    drop_last_part(path);
    path_finish(path);
}
