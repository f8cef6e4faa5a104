/* POSIX calls that move data or act on an open file. */
#include <aio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "probe/io/transfer.h"
#include "probe/next.h"

/* clang-format off */
#define TRANSFER(name, parameters, arguments, direction, memory, offset) \
    WRAPPER(ssize_t, name, parameters) \
    { \
        struct call call; \
        if (!call_attach(&call, fd, PROBE_POSIX)) \
            return NEXT(name) arguments; \
        call_start_clock(&call); \
        ssize_t result = NEXT(name) arguments; \
        transfer_end(&call, direction, memory, offset, result); \
        return result; \
    }

/* The same, at the cost of more code. The spare descriptor stands apart so that nothing outside
 * sees the call's address. */
#define QUICK_TRANSFER(name, parameters, arguments, direction, offset) \
    WRAPPER(ssize_t, name, parameters) \
    { \
        struct descriptor spare; \
        struct call call; \
        if (!call_attach_with(&call, fd, PROBE_POSIX, &spare)) \
            return NEXT(name) arguments; \
        call_start_clock(&call); \
        ssize_t result = NEXT(name) arguments; \
        call_stop_clock(&call); \
        if (LIKELY(result >= 0)) \
            count_posix(&call, direction, (uintptr_t)data, offset, result); \
        return result; \
    }

#define PLAIN(name, direction) \
    QUICK_TRANSFER(name, (int fd, void *data, size_t size), (fd, data, size), direction, \
                   CALL_AT_OFFSET)
#define POSITIONED(name, direction) \
    QUICK_TRANSFER(name, (int fd, void *data, size_t size, off_t at), (fd, data, size, at), \
                   direction, at)
#define POSITIONED_CHECKED(name) \
    TRANSFER(name, (int fd, void *data, size_t size, off_t at, size_t room), \
             (fd, data, size, at, room), PROBE_READ, (uintptr_t)data, at)
#define VECTORED(name, direction) \
    TRANSFER(name, (int fd, const struct iovec *parts, int count), (fd, parts, count), direction, \
             all_addresses(parts, count, result), CALL_AT_OFFSET)
#define VECTORED_AT(name, direction) \
    TRANSFER(name, (int fd, const struct iovec *parts, int count, off_t at), \
             (fd, parts, count, at), direction, all_addresses(parts, count, result), at)
/* To these too, an offset of -1 means the descriptor's own. */
#define VECTORED_FLAGGED(name, direction) \
    TRANSFER(name, (int fd, const struct iovec *parts, int count, off_t at, int flags), \
             (fd, parts, count, at, flags), direction, all_addresses(parts, count, result), at)

#define ON_DESCRIPTOR(name, event, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        struct call call; \
        call_begin(&call, fd, PROBE_POSIX); \
        int result = NEXT(name) arguments; \
        call_end(&call, event, result == 0 ? 0 : -1); \
        return result; \
    }

#define COPY(name, parameters, arguments, from_offset, to_offset) \
    WRAPPER(ssize_t, name, parameters) \
    { \
        struct call reading, writing; \
        begin_copy(&reading, from, &writing, to); \
        ssize_t result = NEXT(name) arguments; \
        end_copy(&reading, from_offset, &writing, to_offset, result); \
        return result; \
    }

#define SEEK(name) \
    WRAPPER(off_t, name, (int fd, off_t offset, int whence)) \
    { \
        struct call call; \
        call_begin(&call, fd, PROBE_POSIX); \
        off_t result = NEXT(name)(fd, offset, whence); \
        if (call.thread && result >= 0) \
            STORE(call.descriptor->offsets[PROBE_POSIX], result); \
        call_end(&call, PROBE_SEEK, result); \
        return result; \
    }

/* Allocators call this while they start, so anonymous memory must not involve the probe. */
#define MAP(name) \
    WRAPPER(void *, name, (void *place, size_t size, int access, int flags, int fd, off_t at)) \
    { \
        struct call call; \
        if (flags & MAP_ANONYMOUS) \
            return NEXT(name)(place, size, access, flags, fd, at); \
        call_begin(&call, fd, PROBE_POSIX); \
        void *result = NEXT(name)(place, size, access, flags, fd, at); \
        call_end(&call, PROBE_MMAP, result == MAP_FAILED ? -1 : 0); \
        return result; \
    }

#define AIO_RETURN(name) \
    WRAPPER(ssize_t, name, (struct aiocb *request)) \
    { \
        ssize_t result = NEXT(name)(request); \
        count_finished_request(request, result); \
        return result; \
    }
/* clang-format on */

/* Aligned only if each part is. */
static uintptr_t all_addresses(const struct iovec *parts, int count, ssize_t result)
{
    uintptr_t bits = 0;

    for (int i = 0; result > 0 && i < count; i++)
        bits |= (uintptr_t)parts[i].iov_base;
    return bits;
}

/* A copy is a read and a write, with half of the time each. With a pipe or a socket at one end it
 * mostly waits for that, so only its bytes count. */
static void begin_copy(struct call *reading, int from, struct call *writing, int to)
{
    bool reads_file = call_attach(reading, from, PROBE_POSIX);

    if (call_attach(writing, to, PROBE_POSIX) && reads_file)
        call_start_clock(writing);
}

static void end_copy(struct call *reading, const off_t *from_end, struct call *writing,
                     const off_t *to_end, ssize_t result)
{
    if (reading->thread && writing->thread) {
        call_stop_clock(writing);
        reading->start = writing->start;
        reading->end = writing->start += (writing->end - writing->start) / 2;
    } else if (reading->thread || writing->thread) {
        reading->start = reading->end = writing->start = writing->end = probe_ticks();
    }
    if (result < 0)
        return;
    transfer_count(reading, PROBE_READ, 0, from_end ? *from_end - result : CALL_AT_OFFSET, result);
    if (result > 0)
        transfer_count(writing, PROBE_WRITE, 0, to_end ? *to_end - result : CALL_AT_OFFSET, result);
}

/* The thread did not wait for it, so it has no time. glibc notes the operation in the request, with
 * a high bit for the 64-bit forms. */
static void count_finished_request(const struct aiocb *request, ssize_t result)
{
    int operation = request->aio_lio_opcode & 127;
    struct call call;

    if ((operation != LIO_READ && operation != LIO_WRITE) ||
        !call_attach(&call, request->aio_fildes, PROBE_POSIX))
        return;
    call.start = call.end = probe_ticks();
    transfer_count(&call, operation == LIO_READ ? PROBE_READ : PROBE_WRITE,
                   (uintptr_t)request->aio_buf, request->aio_offset, result);
}

/* clang-format off */
PLAIN(read, PROBE_READ)
PLAIN(write, PROBE_WRITE)
TRANSFER(__read_chk, (int fd, void *data, size_t size, size_t room), (fd, data, size, room),
         PROBE_READ, (uintptr_t)data, CALL_AT_OFFSET)
POSITIONED(pread, PROBE_READ)
POSITIONED(pread64, PROBE_READ)
POSITIONED(pwrite, PROBE_WRITE)
POSITIONED(pwrite64, PROBE_WRITE)
POSITIONED_CHECKED(__pread_chk)
POSITIONED_CHECKED(__pread64_chk)
VECTORED(readv, PROBE_READ)
VECTORED(writev, PROBE_WRITE)
VECTORED_AT(preadv, PROBE_READ)
VECTORED_AT(preadv64, PROBE_READ)
VECTORED_AT(pwritev, PROBE_WRITE)
VECTORED_AT(pwritev64, PROBE_WRITE)
VECTORED_FLAGGED(preadv2, PROBE_READ)
VECTORED_FLAGGED(preadv64v2, PROBE_READ)
VECTORED_FLAGGED(pwritev2, PROBE_WRITE)
VECTORED_FLAGGED(pwritev64v2, PROBE_WRITE)

COPY(copy_file_range, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags),
     (from, from_at, to, to_at, size, flags), from_at, to_at)
COPY(splice, (int from, off_t *from_at, int to, off_t *to_at, size_t size, unsigned flags),
     (from, from_at, to, to_at, size, flags), from_at, to_at)
COPY(sendfile, (int to, int from, off_t *at, size_t size), (to, from, at, size), at, NULL)
COPY(sendfile64, (int to, int from, off_t *at, size_t size), (to, from, at, size), at, NULL)

SEEK(lseek)
SEEK(lseek64)
MAP(mmap)
MAP(mmap64)
AIO_RETURN(aio_return)
AIO_RETURN(aio_return64)

ON_DESCRIPTOR(fsync, PROBE_FSYNC, (int fd), (fd))
ON_DESCRIPTOR(syncfs, PROBE_FSYNC, (int fd), (fd))
ON_DESCRIPTOR(fdatasync, PROBE_FDSYNC, (int fd), (fd))
ON_DESCRIPTOR(sync_file_range, PROBE_FDSYNC, (int fd, off_t at, off_t size, unsigned flags),
              (fd, at, size, flags))

/* Programs built with glibc before 2.33 call the forms that take a version. */
ON_DESCRIPTOR(fstat, PROBE_STAT, (int fd, void *status), (fd, status))
ON_DESCRIPTOR(fstat64, PROBE_STAT, (int fd, void *status), (fd, status))
ON_DESCRIPTOR(__fxstat, PROBE_STAT, (int version, int fd, void *status), (version, fd, status))
ON_DESCRIPTOR(__fxstat64, PROBE_STAT, (int version, int fd, void *status), (version, fd, status))

ON_DESCRIPTOR(ftruncate, PROBE_OTHER, (int fd, off_t size), (fd, size))
ON_DESCRIPTOR(ftruncate64, PROBE_OTHER, (int fd, off_t size), (fd, size))
ON_DESCRIPTOR(fallocate, PROBE_OTHER, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size))
ON_DESCRIPTOR(fallocate64, PROBE_OTHER, (int fd, int mode, off_t at, off_t size),
              (fd, mode, at, size))
ON_DESCRIPTOR(posix_fallocate, PROBE_OTHER, (int fd, off_t at, off_t size), (fd, at, size))
ON_DESCRIPTOR(posix_fallocate64, PROBE_OTHER, (int fd, off_t at, off_t size), (fd, at, size))
ON_DESCRIPTOR(fchmod, PROBE_OTHER, (int fd, mode_t mode), (fd, mode))
ON_DESCRIPTOR(fchown, PROBE_OTHER, (int fd, uid_t user, gid_t group), (fd, user, group))
ON_DESCRIPTOR(futimens, PROBE_OTHER, (int fd, const void *times), (fd, times))
ON_DESCRIPTOR(futimes, PROBE_OTHER, (int fd, const void *times), (fd, times))
/* clang-format on */
