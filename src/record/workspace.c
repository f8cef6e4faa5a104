#include "record/workspace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "record/probe_reader.h"

#define NAME_PREFIX "sonde-probes-"

enum {
    FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    ATTEMPTS = 8,
};

/* A process that outlives the job may add a file at any moment, hence the further attempts. */
void workspace_remove_folder(int parent_fd, const char *name)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int fd = openat(parent_fd, name, FOLDER_FLAGS);
        DIR *entries = fd < 0 ? NULL : fdopendir(fd);
        if (!entries) {
            if (fd >= 0)
                close(fd);
            return;
        }
        for (struct dirent *entry; (entry = readdir(entries));)
            unlinkat(fd, entry->d_name, 0);
        closedir(entries);
        if (unlinkat(parent_fd, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
            return;
    }
}

bool workspace_make_folder(const char *path)
{
    mode_t given_umask = umask(0);
    bool made = mkdir(path, 0700) == 0;

    umask(given_umask);
    return made;
}

/* As the kernel's protected_regular has it. Where only a group may write, its members could replace
 * the record too, and some file systems show one owner for all. */
int workspace_check_owner(const char *path, struct error *error)
{
    char copy[PATH_MAX];
    struct stat found, parent;

    snprintf(copy, sizeof(copy), "%s", path);
    if (lstat(path, &found) < 0 || found.st_uid == geteuid() || stat(dirname(copy), &parent) < 0 ||
        !(parent.st_mode & (S_IWOTH | S_ISVTX)) || found.st_uid == parent.st_uid)
        return 0;
    return error_set(error, "%s belongs to another user", path);
}

static void sweep(const char *parent)
{
    DIR *entries = opendir(parent);
    struct stat status;

    if (!entries)
        return;
    for (struct dirent *entry; (entry = readdir(entries));) {
        int fd = text_starts_with(entry->d_name, NAME_PREFIX)
                     ? openat(dirfd(entries), entry->d_name, FOLDER_FLAGS)
                     : -1;
        if (fd < 0)
            continue;
        if (fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
            flock(fd, LOCK_EX | LOCK_NB) == 0)
            workspace_remove_folder(dirfd(entries), entry->d_name);
        close(fd);
    }
    closedir(entries);
}

/* Gives 1, 0 if another run's sweep came between the folder and its lock, or -1. */
static int try_create(struct workspace *workspace, const char *parent)
{
    char path[PATH_MAX + sizeof(NAME_PREFIX) + 8];
    struct stat status;

    snprintf(path, sizeof(path), "%s/" NAME_PREFIX "XXXXXX", parent);
    mode_t given_umask = umask(077);
    bool made = mkdtemp(path);
    umask(given_umask);
    if (!made)
        return -1;
    int fd = open(path, FOLDER_FLAGS);
    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0 && fstat(fd, &status) == 0 &&
        status.st_uid == geteuid() && access(path, F_OK) == 0 && (workspace->path = strdup(path))) {
        workspace->fd = fd;
        return 1;
    }
    if (fd >= 0)
        close(fd);
    rmdir(path);
    return 0;
}

int workspace_create(struct workspace *workspace, struct error *error)
{
    const char *given = getenv("SONDE_MEMORY_DIR");
    char parent[PATH_MAX];
    int made = 0;

    *workspace = (struct workspace){0};
    if (!given || !*given)
        given = "/dev/shm";
    if (realpath(given, parent)) {
        sweep(parent);
        for (int attempt = 0; made == 0 && attempt < ATTEMPTS; attempt++)
            made = try_create(workspace, parent);
    }
    if (made <= 0)
        return error_errno(error, "cannot write in %s", given);
    if (probe_folder_prepare(workspace->fd, PROBE_DEFAULT_CAP_BYTES, error) == 0)
        return 0;
    workspace_remove(workspace);
    return error_prefix(error, "%s", given);
}

void workspace_remove(struct workspace *workspace)
{
    if (!workspace->path)
        return;
    workspace_remove_folder(AT_FDCWD, workspace->path);
    close(workspace->fd);
    free(workspace->path);
    *workspace = (struct workspace){0};
}
