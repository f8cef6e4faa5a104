#include "collect/root.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    /* Each open proc file holds a page of kernel memory: 8 MB in all. */
    MAX_KEPT_FILES = 2048,
    SPARE_DESCRIPTORS = 16,
    READ_BYTES = 16384,
    /* The kernel fills a page with whole lines, so a read that leaves half of it empty is the last.
     */
    SHORT_READ_BYTES = 2048,
};

static int descriptor_budget(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return 0;
    if (limit.rlim_cur / 2 > MAX_KEPT_FILES + SPARE_DESCRIPTORS)
        return MAX_KEPT_FILES;
    return (int)(limit.rlim_cur / 2) - SPARE_DESCRIPTORS;
}

/* Unlike a file, an event cannot be opened anew for each sample, so these have their own share. */
static int event_budget(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return 0;
    return limit.rlim_cur / 4 > INT_MAX ? INT_MAX : (int)(limit.rlim_cur / 4);
}

static bool holds_procfs(const struct root *root)
{
    struct statfs system;
    int proc = openat(root->descriptor, "proc", O_PATH | O_CLOEXEC);

    if (proc < 0)
        return false;
    bool found = fstatfs(proc, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
    close(proc);
    return found;
}

int root_open(struct root *root, const char *path, struct error *error)
{
    *root = (struct root){
        .descriptor = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC),
        .descriptors_left = descriptor_budget(),
        .events_left = event_budget(),
        .tick_ns = 1000000000 / sysconf(_SC_CLK_TCK),
        .page_bytes = sysconf(_SC_PAGESIZE),
    };
    if (root->descriptor < 0)
        return error_errno(error, "cannot open %s", path);
    root->live = holds_procfs(root);
    return 0;
}

void root_close(struct root *root)
{
    if (root->descriptor >= 0)
        close(root->descriptor);
    buffer_release(&root->text);
}

static int open_below(const struct root *root, int flags, const char *format, va_list arguments)
{
    char path[PATH_MAX];

    if (vsnprintf(path, sizeof(path), format, arguments) >= (int)sizeof(path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return openat(root->descriptor, path, flags | O_CLOEXEC);
}

static const char *read_whole(struct buffer *text, int descriptor, ssize_t last_below_bytes)
{
    ssize_t bytes;

    buffer_clear(text);
    do {
        char *room = buffer_reserve(text, READ_BYTES);
        if (!room) {
            buffer_release(text);
            errno = ENOMEM;
            return NULL;
        }
        bytes = TEMP_FAILURE_RETRY(pread(descriptor, room, READ_BYTES, (off_t)text->length));
        if (bytes < 0)
            return NULL;
        room[bytes] = '\0';
        text->length += (size_t)bytes;
    } while (bytes >= last_below_bytes);
    return text->data;
}

const char *root_read(struct root *root, struct kept_file *kept, const char *format, ...)
{
    va_list arguments;

    if (kept && kept->open)
        return read_whole(&root->text, kept->descriptor, SHORT_READ_BYTES);

    va_start(arguments, format);
    int descriptor = open_below(root, O_RDONLY, format, arguments);
    va_end(arguments);
    if (descriptor < 0)
        return NULL;

    const char *text = read_whole(&root->text, descriptor, kept ? SHORT_READ_BYTES : 1);
    if (text && kept && root->descriptors_left > 0) {
        *kept = (struct kept_file){descriptor, true};
        root->descriptors_left--;
    } else {
        int cause = errno;
        close(descriptor);
        errno = cause;
    }
    return text;
}

void root_release(struct root *root, struct kept_file *kept)
{
    if (!kept->open)
        return;
    close(kept->descriptor);
    kept->open = false;
    root->descriptors_left++;
}

bool root_has(const struct root *root, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    int descriptor = open_below(root, O_PATH | O_NOFOLLOW, format, arguments);
    va_end(arguments);
    if (descriptor >= 0)
        close(descriptor);
    return descriptor >= 0;
}

void listing_open(struct listing *listing, const struct root *root, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    listing->descriptor = open_below(root, O_RDONLY | O_DIRECTORY, format, arguments);
    va_end(arguments);
    listing->position = listing->length = 0;
}

const char *listing_next(struct listing *listing)
{
    while (listing->descriptor >= 0) {
        if (listing->position >= listing->length) {
            listing->position = 0;
            listing->length = syscall(SYS_getdents64, listing->descriptor, listing->entries,
                                      sizeof(listing->entries));
            if (listing->length <= 0)
                break;
        }
        const struct dirent64 *entry = (const void *)(listing->entries + listing->position);
        listing->position += entry->d_reclen;
        listing->is_folder = entry->d_type == DT_DIR;
        if (entry->d_name[0] != '.')
            return entry->d_name;
    }
    return NULL;
}

void listing_close(struct listing *listing)
{
    if (listing->descriptor >= 0)
        close(listing->descriptor);
}
