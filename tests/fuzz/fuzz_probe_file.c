/* A job can write anything over the file that its probe maps. The recorder must outlive that, and
 * the part that it writes must still open. An input is that file, without the zeros at its end. */
#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "fuzz/fuzz.h"
#include "record/meter.h"
#include "record/summary.h"
#include "store/store.h"

enum {
    SEGMENT_BYTES = 64 << 10,
    LATER_US = 2000000, /* enough for a living process's records to be taken */
};

static int check_file_cb(void *context, const struct io_file *file, struct error *error)
{
    (void)context;
    (void)error;
    require(file->path[0] == '/' || file->path[0] == '<');
    for (size_t i = 0; i < io_module_names[file->module].timer_count; i++)
        require(isfinite(file->timers[i]));
    return 0;
}

static int check_operation_cb(void *context, const struct io_operation *operation,
                              struct error *error)
{
    (void)context;
    (void)error;
    require(operation->start_s >= 0 && operation->end_s >= operation->start_s);
    return 0;
}

static int check_calls_cb(void *context, const struct mpi_calls *calls, struct error *error)
{
    (void)context;
    (void)error;
    require(calls->count > 0 && calls->nested_ns <= calls->time_ns);
    return 0;
}

static void require_success(int status, const struct error *error)
{
    if (status < 0)
        error_print(error);
    require(status >= 0);
}

static void check_part(const char *path)
{
    static struct trace_block block;
    struct io_visitor files = {.file = check_file_cb, .operation = check_operation_cb};
    struct job *job = NULL;
    struct error error;

    require_success(store_open(path, &job, &error), &error);
    require(job && job->complete);
    require_success(io_visit(job, &files, &error), &error);
    require_success(mpi_visit(&job->mpi, &(struct mpi_visitor){.calls = check_calls_cb}, &error),
                    &error);
    for (size_t i = 0; i < job->mpi.thread_count; i++)
        for (size_t at = 0; at < job->mpi.threads[i].block_count; at++)
            require_success(trace_read_block(&job->mpi, &job->mpi.threads[i], at, &block, &error),
                            &error);
    job_destroy(job);
}

/* The process lives through a poll with half of its file and one with all, and then ends. */
static void follow_process(struct meter *meter, int folder_fd, const uint8_t *data, size_t size)
{
    int fd = openat(folder_fd, "2147483647-1" PROBE_FILE_SUFFIX, O_RDWR | O_CREAT, 0600);

    require(fd >= 0 && flock(fd, LOCK_SH) == 0);
    for (size_t halves = 1; halves <= 2; halves++) {
        size_t bytes = size * halves / 2;
        require(pwrite(fd, data, bytes, 0) == (ssize_t)bytes);
        if (halves == 2 && size < SEGMENT_BYTES && size % 2 == 0)
            require(ftruncate(fd, SEGMENT_BYTES) == 0);
        harvest_poll(meter->traffic.harvest);
    }
    close(fd);
}

static int64_t scribble(const int64_t *words, size_t count, size_t at, unsigned *seed)
{
    uint64_t word = (uint64_t)words[at], small = (uint64_t)(rand_r(seed) % 40 - 4);
    const uint64_t choices[] = {
        small,
        word + 8 * small,
        word ^ UINT64_C(1) << rand_r(seed) % 64,
        (UINT64_C(1) << rand_r(seed) % 64) - (uint64_t)(rand_r(seed) % 2),
        (word & UINT32_MAX) | small << 32,
        word >> 32 << 32 | (uint32_t)small,
        (uint64_t)words[(size_t)rand_r(seed) % count],
        (size_t)rand_r(seed) % count / 8 * 64,
    };

    return (int64_t)choices[(size_t)rand_r(seed) % ARRAY_LENGTH(choices)];
}

/* libFuzzer's own changes would move all that follows them, and so break every link. These change
 * words in place, mostly near those that are in use. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most_bytes, unsigned seed);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most_bytes, unsigned seed)
{
    int64_t *words = (int64_t *)data;
    size_t count = size / sizeof(*words);

    (void)most_bytes;
    for (int changes = count ? 1 + rand_r(&seed) % 4 : 0; changes > 0; changes--) {
        size_t at = (size_t)rand_r(&seed) % count;
        for (int tries = 0; tries < 100 && !words[at]; tries++)
            at = (size_t)rand_r(&seed) % count;
        at = (at + (rand_r(&seed) % 2 ? 0 : (size_t)rand_r(&seed) % 10)) % count;
        words[at] = scribble(words, count, at, &seed);
    }
    return rand_r(&seed) % 50 ? size : (size_t)rand_r(&seed) % (size + 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct allocation allocation = {.node = "node", .time_limit_s = NAN};
    int folder_fd = open(fuzz_folder(), O_RDONLY | O_DIRECTORY);
    struct harvest_options probes = {folder_fd, .trace = true, .trace_limit_bytes = 1 << 20};
    struct job *job = job_create();
    struct meter meter;
    struct error error;

    require(job && folder_fd >= 0);
    require_success(meter_open(&meter, fuzz_folder(), &allocation, 0, &error), &error);
    meter.header.origin = anchor_now();
    meter.header.origin.monotonic_ns -= LATER_US * INT64_C(1000);
    meter.header.origin.cycles -= LATER_US * INT64_C(1000);
    part_writer_begin(meter.writer, &meter.header);
    probes.origin = meter.header.origin;
    require((meter.traffic.harvest = harvest_create(meter.writer, &probes)));
    summary_start(job, (char *[]){"job", NULL}, 1, &allocation);

    follow_process(&meter, folder_fd, data, size);
    require_success(meter_end(&meter, job, 0, &error), &error);
    check_part(part_writer_path(meter.writer));

    meter_release(&meter);
    job_destroy(job);
    close(folder_fd);
    fuzz_empty_folder();
    return 0;
}
