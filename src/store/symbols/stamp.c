#include "store/symbols/stamp.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Linkers put the build id in the first page, where a core dump keeps it. */
    HEAD_BYTES = 4096
};

static int64_t in_ns(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

/* 0 if there is none. A note is aligned to 4 bytes, and this one's head is hard to meet by chance.
 */
static int64_t read_build_id(int fd)
{
    uint8_t head[HEAD_BYTES];
    ssize_t length = pread(fd, head, sizeof(head), 0);
    struct {
        Elf64_Nhdr head;
        char owner[sizeof(ELF_NOTE_GNU)];
        int64_t id;
    } note;

    for (ssize_t at = 0; at + (ssize_t)sizeof(note) <= length; at += 4) {
        memcpy(&note, head + at, sizeof(note));
        if (note.head.n_type == NT_GNU_BUILD_ID && note.head.n_namesz == sizeof(note.owner) &&
            note.head.n_descsz >= sizeof(note.id) &&
            memcmp(note.owner, ELF_NOTE_GNU, sizeof(note.owner)) == 0)
            return note.id;
    }
    return 0;
}

static struct binary_stamp stamp_of(int fd, int64_t unchanged_since_ns)
{
    int64_t build_id = read_build_id(fd);
    struct stat status;

    if (fstat(fd, &status) < 0 || in_ns(status.st_ctim) > unchanged_since_ns)
        return (struct binary_stamp){0};
    return (struct binary_stamp){status.st_size, build_id ? build_id : in_ns(status.st_mtim)};
}

int stamp_open(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode)
               ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)
               : -1;
}

struct binary_stamp stamp_take(const char *path, int64_t loaded_unix_ns)
{
    struct binary_stamp stamp = {0};
    int fd = stamp_open(path);

    if (fd >= 0) {
        stamp = stamp_of(fd, loaded_unix_ns);
        close(fd);
    }
    return stamp;
}

bool stamp_matches(int fd, struct binary_stamp stamp)
{
    struct binary_stamp now = stamp_of(fd, INT64_MAX);

    return stamp.bytes && now.bytes == stamp.bytes && now.mark == stamp.mark;
}
