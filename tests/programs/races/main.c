/* Reads the probe's file while the threads work, and holds its last figures against their work. */
#include <dirent.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "races.h"
#include "record/probe_mpi_reader.h"

enum {
    ROUNDS = 40,
    ALL_STEPS = ROUNDS * WORKERS * STEPS,
    ALL_BYTES = ALL_STEPS * BLOCK_BYTES,
};

struct figures {
    int64_t own_bytes, shared_bytes, side_bytes, stream_bytes, parallel_bytes;
    int64_t received_bytes, sent_bytes, states;
};

static struct probe_reader *reader;
static struct figures seen;
static int64_t traced_shared_writes, traced_receives;
static atomic_bool is_over;

static int file_cb(void *context, const struct io_file *file, struct error *error)
{
    const char *name = basename(file->path);

    (void)context;
    (void)error;
    if (file->module == IO_MPIIO)
        seen.parallel_bytes += file->counters[MPIIO_BYTES_WRITTEN];
    else if (file->module == IO_STDIO && strcmp(name, "stream") == 0)
        seen.stream_bytes += file->counters[STDIO_BYTES_WRITTEN];
    else if (file->module == IO_POSIX)
        *(text_starts_with(name, "own-")    ? &seen.own_bytes
          : text_starts_with(name, "side-") ? &seen.side_bytes
                                            : &seen.shared_bytes) +=
            file->counters[POSIX_BYTES_WRITTEN];
    return 0;
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *error)
{
    (void)context;
    (void)error;
    traced_shared_writes +=
        operation->call == IO_WRITE && text_ends_with(operation->path, "/shared");
    return 0;
}

static int calls_cb(void *context, const struct mpi_calls *calls, struct error *error)
{
    const char *name = probe_mpi_definitions(context)->regions[calls->region].region.name ?: "";

    (void)error;
    seen.received_bytes += strcmp(name, "MPI_Irecv") == 0 ? calls->bytes : 0;
    seen.states += strcmp(name, "state") == 0 ? calls->count : 0;
    return 0;
}

static int pair_cb(void *context, const struct mpi_pair *pair, struct error *error)
{
    (void)context;
    (void)error;
    seen.sent_bytes += pair->bytes;
    return 0;
}

static int sizes_cb(void *context, const struct mpi_sizes *sizes, struct error *error)
{
    (void)context;
    return sizes->process == 0 ? 0 : error_set(error, "not this rank's");
}

static int block_cb(void *context, int32_t thread, const struct trace_block *block,
                    struct error *error)
{
    (void)context;
    (void)thread;
    (void)error;
    for (size_t i = 0; i < block->count; i++)
        traced_receives += block->events[i].kind == TRACE_RECEIVE;
    return 0;
}

static void read_all(void)
{
    struct probe_timeline timeline = {anchor_now(), 1000, 1e9};
    struct probe_mpi_reader *mpi = probe_reader_mpi(reader);
    struct io_visitor io = {.file = file_cb, .operation = operation_cb};
    struct mpi_visitor calls = {calls_cb, pair_cb, sizes_cb, .context = mpi};
    struct error error;

    seen = (struct figures){0};
    probe_reader_totals(reader, &timeline);
    require(probe_reader_files(reader, &timeline, &io, &error) == 0);
    require(probe_reader_drain(reader, &timeline, &io, &error) == 0);
    require(mpi && probe_mpi_identity(mpi, &timeline).size == 2);
    probe_mpi_each_thread(mpi, &timeline, NULL, NULL);
    require(probe_mpi_visit(mpi, &timeline, &calls, &error) == 0);
    require(probe_mpi_drain(mpi, &timeline, false, block_cb, NULL, &error) == 0);

    struct probe_losses losses = probe_reader_losses(reader);
    require(!losses.unmeasured && !losses.uncounted_calls && !losses.dropped_operations &&
            !probe_mpi_uncounted_calls(mpi));
}

static void *keep_reading(void *context)
{
    for (; !atomic_load_explicit(&is_over, memory_order_relaxed); usleep(5000))
        read_all();
    return context;
}

static void open_reader(const char *folder)
{
    DIR *entries = opendir(folder);
    struct error error;

    require(entries);
    for (struct dirent *entry; !reader && (entry = readdir(entries));)
        reader = probe_reader_open(dirfd(entries), entry->d_name, &error);
    require(reader);
}

static void race(const char *folder, bool is_traced)
{
    pthread_t recorder;

    work_begin();
    open_reader(folder);
    require(pthread_create(&recorder, NULL, keep_reading, NULL) == 0);
    for (int round = 0; round < ROUNDS; round++)
        work_one_round();
    work_end();
    is_over = true;
    require(pthread_join(recorder, NULL) == 0);

    read_all();
    require(seen.own_bytes == ALL_BYTES && seen.shared_bytes == ALL_BYTES);
    require(seen.side_bytes == ALL_BYTES);
    require(seen.stream_bytes == ALL_BYTES && seen.parallel_bytes == ALL_BYTES);
    require(seen.received_bytes == ALL_BYTES && traced_receives == ALL_STEPS);
    require(seen.sent_bytes == BLOCK_BYTES && seen.states == ALL_STEPS);
    require(traced_shared_writes == (is_traced ? ALL_STEPS : 0));
}

int main(void)
{
    const char *folder = getenv(PROBE_FOLDER_VARIABLE);

    require(folder);
    race(folder, strcmp(getenv(PROBE_TRACE_VARIABLE) ?: "", "1") == 0);
    return EXIT_SUCCESS;
}
