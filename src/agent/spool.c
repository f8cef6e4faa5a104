#include "agent/spool.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/log.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/units.h"
#include "wire/batch.h"
#include "wire/frame.h"

enum {
    /* A file is one request, and proxies often refuse those over 1 MB. */
    FULL_FILE_BYTES = 256 << 10,
    /* So that making room drops only a small part of a small spool. */
    LEAST_FILES = 8,
    DISK_BLOCK_BYTES = 4096,
    MAX_HELD_BYTES = 1 << 20,
    NUMBER_DIGITS = 16,
};

/* One name for whatever is being saved, so that a crash can leave no other. */
static const char DRAFT[] = ".draft";

struct spool_file {
    uint64_t number;
    int64_t bytes;
    bool rejected;
};

struct spool {
    pthread_mutex_t lock;
    char *path;
    int folder, news;
    int64_t bound_bytes, lost_bytes;

    struct spool_file *files; /* oldest first */
    size_t file_count;
    uint64_t last_number;
    int growing; /* the last file, or -1 once that is closed */

    struct buffer held; /* newer than all files */
    uint64_t lent_number, torn_number;
    size_t lent_held_bytes;
    bool told_of_disk, told_of_loss;
};

struct file_name {
    char text[NUMBER_DIGITS + sizeof(BATCH_REJECTED_SUFFIX)];
};

static struct file_name name_of(const struct spool_file *file)
{
    struct file_name name;

    snprintf(name.text, sizeof(name.text), "%016" PRIx64 "%s", file->number,
             file->rejected ? BATCH_REJECTED_SUFFIX : BATCH_SUFFIX);
    return name;
}

static int compare_numbers(const void *left, const void *right)
{
    const struct spool_file *a = left, *b = right;

    return (a->number > b->number) - (a->number < b->number);
}

static int list_files(struct spool *spool, struct error *error)
{
    DIR *folder = opendir(spool->path);
    int status = folder ? 0 : error_errno(error, "cannot list %s", spool->path);

    for (const struct dirent *entry; status == 0 && (entry = readdir(folder));) {
        char *end;
        struct spool_file file = {.number = strtoull(entry->d_name, &end, 16)}, *added;
        struct stat about;

        file.rejected = strcmp(end, BATCH_REJECTED_SUFFIX) == 0;
        if (file.number == 0 || file.number > INT64_MAX ||
            strcmp(name_of(&file).text, entry->d_name) != 0 ||
            fstatat(spool->folder, entry->d_name, &about, 0) < 0 || !S_ISREG(about.st_mode))
            continue;
        file.bytes = about.st_size;
        if ((added = ARRAY_APPEND(spool->files, spool->file_count)))
            *added = file;
        else
            status = error_no_memory(error);
    }
    if (folder)
        closedir(folder);
    if (status == 0 && spool->file_count) {
        qsort(spool->files, spool->file_count, sizeof(*spool->files), compare_numbers);
        spool->last_number = spool->files[spool->file_count - 1].number;
    }
    return status;
}

static int take_folder(struct spool *spool, struct error *error)
{
    if (mkdir(spool->path, 0700) < 0 && errno != EEXIST)
        return error_errno(error, "cannot make the spool %s", spool->path);
    spool->folder = open(spool->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spool->folder < 0 || (access(spool->path, W_OK) < 0 && errno == EACCES))
        return error_errno(error, "cannot use the spool %s", spool->path);
    if (flock(spool->folder, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, "another agent uses the spool %s", spool->path);
    unlinkat(spool->folder, DRAFT, 0);
    spool->news = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return spool->news < 0 ? error_errno(error, "cannot make an eventfd")
                           : list_files(spool, error);
}

struct spool *spool_open(const char *path, int64_t bound_bytes, struct error *error)
{
    struct spool *spool = malloc(sizeof(*spool));

    if (spool)
        *spool = (struct spool){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .path = strdup(path),
                                .folder = -1,
                                .news = -1,
                                .growing = -1,
                                .bound_bytes = bound_bytes};
    if ((spool && spool->path ? take_folder(spool, error) : error_no_memory(error)) == 0)
        return spool;
    spool_close(spool);
    return NULL;
}

static void close_growing(struct spool *spool)
{
    if (spool->growing >= 0)
        close(spool->growing);
    spool->growing = -1;
}

static void lose(struct spool *spool, int64_t bytes, const char *why)
{
    spool->lost_bytes += bytes;
    if (!spool->told_of_loss)
        log_line("measurements are being lost: %s", why);
    spool->told_of_loss = true;
}

static void remove_file(struct spool *spool, struct spool_file *file)
{
    size_t later = (size_t)(spool->files + --spool->file_count - file);

    if (later == 0)
        close_growing(spool);
    unlinkat(spool->folder, name_of(file).text, 0);
    memmove(file, file + 1, later * sizeof(*file));
}

static int64_t disk_bytes(int64_t bytes)
{
    return (bytes + DISK_BLOCK_BYTES - 1) / DISK_BLOCK_BYTES * DISK_BLOCK_BYTES;
}

static void make_room(struct spool *spool, int64_t bytes)
{
    for (;;) {
        struct spool_file *victim = NULL;
        int64_t used_bytes = disk_bytes(bytes);

        for (size_t i = 0; i < spool->file_count; i++) {
            struct spool_file *file = &spool->files[i];

            used_bytes += disk_bytes(file->bytes);
            if (file->number != spool->lent_number &&
                (!victim || file->rejected > victim->rejected))
                victim = file;
        }
        if (used_bytes <= spool->bound_bytes || !victim)
            return;
        if (!victim->rejected)
            lose(spool, victim->bytes, "the spool is at its bound, and drops the oldest");
        remove_file(spool, victim);
    }
}

static int start_file(struct spool *spool)
{
    /* The date keeps names apart from those of files that were moved away, to be imported. */
    uint64_t now_us = (uint64_t)(clock_unix_ns() / 1000);
    struct spool_file *file = ARRAY_APPEND(spool->files, spool->file_count);

    if (!file)
        return -1;
    file->number = spool->last_number =
        now_us > spool->last_number ? now_us : spool->last_number + 1;
    spool->growing =
        openat(spool->folder, name_of(file).text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (spool->growing < 0)
        spool->file_count--;
    return spool->growing;
}

static int write_whole(int descriptor, struct bytes bytes, off_t offset)
{
    return file_write_at(descriptor, bytes.data, bytes.length, offset) < bytes.length ? -1 : 0;
}

static int write_batches(struct spool *spool, struct bytes batches)
{
    make_room(spool, (int64_t)batches.length);
    if (spool->growing < 0 && start_file(spool) < 0)
        return -1;

    struct spool_file *file = &spool->files[spool->file_count - 1];
    if (write_whole(spool->growing, batches, file->bytes) < 0) {
        int cause = errno;
        /* If the cut fails too, the file ends with a torn frame, as after a kill. */
        bool is_empty = ftruncate(spool->growing, file->bytes) == 0 && file->bytes == 0;
        close_growing(spool);
        if (is_empty)
            remove_file(spool, file);
        errno = cause;
        return -1;
    }
    file->bytes += (int64_t)batches.length;
    if (file->bytes >= FULL_FILE_BYTES || file->bytes >= spool->bound_bytes / LEAST_FILES)
        close_growing(spool);
    return 0;
}

/* True once nothing is held. What is lent stays, until it is known whether that has arrived. */
static bool write_held(struct spool *spool)
{
    if (spool->held.length && !spool->lent_held_bytes &&
        write_batches(spool, bytes_of(&spool->held)) == 0)
        buffer_release(&spool->held);
    return spool->held.length == 0;
}

static void hold(struct spool *spool, struct bytes batches)
{
    if (!spool->told_of_disk)
        log_line("cannot write to %s: %s; new batches wait in memory", spool->path,
                 strerror(errno));
    spool->told_of_disk = true;
    if (spool->held.length + batches.length <= MAX_HELD_BYTES &&
        buffer_reserve(&spool->held, batches.length))
        buffer_append(&spool->held, batches.data, batches.length);
    else
        lose(spool, (int64_t)batches.length, "neither the disk nor a server takes them");
    spool->held.failed = false;
}

void spool_append(struct spool *spool, struct bytes batches)
{
    pthread_mutex_lock(&spool->lock);
    if (batches.failed) {
        lose(spool, (int64_t)batches.length, "out of memory");
    } else if (!write_held(spool) || write_batches(spool, batches) < 0) {
        hold(spool, batches);
    } else if (spool->told_of_disk) {
        log_line("%s can be written again", spool->path);
        spool->told_of_disk = false;
    }
    pthread_mutex_unlock(&spool->lock);
    eventfd_write(spool->news, 1);
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    if (!write_held(spool))
        log_line("%s of measurements are lost: %s cannot be written",
                 units_bytes((double)spool->held.length).text, spool->path);
    close_growing(spool);
    if (spool->folder >= 0)
        close(spool->folder);
    if (spool->news >= 0)
        close(spool->news);
    buffer_release(&spool->held);
    free(spool->files);
    free(spool->path);
    free(spool);
}

int spool_descriptor(const struct spool *spool)
{
    return spool->news;
}

int spool_load(const struct spool *spool, const char *name, struct buffer *contents)
{
    int descriptor = openat(spool->folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    ssize_t bytes = descriptor < 0 ? -1 : 1;

    buffer_release(contents);
    while (bytes > 0 && contents->length < BATCH_MAX_BYTES) {
        char *room = buffer_reserve(contents, DISK_BLOCK_BYTES);
        bytes = room ? TEMP_FAILURE_RETRY(read(descriptor, room, DISK_BLOCK_BYTES)) : -1;
        if (bytes >= 0) {
            room[bytes] = '\0';
            contents->length += (size_t)bytes;
        }
    }
    int cause = errno;
    if (descriptor >= 0)
        close(descriptor);
    errno = cause;
    return bytes < 0 ? -1 : 0;
}

int spool_save(const struct spool *spool, const char *name, struct bytes contents)
{
    int descriptor =
        openat(spool->folder, DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (descriptor < 0)
        return -1;
    int status = contents.failed ? -1 : write_whole(descriptor, contents, 0);
    if (close(descriptor) == 0 && status == 0 &&
        renameat(spool->folder, DRAFT, spool->folder, name) == 0)
        return 0;
    int cause = errno;
    unlinkat(spool->folder, DRAFT, 0);
    errno = cause;
    return -1;
}

/* A kill or a power cut can leave part of a frame, for which a server would refuse all. */
static void cut_torn_tail(struct spool *spool, struct buffer *batches)
{
    struct bytes rest = bytes_of(batches);
    struct frame frame;

    while (frame_take(&rest, &frame) == FRAME_READ)
        continue;
    batches->length -= rest.length;
    if (rest.length && spool->lent_number != spool->torn_number) {
        log_line("the last %zu bytes of a file in %s are cut short or damaged, and are left out",
                 rest.length, spool->path);
        spool->lost_bytes += (int64_t)rest.length;
        spool->torn_number = spool->lent_number;
    }
}

/* False if the file has nothing to send. Its name is then gone from the list. */
static bool lend_file(struct spool *spool, struct spool_file *file, struct buffer *batches)
{
    if (file == &spool->files[spool->file_count - 1])
        close_growing(spool);
    spool->lent_number = file->number;
    if (spool_load(spool, name_of(file).text, batches) < 0) {
        /* A lack of memory or descriptors passes. The file waits for the next round. */
        if (errno == ENOMEM || errno == EMFILE || errno == ENFILE) {
            spool->lent_number = 0;
            return true;
        }
        if (errno != ENOENT)
            lose(spool, file->bytes, "a file of the spool cannot be read");
        buffer_release(batches);
    }
    cut_torn_tail(spool, batches);
    if (batches->length)
        return true;
    spool->lent_number = 0;
    remove_file(spool, file);
    return false;
}

bool spool_lend(struct spool *spool, struct buffer *batches)
{
    bool has_file = false;

    pthread_mutex_lock(&spool->lock);
    for (size_t i = 0; !has_file && i < spool->file_count;) {
        if (spool->files[i].rejected)
            i++;
        else
            has_file = lend_file(spool, &spool->files[i], batches);
    }
    if (!has_file && spool->held.length) {
        buffer_release(batches);
        buffer_append(batches, spool->held.data, spool->held.length);
        spool->lent_held_bytes = batches->length;
    }
    bool lent = spool->lent_number || spool->lent_held_bytes;
    pthread_mutex_unlock(&spool->lock);
    return lent;
}

static void set_aside(struct spool *spool, struct spool_file *file)
{
    struct file_name old = name_of(file);

    spool->lost_bytes += file->bytes;
    file->rejected = true;
    renameat(spool->folder, old.text, spool->folder, name_of(file).text);
}

void spool_end_loan(struct spool *spool, enum spool_outcome outcome)
{
    pthread_mutex_lock(&spool->lock);
    struct spool_file key = {.number = spool->lent_number};
    struct spool_file *file =
        key.number ? bsearch(&key, spool->files, spool->file_count, sizeof(key), compare_numbers)
                   : NULL;
    struct buffer *held = &spool->held;

    if (file && outcome == SPOOL_STORED)
        remove_file(spool, file);
    if (file && outcome == SPOOL_REJECTED)
        set_aside(spool, file);
    if (spool->lent_held_bytes && outcome != SPOOL_KEEP) {
        held->length -= spool->lent_held_bytes;
        memmove(held->data, held->data + spool->lent_held_bytes, held->length);
        spool->lost_bytes += outcome == SPOOL_REJECTED ? (int64_t)spool->lent_held_bytes : 0;
    }
    if (outcome == SPOOL_STORED)
        spool->told_of_loss = false;
    spool->lent_number = spool->lent_held_bytes = 0;
    pthread_mutex_unlock(&spool->lock);
}

int64_t spool_lost_bytes(struct spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    int64_t lost_bytes = spool->lost_bytes;
    pthread_mutex_unlock(&spool->lock);
    return lost_bytes;
}
