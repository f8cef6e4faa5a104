#include "probe/stand_in.h"

#include <fcntl.h>
#include <string.h>

#include "probe/machine.h"

static int as_libc(long result)
{
    if (result >= 0)
        return (int)result;
    errno = (int)-result;
    return -1;
}

/* On 64-bit machines, libc's struct stat is the kernel's. */
static int status_at(int directory_fd, const char *path, void *status, int flags)
{
    return as_libc(KERNEL(newfstatat, directory_fd, path, status, flags));
}

static int status_of_path(const char *path, void *status)
{
    return status_at(AT_FDCWD, path, status, 0);
}

static int status_of_link(const char *path, void *status)
{
    return status_at(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

static int status_of_descriptor(int fd, void *status)
{
    return as_libc(KERNEL(fstat, fd, status));
}

static long not_implemented(void)
{
    return as_libc(-ENOSYS);
}

void *probe_stand_in(const char *name)
{
    static const struct {
        char names[2][10];
        void *function;
    } stand_ins[] = {
        {{"stat", "stat64"}, status_of_path},
        {{"lstat", "lstat64"}, status_of_link},
        {{"fstat", "fstat64"}, status_of_descriptor},
        {{"fstatat", "fstatat64"}, status_at},
    };

    for (size_t i = 0; i < sizeof(stand_ins) / sizeof(*stand_ins); i++)
        if (strcmp(name, stand_ins[i].names[0]) == 0 || strcmp(name, stand_ins[i].names[1]) == 0)
            return stand_ins[i].function;
    return not_implemented;
}
