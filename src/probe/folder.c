#include "probe/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "probe/machine.h"
#include "probe/start.h"
#include "probe/words.h"

static bool is_own(long directory_fd, const char *path, int flags, mode_t type)
{
    struct stat status = {0};

    return KERNEL(newfstatat, directory_fd, path, &status, flags) == 0 &&
           (status.st_mode & S_IFMT) == type && status.st_uid == (uid_t)KERNEL(geteuid);
}

bool probe_folder_is_own(const char *folder)
{
    return is_own(AT_FDCWD, folder, AT_SYMLINK_NOFOLLOW, S_IFDIR);
}

/* By its path, since a job may have only one descriptor to spare. So the folder may be swapped
 * meanwhile, and the file's owner is checked too. */
long probe_folder_open(const char *folder, const char *name, int flags)
{
    char path[sizeof(((struct probe_settings *)0)->folder) + PROBE_FOLDER_NAME_BYTES];

    if (!probe_folder_is_own(folder))
        return -EPERM;
    words_put(words_put(words_put(path, folder), "/"), name);
    flags |= O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | (flags & O_CREAT ? O_EXCL : 0);
    long fd = KERNEL(openat, AT_FDCWD, path, flags, 0600);
    if (fd >= 0 && !is_own(fd, "", AT_EMPTY_PATH, S_IFREG)) {
        KERNEL(close, fd);
        return -EPERM;
    }
    if (fd >= 0 && flags & O_CREAT)
        KERNEL(fchmod, fd, 0600); /* whatever the job's umask */
    return fd;
}
