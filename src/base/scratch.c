#include "base/scratch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"

#define PREFIX "sonde-scratch-"

enum {
    MEMORY_BYTES = 4 << 20,
    /* A file needs its name only until it has been written and opened. */
    ABANDONED_AFTER_S = 600,
};

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

/* Removes the files of processes that were killed before they could unlink them. */
static void sweep(time_t now_s)
{
    DIR *folder = opendir(temporary_folder());
    struct stat status;

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fnmatch(PREFIX "??????", entry->d_name, 0) == 0 &&
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_uid == geteuid() && difftime(now_s, status.st_mtime) > ABANDONED_AFTER_S)
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

int scratch_create_file(char path[PATH_MAX])
{
    static _Atomic time_t swept_s;
    time_t now_s = time(NULL);

    if (now_s - swept_s > ABANDONED_AFTER_S) {
        swept_s = now_s;
        sweep(now_s);
    }
    snprintf(path, PATH_MAX, "%s/" PREFIX "XXXXXX", temporary_folder());
    return mkostemp(path, O_CLOEXEC);
}

static int create_nameless(void)
{
    char path[PATH_MAX];
    int descriptor = scratch_create_file(path);

    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

FILE *scratch_open_stream(void)
{
    int descriptor = create_nameless();
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w+");

    if (descriptor >= 0 && !stream)
        close(descriptor);
    return stream;
}

static int file_tail(struct scratch *scratch)
{
    if (!scratch->has_file && (scratch->descriptor = create_nameless()) < 0)
        return -1;
    scratch->has_file = true;
    if (file_write_at(scratch->descriptor, scratch->tail.data, scratch->tail.length,
                      (off_t)scratch->filed_bytes) < scratch->tail.length)
        return -1;
    scratch->filed_bytes += scratch->tail.length;
    buffer_clear(&scratch->tail);
    return 0;
}

int scratch_append(struct scratch *scratch, const void *data, size_t bytes, struct error *error)
{
    if (scratch->tail.length + bytes >= MEMORY_BYTES && file_tail(scratch) < 0)
        return error_errno(error,
                           "cannot write a temporary file in %s (TMPDIR names another place)",
                           temporary_folder());
    buffer_append(&scratch->tail, data, bytes);
    return scratch->tail.failed ? error_no_memory(error) : 0;
}

int scratch_read(const struct scratch *scratch, uint64_t offset, void *data, size_t bytes,
                 struct error *error)
{
    char *at = data;

    while (bytes && offset < scratch->filed_bytes) {
        ssize_t count = pread(scratch->descriptor, at, MIN(bytes, scratch->filed_bytes - offset),
                              (off_t)offset);
        if (count == 0)
            return error_set(error, "the file shrank while it was being read");
        if (count < 0 && errno != EINTR)
            return error_errno(error, "cannot read");
        size_t taken = (size_t)MAX(count, 0);
        at += taken;
        offset += taken;
        bytes -= taken;
    }
    if (bytes)
        memcpy(at, scratch->tail.data + (offset - scratch->filed_bytes), bytes);
    return 0;
}

void scratch_release(struct scratch *scratch)
{
    if (scratch->has_file)
        close(scratch->descriptor);
    buffer_release(&scratch->tail);
    *scratch = (struct scratch){0};
}
