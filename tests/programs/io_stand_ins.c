/* The probe's stand-ins for what an old libc lacks must answer as this libc does. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probe/stand_in.h"

#define STAND_IN(name, like) ((__typeof__(&(like)))probe_stand_in(name))

int main(void)
{
    struct stat target, link, found[4];
    int fd = creat("target", 0640);

    if (write(fd, "abc", 3) != 3 || symlink("target", "link") || stat("link", &target) ||
        lstat("link", &link))
        return 1;
    if (STAND_IN("stat64", stat)("link", &found[0]) || STAND_IN("fstat", fstat)(fd, &found[1]) ||
        STAND_IN("lstat", lstat)("link", &found[2]) ||
        STAND_IN("fstatat64", fstatat)(AT_FDCWD, "link", &found[3], AT_SYMLINK_NOFOLLOW))
        return 2;
    for (int i = 0; i < 4; i++) {
        const struct stat *expected = i < 2 ? &target : &link;
        if (found[i].st_ino != expected->st_ino || found[i].st_mode != expected->st_mode ||
            found[i].st_size != expected->st_size || found[i].st_mtime != expected->st_mtime)
            return 3;
    }
    if (STAND_IN("stat", stat)("absent", found) != -1 || errno != ENOENT)
        return 4;
    return STAND_IN("close_range", close)(fd) == -1 && errno == ENOSYS ? 0 : 5;
}
