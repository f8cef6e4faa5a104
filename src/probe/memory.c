#include "probe/memory.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "probe/folder.h"
#include "probe/process.h"
#include "probe/words.h"

enum {
    /* Enough for the dozen files of a shell or a small tool, of which a job may run millions. */
    FIRST_SEGMENT_BYTES = 16 << 10,
    SECOND_FILE_BYTES = 64 << 10,
    LARGEST_SEGMENT_BYTES = 4 << 20,
    /* From this size on, one call that maps every page is cheaper than their faults. */
    POPULATED_BYTES = 1 << 20,
    PRIVATE_SEGMENT_BYTES = 256 << 10,
    /* No two threads' blocks share a cache line. */
    BLOCK_ALIGNMENT = 64,
    /* Trying to grow takes several system calls, so after a failure this many requests are refused.
     */
    REFUSALS = 1000,
};

/* A trace's links have 32 bits, in units of 8 bytes. */
#define LARGEST_FILE_BYTES (INT64_C(32) << 30)

struct segment {
    struct segment *earlier;
    char *address;
    int64_t link, bytes;
};

static struct {
    struct probe_header *header;
    struct segment *newest;
    int64_t used_bytes, file_bytes;
    int64_t calls_lost_before_header;
    int refusals[PROBE_PURPOSES];
    bool has_file;
} mapped;

static struct probe_budget *budget;
static char *private_next, *private_end;

static int64_t round_up(int64_t bytes, int64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static void *map(void *place, size_t bytes, int flags, long fd, int64_t offset)
{
    long result = KERNEL(mmap, place, bytes, PROT_READ | PROT_WRITE, flags, fd, offset);

    return result < 0 ? NULL : (void *)result;
}

void *probe_map_private(size_t bytes)
{
    return map(NULL, bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void probe_unmap(void *address, size_t bytes)
{
    KERNEL(munmap, address, bytes);
}

void *probe_allocate_private(size_t bytes)
{
    bytes = (size_t)round_up((int64_t)bytes, BLOCK_ALIGNMENT);
    if (!private_next || bytes > (size_t)(private_end - private_next)) {
        char *fresh = probe_map_private(PRIVATE_SEGMENT_BYTES);
        if (!fresh)
            return NULL;
        private_next = fresh;
        private_end = fresh + PRIVATE_SEGMENT_BYTES;
    }
    private_next += bytes;
    return private_next - bytes;
}

static void find_budget(void)
{
    long fd = probe_folder_open(probe.settings.folder, PROBE_BUDGET_NAME, O_RDWR);

    if (fd < 0)
        return;
    if (KERNEL(lseek, fd, 0, SEEK_END) >= (long)sizeof(*budget))
        budget = map(NULL, sizeof(*budget), MAP_SHARED, fd, 0);
    KERNEL(close, fd);
}

static long open_own_file(void)
{
    char name[PROBE_FOLDER_NAME_BYTES];
    char *end = words_put(words_put_number(name, (uint64_t)probe.identity.pid), "-");

    words_put(words_put_number(end, (uint64_t)probe.identity.started_ns), PROBE_FILE_SUFFIX);
    long fd =
        probe_folder_open(probe.settings.folder, name, O_RDWR | (mapped.has_file ? 0 : O_CREAT));
    mapped.has_file |= fd >= 0;
    if (fd >= 0 && !mapped.header)
        KERNEL(flock, fd, LOCK_SH | LOCK_NB);
    return fd;
}

/* Touching a page that a full tmpfs cannot supply would raise SIGBUS, and growing past the limit on
 * file sizes SIGXFSZ. So every page is claimed first. */
static bool claim(long fd, int64_t bytes, enum probe_purpose purpose)
{
    struct rlimit limit = {0};
    int64_t total = mapped.file_bytes + bytes, shares = purpose == PROBE_FOR_TRACE ? 2 : 1;

    KERNEL(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (total > LARGEST_FILE_BYTES / shares || (rlim_t)total > limit.rlim_cur / (rlim_t)shares)
        return false;
    bool within_cap =
        !budget || ATOMIC_ADD(budget->used_bytes, bytes) <= budget->cap_bytes / shares - bytes;
    if (within_cap && KERNEL(fallocate, fd, 0, mapped.file_bytes, bytes) == 0)
        return true;
    if (budget)
        ATOMIC_ADD(budget->used_bytes, -bytes);
    return false;
}

/* The file doubles, or grows by less when only that fits. Gives the bytes added, or 0. */
static int64_t extend(long fd, int64_t needed_bytes, enum probe_purpose purpose)
{
    int64_t page_bytes = (int64_t)getauxval(AT_PAGESZ), least = round_up(needed_bytes, page_bytes);
    int64_t bytes = mapped.file_bytes == 0                  ? FIRST_SEGMENT_BYTES
                    : mapped.file_bytes < SECOND_FILE_BYTES ? SECOND_FILE_BYTES - mapped.file_bytes
                                                            : mapped.file_bytes;

    for (bytes = bytes < LARGEST_SEGMENT_BYTES ? bytes : LARGEST_SEGMENT_BYTES;; bytes /= 4) {
        bytes = bytes > least ? round_up(bytes, page_bytes) : least;
        if (claim(fd, bytes, purpose))
            return bytes;
        if (bytes == least)
            return 0;
    }
}

/* No descriptor stays open, since the job may close it or expect its number. */
static bool add_segment(int64_t needed_bytes, enum probe_purpose purpose)
{
    struct segment added = {mapped.newest, NULL, mapped.file_bytes, 0};
    long fd = open_own_file();

    if (fd < 0)
        return false;
    added.bytes = extend(fd, needed_bytes, purpose);
    int flags = MAP_SHARED | (added.bytes >= POPULATED_BYTES ? MAP_POPULATE : 0);
    if (added.bytes > 0)
        added.address = map(NULL, (size_t)added.bytes, flags, fd, added.link);
    struct segment *segment = added.address ? probe_allocate_private(sizeof(*segment)) : NULL;
    if (!segment && added.bytes > 0) {
        if (added.address)
            probe_unmap(added.address, (size_t)added.bytes);
        if (budget)
            ATOMIC_ADD(budget->used_bytes, -added.bytes);
    }
    KERNEL(close, fd);
    if (!segment)
        return false;
    *segment = added;
    mapped.newest = segment;
    mapped.used_bytes = added.link;
    mapped.file_bytes += added.bytes;
    return true;
}

static struct probe_block take(int64_t bytes)
{
    int64_t link = mapped.used_bytes;

    mapped.used_bytes += round_up(bytes, BLOCK_ALIGNMENT);
    return (struct probe_block){mapped.newest->address + (link - mapped.newest->link), link};
}

static bool make_file(int64_t needed_bytes)
{
    if (!budget)
        find_budget();
    if (!add_segment(needed_bytes + round_up(sizeof(*mapped.header), BLOCK_ALIGNMENT),
                     PROBE_FOR_COUNTERS))
        return false;
    probe.use_cycles = budget && budget->clock == PROBE_CYCLES;
    probe.rough_ticks_per_ms = probe.use_cycles ? machine_rough_cycles_per_ms() : 1000000;

    struct probe_header *header = take(sizeof(*header)).address;
    header->pid = probe.identity.pid;
    header->rank = probe.identity.rank;
    header->started_ns = probe.identity.started_ns;
    words_put(header->program, probe.identity.program);
    header->version = PROBE_VERSION;
    header->clock = probe.use_cycles ? PROBE_CYCLES : PROBE_MONOTONIC_NS;
    header->uncounted_calls = LOAD(mapped.calls_lost_before_header);
    RELEASE(header->magic, PROBE_MAGIC);
    RELEASE(mapped.header, header);
    return true;
}

struct probe_block probe_allocate_shared(size_t bytes, enum probe_purpose purpose)
{
    int64_t needed = (int64_t)bytes;

    if (needed <= mapped.file_bytes - mapped.used_bytes)
        return take(needed);
    if (mapped.refusals[purpose] > 0)
        mapped.refusals[purpose]--;
    else if (mapped.header ? add_segment(needed, purpose) : make_file(needed))
        return take(needed);
    else
        mapped.refusals[purpose] = REFUSALS;
    return (struct probe_block){0};
}

struct probe_header *probe_header(void)
{
    return ACQUIRE(mapped.header);
}

struct probe_budget *probe_budget(void)
{
    return budget;
}

void probe_count_lost_call(void)
{
    struct probe_header *header = ACQUIRE(mapped.header);

    if (header)
        ATOMIC_ADD(header->uncounted_calls, 1);
    else
        ATOMIC_ADD(mapped.calls_lost_before_header, 1);
}

void probe_memory_restart(void)
{
    /* Replaced, not unmapped: a signal handler may have forked in the middle of a wrapper. */
    for (const struct segment *segment = mapped.newest; segment; segment = segment->earlier)
        map(segment->address, (size_t)segment->bytes,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0);
    mapped = (__typeof__(mapped)){0};
    /* Another thread of the parent may have been between setting the two ends. */
    private_next = NULL;
}
