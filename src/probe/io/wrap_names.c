/* Calls on names and directories. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/types.h>

#include "probe/io/call.h"
#include "probe/next.h"

/* clang-format off */
#define NAMED(type, name, event, directory, parameters, arguments) \
    WRAPPER(type, name, parameters) \
    { \
        struct call call; \
        call_begin_named(&call, PROBE_POSIX); \
        type result = NEXT(name) arguments; \
        call_end_named(&call, event, directory, path, result); \
        return result; \
    }

#define ON_PATH(name, event, parameters, arguments) \
    NAMED(int, name, event, AT_FDCWD, parameters, arguments)
#define ON_PATH_AT(name, event, parameters, arguments) \
    NAMED(int, name, event, at, parameters, arguments)

/* Programs built with glibc before 2.33 call the forms that take a version. */
#define STATS(suffix) \
    ON_PATH(stat##suffix, PROBE_STAT, (const char *path, void *status), (path, status)) \
    ON_PATH(lstat##suffix, PROBE_STAT, (const char *path, void *status), (path, status)) \
    ON_PATH_AT(fstatat##suffix, PROBE_STAT, (int at, const char *path, void *status, int flags), \
               (at, path, status, flags)) \
    ON_PATH(__xstat##suffix, PROBE_STAT, (int version, const char *path, void *status), \
            (version, path, status)) \
    ON_PATH(__lxstat##suffix, PROBE_STAT, (int version, const char *path, void *status), \
            (version, path, status)) \
    ON_PATH_AT(__fxstatat##suffix, PROBE_STAT, \
               (int version, int at, const char *path, void *status, int flags), \
               (version, at, path, status, flags))

#define RENAME(name, from_directory, to_directory, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        struct call call; \
        call_begin_named(&call, PROBE_POSIX); \
        int result = NEXT(name) arguments; \
        call_end_rename(&call, from_directory, from, to_directory, to, result); \
        return result; \
    }

#define READ_DIRECTORY(type, name, parameters, arguments) \
    WRAPPER(type, name, parameters) \
    { \
        struct call call; \
        call_begin(&call, fd_of(directory), PROBE_POSIX); \
        type result = NEXT(name) arguments; \
        call_end(&call, PROBE_READDIR, 0); \
        return result; \
    }
/* clang-format on */

static int fd_of(DIR *directory)
{
    return directory ? dirfd(directory) : -1;
}

WRAPPER(DIR *, opendir, (const char *path))
{
    struct call call;

    call_begin_named(&call, PROBE_POSIX);
    DIR *directory = NEXT(opendir)(path);
    call_end_open(&call, PROBE_OTHER, AT_FDCWD, path, 0, 0, fd_of(directory));
    return directory;
}

WRAPPER(int, closedir, (DIR * directory))
{
    struct call call;

    call_begin_close(&call, fd_of(directory), PROBE_POSIX);
    int result = NEXT(closedir)(directory);
    call_end(&call, PROBE_CLOSE, result);
    return result;
}

WRAPPER(char *, mkdtemp, (char *path))
{
    struct call call;

    call_begin_named(&call, PROBE_POSIX);
    char *result = NEXT(mkdtemp)(path);
    call_end_named(&call, PROBE_MKDIR, AT_FDCWD, path, result ? 0 : -1);
    return result;
}

/* clang-format off */
READ_DIRECTORY(void *, readdir, (DIR *directory), (directory))
READ_DIRECTORY(void *, readdir64, (DIR *directory), (directory))
READ_DIRECTORY(int, readdir_r, (DIR *directory, void *entry, void *found),
               (directory, entry, found))
READ_DIRECTORY(int, readdir64_r, (DIR *directory, void *entry, void *found),
               (directory, entry, found))

STATS()
STATS(64)
ON_PATH_AT(statx, PROBE_STAT, (int at, const char *path, int flags, unsigned mask, void *status),
           (at, path, flags, mask, status))

RENAME(rename, AT_FDCWD, AT_FDCWD, (const char *from, const char *to), (from, to))
RENAME(renameat, from_at, to_at, (int from_at, const char *from, int to_at, const char *to),
       (from_at, from, to_at, to))
RENAME(renameat2, from_at, to_at,
       (int from_at, const char *from, int to_at, const char *to, unsigned flags),
       (from_at, from, to_at, to, flags))

ON_PATH(unlink, PROBE_UNLINK, (const char *path), (path))
ON_PATH(rmdir, PROBE_UNLINK, (const char *path), (path))
ON_PATH(remove, PROBE_UNLINK, (const char *path), (path))
ON_PATH_AT(unlinkat, PROBE_UNLINK, (int at, const char *path, int flags), (at, path, flags))
ON_PATH(mkdir, PROBE_MKDIR, (const char *path, mode_t mode), (path, mode))
ON_PATH_AT(mkdirat, PROBE_MKDIR, (int at, const char *path, mode_t mode), (at, path, mode))

ON_PATH(access, PROBE_OTHER, (const char *path, int mode), (path, mode))
ON_PATH(eaccess, PROBE_OTHER, (const char *path, int mode), (path, mode))
ON_PATH(euidaccess, PROBE_OTHER, (const char *path, int mode), (path, mode))
ON_PATH_AT(faccessat, PROBE_OTHER, (int at, const char *path, int mode, int flags),
           (at, path, mode, flags))
ON_PATH(truncate, PROBE_OTHER, (const char *path, off_t size), (path, size))
ON_PATH(truncate64, PROBE_OTHER, (const char *path, off_t size), (path, size))
ON_PATH(link, PROBE_OTHER, (const char *old, const char *path), (old, path))
ON_PATH_AT(linkat, PROBE_OTHER, (int old_at, const char *old, int at, const char *path, int flags),
           (old_at, old, at, path, flags))
ON_PATH(symlink, PROBE_OTHER, (const char *target, const char *path), (target, path))
ON_PATH_AT(symlinkat, PROBE_OTHER, (const char *target, int at, const char *path),
           (target, at, path))
NAMED(ssize_t, readlink, PROBE_OTHER, AT_FDCWD, (const char *path, char *out, size_t size),
      (path, out, size))
NAMED(ssize_t, readlinkat, PROBE_OTHER, at, (int at, const char *path, char *out, size_t size),
      (at, path, out, size))
NAMED(ssize_t, __readlink_chk, PROBE_OTHER, AT_FDCWD,
      (const char *path, char *out, size_t size, size_t room), (path, out, size, room))
NAMED(ssize_t, __readlinkat_chk, PROBE_OTHER, at,
      (int at, const char *path, char *out, size_t size, size_t room), (at, path, out, size, room))
ON_PATH(chmod, PROBE_OTHER, (const char *path, mode_t mode), (path, mode))
ON_PATH_AT(fchmodat, PROBE_OTHER, (int at, const char *path, mode_t mode, int flags),
           (at, path, mode, flags))
ON_PATH(chown, PROBE_OTHER, (const char *path, uid_t user, gid_t group), (path, user, group))
ON_PATH(lchown, PROBE_OTHER, (const char *path, uid_t user, gid_t group), (path, user, group))
ON_PATH_AT(fchownat, PROBE_OTHER, (int at, const char *path, uid_t user, gid_t group, int flags),
           (at, path, user, group, flags))
ON_PATH(utime, PROBE_OTHER, (const char *path, const void *times), (path, times))
ON_PATH(utimes, PROBE_OTHER, (const char *path, const void *times), (path, times))
ON_PATH_AT(utimensat, PROBE_OTHER, (int at, const char *path, const void *times, int flags),
           (at, path, times, flags))
ON_PATH(mkfifo, PROBE_OTHER, (const char *path, mode_t mode), (path, mode))
ON_PATH(statfs, PROBE_OTHER, (const char *path, void *status), (path, status))
ON_PATH(statfs64, PROBE_OTHER, (const char *path, void *status), (path, status))
ON_PATH(statvfs, PROBE_OTHER, (const char *path, void *status), (path, status))
ON_PATH(statvfs64, PROBE_OTHER, (const char *path, void *status), (path, status))
/* clang-format on */
