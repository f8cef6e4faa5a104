#include "base/draft.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"

enum {
    /* Of another host's process nothing is known but when it last wrote. */
    ABANDONED_AFTER_S = 86400,
    /* A rival that ends may remove the folder just before the file is made. */
    MOST_TRIES = 8,
    OWN_RIGHTS = S_IRUSR | S_IWUSR,
};

/* A draft's name is this and a process id, which means something only here. */
struct origin {
    char text[HOST_NAME_MAX + 32];
};

static struct origin find_origin(void)
{
    char host[HOST_NAME_MAX + 1] = "";
    struct stat namespace = {0};
    struct origin origin;

    gethostname(host, HOST_NAME_MAX);
    (void)stat("/proc/self/ns/pid", &namespace);
    snprintf(origin.text, sizeof(origin.text), "%.*s-%llx-", (int)strcspn(host, "/"), host,
             (unsigned long long)namespace.st_ino);
    return origin;
}

static bool is_abandoned(int folder, const char *name, const char *origin)
{
    struct stat status;

    if (text_starts_with(name, origin)) {
        pid_t pid = (pid_t)strtol(name + strlen(origin), NULL, 10);
        if (pid == getpid() || (kill(pid, 0) < 0 && errno == ESRCH))
            return true;
    }
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           difftime(time(NULL), status.st_mtime) > ABANDONED_AFTER_S;
}

/* With no origin, it removes all. */
static void sweep(const char *path, const char *origin)
{
    DIR *folder = opendir(path);

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!origin || is_abandoned(dirfd(folder), entry->d_name, origin))
            unlinkat(dirfd(folder), entry->d_name, 0);
    closedir(folder);
}

static int enter_folder(const char *path, const char *origin)
{
    bool is_new = mkdir(path, S_IRWXU) == 0;
    struct stat status;

    if ((!is_new && errno != EEXIST) || lstat(path, &status) < 0)
        return -1;
    if (!is_new && (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())) {
        errno = EEXIST;
        return -1;
    }
    if ((status.st_mode & S_IRWXU) != S_IRWXU) /* a umask can take even the user's own rights */
        chmod(path, status.st_mode | S_IRWXU);
    if (!is_new)
        sweep(path, origin);
    return 0;
}

int draft_begin(struct draft *draft, const char *stem)
{
    struct origin origin = find_origin();
    struct buffer folder = {0}, path = {0};
    int descriptor = -1;

    buffer_printf(&folder, "%s.%u.tmp", stem, geteuid());
    buffer_printf(&path, "%s/%s%d", buffer_text(&folder), origin.text, getpid());
    *draft = (struct draft){.folder = buffer_take(&folder), .path = buffer_take(&path)};
    if (!draft->folder || !draft->path)
        return -1;
    errno = ENOENT;
    for (int tries = 0; descriptor < 0 && errno == ENOENT && tries < MOST_TRIES; tries++)
        if (enter_folder(draft->folder, origin.text) == 0)
            descriptor = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct stat status = {.st_mode = OWN_RIGHTS};
    if (descriptor >= 0 && fstat(descriptor, &status) == 0 && ~status.st_mode & OWN_RIGHTS)
        fchmod(descriptor, status.st_mode | OWN_RIGHTS); /* SQLite opens it again */
    draft->mode = status.st_mode;
    return descriptor;
}

void draft_seal(const struct draft *draft, const char *path)
{
    struct stat replaced;
    mode_t mode = stat(path, &replaced) == 0 ? draft->mode & replaced.st_mode : draft->mode;

    if (mode != (draft->mode | OWN_RIGHTS))
        chmod(draft->path, mode);
}

void draft_remove_rivals(const struct draft *draft)
{
    sweep(draft->folder, NULL);
}

void draft_end(struct draft *draft)
{
    int saved_errno = errno;

    if (draft->folder && draft->path) {
        unlink(draft->path);
        rmdir(draft->folder);
    }
    free(draft->folder);
    free(draft->path);
    *draft = (struct draft){0};
    errno = saved_errno;
}
