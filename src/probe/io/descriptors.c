#include "probe/io/descriptors.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "probe/memory.h"

enum {
    /* Asking the kernel for an offset costs as much as a small write. So after this many right
     * guesses, a descriptor in unbroken use is checked only now and then. */
    GUESSES_TO_TRUST = 8,
    MOST_UNCHECKED_CALLS = 64,
    PAUSES_PER_MS = 32, /* a longer pause than this breaks the use */
};

struct descriptor *descriptor_pages[DESCRIPTOR_PAGES];
static unsigned fd_end; /* above every descriptor that was ever stored */

static struct descriptor *make_place(int fd)
{
    if ((unsigned)fd >= DESCRIPTOR_PAGES * DESCRIPTORS_PER_PAGE)
        return NULL;
    if ((unsigned)fd >= LOAD(fd_end) || !descriptor_find(fd)) {
        struct descriptor **page = &descriptor_pages[fd / DESCRIPTORS_PER_PAGE];
        struct probe_lock lock = probe_lock();
        if (!*page)
            RELEASE(*page, probe_map_private(DESCRIPTORS_PER_PAGE * sizeof(**page)));
        if ((unsigned)fd >= fd_end)
            STORE(fd_end, ((unsigned)fd | 15) + 1);
        probe_unlock(lock);
    }
    return descriptor_find(fd);
}

static bool start_from_directory(struct path *path, int fd)
{
    if (fd == AT_FDCWD)
        return path_of_working_directory(path);

    const struct descriptor *descriptor = probe_self.was_guest ? NULL : descriptor_find(fd);
    const struct file *file = descriptor ? ACQUIRE(descriptor->named) : NULL;
    if (!file || LOAD(file->stands_for_others) || file->name[0] != '/')
        return path_of_descriptor(path, fd);
    path->length = file->name_length > 1 ? file->name_length : 0;
    memcpy(path->text, file->name, path->length);
    return true;
}

static bool is_alias(const struct path *path)
{
    return path_starts_with(path, "/dev/std") || path_starts_with(path, "/dev/fd/") ||
           path_starts_with(path, "/proc/self/fd/");
}

static struct file *resolve_in(struct path *path, int directory_fd, const char *name,
                               enum name_use use, int opened_fd)
{
    if (!(name && name[0] == '/') && !start_from_directory(path, directory_fd))
        return files_get_special(FILES_UNNAMED);
    path_walk(path, name ? name : "");
    if (use == NAME_OPENED && is_alias(path) && !path_of_descriptor(path, opened_fd)) {
        path->length = 0;
        path_walk(path, "dev/fd");
    }
    path_finish(path);
    if (use == NAME_PARENT)
        path_to_parent(path);
    return files_get(path);
}

struct file *descriptor_resolve(struct thread *thread, int directory_fd, const char *name,
                                enum name_use use, int opened_fd)
{
    bool interrupted_another = thread->name_busy;

    if (thread->epoch != probe_epoch())
        return NULL;
    struct path path = {interrupted_another ? probe_map_private(PROBE_NAME_BYTES) : thread->name,
                        0};
    if (!path.text)
        return NULL;
    thread->name_busy = true;
    SIGNAL_FENCE();
    struct file *file = resolve_in(&path, directory_fd, name, use, opened_fd);
    SIGNAL_FENCE();
    thread->name_busy = interrupted_another;
    if (interrupted_another)
        probe_unmap(path.text, PROBE_NAME_BYTES);
    return file;
}

struct status {
    enum descriptor_kind kind;
    uint32_t block_bytes;
    int64_t size;
};

static enum descriptor_kind kind_of(int fd, unsigned mode)
{
    char settings[64]; /* the kernel's struct termios has at most 44 bytes */

    if (S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode))
        return DESCRIPTOR_STORAGE;
    if (S_ISCHR(mode) && KERNEL(ioctl, fd, TCGETS, settings) != 0)
        return DESCRIPTOR_DEVICE;
    return DESCRIPTOR_CHANNEL;
}

/* A plain fstat() makes Lustre and NFS ask their servers, so it serves only where statx() fails. */
static struct status status_of(int fd)
{
    union {
        struct statx cached;
        struct stat full;
    } buffer = {0};

    if (KERNEL(statx, fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &buffer) == 0)
        return (struct status){kind_of(fd, buffer.cached.stx_mode), buffer.cached.stx_blksize,
                               (int64_t)buffer.cached.stx_size};
    if (KERNEL(fstat, fd, &buffer) == 0)
        return (struct status){kind_of(fd, buffer.full.st_mode), (uint32_t)buffer.full.st_blksize,
                               buffer.full.st_size};
    return (struct status){.kind = DESCRIPTOR_UNKNOWN};
}

bool descriptor_is_channel(int fd)
{
    return status_of(fd).kind == DESCRIPTOR_CHANNEL;
}

/* Finds the kind, and in place of `named` a record of this epoch. */
static bool examine(struct descriptor *descriptor, int fd, struct file **named)
{
    struct status status = status_of(fd);

    if (status.kind == DESCRIPTOR_UNKNOWN)
        return false;
    if (LOAD(descriptor->kind) == DESCRIPTOR_UNKNOWN) {
        STORE(descriptor->is_inherited, true);
        STORE(descriptor->is_shared, true);
    }
    if (status.kind != DESCRIPTOR_CHANNEL) {
        struct thread *thread = probe_thread();
        struct file *file = *named;
        if (!thread)
            return false;
        if (!file || file->epoch != thread->epoch)
            file = descriptor_resolve(thread, fd, NULL, NAME_ITSELF, -1);
        if (!file) {
            probe_count_lost_call();
            return false;
        }
        if (LOAD(file->stands_for_others) && !file->is_storage)
            status.kind = DESCRIPTOR_DEVICE;
        STORE(file->block_bytes, status.block_bytes);
        STORE(file->shared->block_bytes, (int32_t)status.block_bytes);
        RELEASE(descriptor->named, *named = file);
    }
    RELEASE(descriptor->kind, (uint8_t)status.kind);
    return true;
}

static int64_t stream_start(const struct descriptor *descriptor, int fd)
{
    if (LOAD(descriptor->kind) != DESCRIPTOR_STORAGE)
        return 0;
    if (LOAD(descriptor->appends) ||
        (LOAD(descriptor->is_inherited) && KERNEL(fcntl, fd, F_GETFL) & O_APPEND))
        return status_of(fd).size;
    long offset = LOAD(descriptor->is_shared) ? KERNEL(lseek, fd, 0, SEEK_CUR) : -1;
    return offset >= 0 ? offset : LOAD(descriptor->offsets[PROBE_POSIX]);
}

static struct file *file_for(const struct descriptor *descriptor, int fd, enum probe_layer layer,
                             struct file *named)
{
    static const char standard_names[][12] = {"<STDIN>", "<STDOUT>", "<STDERR>"};

    if (layer == PROBE_POSIX || fd > STDERR_FILENO || LOAD(descriptor->kind) == DESCRIPTOR_STORAGE)
        return named;
    struct file *file = files_get_special(standard_names[fd]);
    if (!file)
        probe_count_lost_call();
    return file;
}

static bool is_ignored(const struct descriptor *descriptor, int fd, enum probe_layer layer)
{
    return LOAD(descriptor->kind) == DESCRIPTOR_CHANNEL &&
           (layer == PROBE_POSIX || fd > STDERR_FILENO);
}

static bool is_examined(uint8_t kind, const struct file *named)
{
    return kind == DESCRIPTOR_CHANNEL ||
           (kind > DESCRIPTOR_NAMED && named && named->epoch == probe_epoch());
}

static bool make_ready(struct descriptor *descriptor, int fd, enum probe_layer layer)
{
    uint8_t kind = ACQUIRE(descriptor->kind);
    struct file *named = ACQUIRE(descriptor->named);

    if ((!is_examined(kind, named) && !examine(descriptor, fd, &named)) ||
        is_ignored(descriptor, fd, layer) || !probe_thread())
        return false;
    int32_t ready_epoch = ACQUIRE(descriptor->ready_epochs[layer]);
    if (ready_epoch == probe_epoch())
        return true;

    struct file *file = file_for(descriptor, fd, layer, named);
    if (!file)
        return false;
    RELEASE(descriptor->files[layer], file);
    if (layer == PROBE_STDIO) {
        if (ready_epoch == 0) /* a forked child has its parent's stream */
            STORE(descriptor->offsets[layer], stream_start(descriptor, fd));
        STORE(descriptor->stream_marks[PROBE_READ], NULL);
        STORE(descriptor->stream_marks[PROBE_WRITE], NULL);
        STORE(descriptor->is_shared, true);
    }
    RELEASE(descriptor->ready_epochs[layer], file->epoch);
    return true;
}

/* A call on the descriptor may be under way, in another thread or below a signal handler. So its
 * `files` stay in place. The model may be in use too. */
static void become(struct descriptor *descriptor, const struct descriptor *model)
{
    STORE(descriptor->is_inherited, LOAD(model->is_inherited));
    STORE(descriptor->appends, LOAD(model->appends));
    STORE(descriptor->is_shared, LOAD(model->is_shared));
    STORE(descriptor->right_guesses, 0);
    RELEASE(descriptor->named, ACQUIRE(model->named));
    RELEASE(descriptor->kind, LOAD(model->kind));
    for (int layer = 0; layer < PROBE_LAYERS; layer++) {
        STORE(descriptor->offsets[layer], LOAD(model->offsets[layer]));
        RELEASE(descriptor->ready_epochs[layer], 0);
    }
}

static const struct descriptor unknown;

static void reset(struct descriptor *descriptor, const struct descriptor *model)
{
    __atomic_fetch_add(&descriptor->resets, 1, __ATOMIC_ACQ_REL);
    become(descriptor, model);
    __atomic_fetch_add(&descriptor->resets, 1, __ATOMIC_ACQ_REL);
}

struct descriptor *descriptor_prepare(int fd, enum probe_layer layer, struct descriptor *spare)
{
    struct descriptor *descriptor = descriptor_find(fd);

    if (fd < 0 || (descriptor && is_ignored(descriptor, fd, layer) && !probe_self.was_guest) ||
        !probe_is_running())
        return NULL;
    descriptor = probe_is_guest() ? NULL : make_place(fd);
    if (!descriptor) {
        *spare = unknown;
        descriptor = spare;
    }
    uint16_t resets = ACQUIRE(descriptor->resets);
    bool is_ready = make_ready(descriptor, fd, layer);
    /* After a dup2() meanwhile, what was learnt may be of the old file. An addition, unlike a load,
     * cannot come before the stores above. */
    if (__atomic_fetch_add(&descriptor->resets, 0, __ATOMIC_ACQ_REL) != resets)
        become(descriptor, &unknown);
    return is_ready ? descriptor : NULL;
}

static bool may_change_table(void)
{
    return probe_is_running() && !probe_is_guest();
}

void descriptor_opened(int fd, struct file *file, int flags)
{
    struct descriptor *descriptor = may_change_table() ? make_place(fd) : NULL;
    bool appends = flags & O_APPEND;

    if (descriptor)
        reset(descriptor, &(struct descriptor){.named = file,
                                               .kind = DESCRIPTOR_NAMED,
                                               .appends = appends,
                                               .is_shared = appends});
}

void descriptor_share(int fd)
{
    struct descriptor *descriptor = descriptor_find(fd);

    if (descriptor && LOAD(descriptor->kind) != DESCRIPTOR_UNKNOWN) {
        STORE(descriptor->is_shared, true);
        STORE(descriptor->right_guesses, 0);
    }
}

void descriptor_duplicated(int from, int to)
{
    descriptor_share(from);
    if (from == to || !may_change_table())
        return;
    const struct descriptor *original = descriptor_find(from);
    struct descriptor *copy = make_place(to);
    if (copy)
        reset(copy, original ? original : &unknown);
}

void descriptor_forget(struct descriptor *descriptor)
{
    if (LOAD(descriptor->kind) != DESCRIPTOR_UNKNOWN)
        reset(descriptor, &unknown);
}

void descriptors_forget(unsigned first, unsigned last)
{
    if (!may_change_table())
        return;
    for (unsigned fd = first; fd <= last && fd < LOAD(fd_end); fd++) {
        struct descriptor *descriptor = descriptor_find((int)fd);
        if (descriptor)
            descriptor_forget(descriptor);
    }
}

int64_t descriptor_check_offset(struct descriptor *descriptor, int fd, int64_t guess, int64_t bytes,
                                int64_t now)
{
    struct file *file = ACQUIRE(descriptor->files[PROBE_POSIX]);
    uint8_t right_guesses = LOAD(descriptor->right_guesses);
    uint8_t unchecked_calls = (uint8_t)(LOAD(descriptor->unchecked_calls) + 1);
    bool is_trusted =
        LOAD(file->last_fd) == fd && right_guesses >= GUESSES_TO_TRUST &&
        now - LOAD(descriptor->last_used) < probe.rough_ticks_per_ms / PAUSES_PER_MS &&
        unchecked_calls < MOST_UNCHECKED_CALLS;

    STORE(descriptor->last_used, now);
    STORE(descriptor->unchecked_calls, is_trusted ? unchecked_calls : 0);
    if (is_trusted)
        return guess;
    STORE(file->last_fd, fd);
    if (LOAD(descriptor->kind) != DESCRIPTOR_STORAGE || file->epoch != probe_epoch())
        return guess;

    long end = KERNEL(lseek, fd, 0, SEEK_CUR);
    if (end < bytes)
        return guess;
    if (end != guess + bytes) {
        STORE(descriptor->offsets[PROBE_POSIX], end);
        STORE(descriptor->right_guesses, 0);
    } else if (right_guesses < GUESSES_TO_TRUST) {
        STORE(descriptor->right_guesses, (uint8_t)(right_guesses + 1));
    }
    return end - bytes;
}

static void share_all(void)
{
    for (unsigned fd = 0; fd < LOAD(fd_end); fd++)
        descriptor_share((int)fd);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(share_all, NULL, NULL);
}
