#include "probe/folder.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "probe/machine.h"

static bool is_own(long directory_fd, const char *path, int flags)
{
    struct stat status = {0};

    return KERNEL(newfstatat, directory_fd, path, &status, flags) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == (uid_t)KERNEL(geteuid);
}

bool probe_folder_is_own(const char *folder)
{
    return is_own(AT_FDCWD, folder, AT_SYMLINK_NOFOLLOW);
}

long probe_folder_open(const char *folder, const char *name, int flags)
{
    long folder_fd = KERNEL(openat, AT_FDCWD, folder, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    long fd = -EPERM;

    if (folder_fd < 0)
        return folder_fd;
    flags |= O_CLOEXEC | O_NOFOLLOW | (flags & O_CREAT ? O_EXCL : 0);
    if (is_own(folder_fd, "", AT_EMPTY_PATH))
        fd = KERNEL(openat, folder_fd, name, flags, 0600);
    if (fd >= 0 && flags & O_CREAT)
        KERNEL(fchmod, fd, 0600); /* whatever the job's umask */
    KERNEL(close, folder_fd);
    return fd;
}
