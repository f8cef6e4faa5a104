#include "model/io_summary.h"

void io_tally_add(struct io_tally *sum, const struct io_tally *part)
{
    sum->files += part->files;
    sum->opens += part->opens;
    sum->reads += part->reads;
    sum->writes += part->writes;
    sum->meta_calls += part->meta_calls;
    sum->syncs += part->syncs;
    sum->read_bytes += part->read_bytes;
    sum->written_bytes += part->written_bytes;
    sum->read_s += part->read_s;
    sum->write_s += part->write_s;
    sum->meta_s += part->meta_s;
    sum->sync_s += part->sync_s;
}

double io_count(const struct io_file *file, int counter)
{
    return file->counters[counter] > 0 ? (double)file->counters[counter] : 0;
}

double io_seconds(const struct io_file *file, int timer)
{
    /* No job lasts 1e12 s on all its ranks together; NaN fails the test too. */
    return file->timers[timer] > 0 && file->timers[timer] < 1e12 ? file->timers[timer] : 0;
}

static double sum_of(const struct io_file *file, int first, int count, int stride)
{
    double sum = 0;

    for (int i = 0; i < count; i++)
        sum += io_count(file, first + i * stride);
    return sum;
}

static struct io_tally posix_tally(const struct io_file *file)
{
    /* Darshan counts a fileno() and a dup() as opens, but they never reach the file system. */
    double opens =
        io_count(file, POSIX_OPENS) - io_count(file, POSIX_FILENOS) - io_count(file, POSIX_DUPS);

    opens = opens > 0 ? opens : 0;
    return (struct io_tally){
        .opens = opens,
        .reads = io_count(file, POSIX_READS),
        .writes = io_count(file, POSIX_WRITES),
        .meta_calls = opens + io_count(file, POSIX_STATS) + io_count(file, POSIX_RENAME_SOURCES),
        .syncs = io_count(file, POSIX_FSYNCS) + io_count(file, POSIX_FDSYNCS),
        .read_bytes = io_count(file, POSIX_BYTES_READ),
        .written_bytes = io_count(file, POSIX_BYTES_WRITTEN),
        .read_s = io_seconds(file, POSIX_F_READ_TIME),
        .write_s = io_seconds(file, POSIX_F_WRITE_TIME),
        .meta_s = io_seconds(file, POSIX_F_META_TIME),
    };
}

static struct io_tally mpiio_tally(const struct io_file *file)
{
    double opens = sum_of(file, MPIIO_INDEP_OPENS, 2, 1);

    return (struct io_tally){
        .opens = opens,
        /* Independent, collective, split and nonblocking calls alternate between the two. */
        .reads = sum_of(file, MPIIO_INDEP_READS, 4, 2),
        .writes = sum_of(file, MPIIO_INDEP_WRITES, 4, 2),
        .meta_calls = opens,
        .syncs = io_count(file, MPIIO_SYNCS),
        .read_bytes = io_count(file, MPIIO_BYTES_READ),
        .written_bytes = io_count(file, MPIIO_BYTES_WRITTEN),
        .read_s = io_seconds(file, MPIIO_F_READ_TIME),
        .write_s = io_seconds(file, MPIIO_F_WRITE_TIME),
        .meta_s = io_seconds(file, MPIIO_F_META_TIME),
    };
}

static struct io_tally stdio_tally(const struct io_file *file)
{
    return (struct io_tally){
        .opens = io_count(file, STDIO_OPENS),
        .reads = io_count(file, STDIO_READS),
        .writes = io_count(file, STDIO_WRITES),
        .meta_calls = io_count(file, STDIO_OPENS),
        .read_bytes = io_count(file, STDIO_BYTES_READ),
        .written_bytes = io_count(file, STDIO_BYTES_WRITTEN),
        .read_s = io_seconds(file, STDIO_F_READ_TIME),
        .write_s = io_seconds(file, STDIO_F_WRITE_TIME),
        .meta_s = io_seconds(file, STDIO_F_META_TIME),
    };
}

struct io_tally io_tally_of(const struct io_file *file)
{
    struct io_tally tally = file->module == IO_POSIX   ? posix_tally(file)
                            : file->module == IO_MPIIO ? mpiio_tally(file)
                                                       : stdio_tally(file);

    if (file->has_own) {
        for (int counter = SONDE_UNLINKS; counter <= SONDE_FAILED_CALLS; counter++)
            tally.meta_calls += (double)file->own_counters[counter];
        tally.sync_s = file->own_timers[SONDE_F_SYNC_TIME];
    }
    return tally;
}

const char *io_size_class_name(size_t class)
{
    static const char *const names[IO_SIZE_CLASSES] = {
        "0-100 B", "100 B-1 KiB", "1-10 KiB",   "10-100 KiB",    "100 KiB-1 MiB",
        "1-4 MiB", "4-10 MiB",    "10-100 MiB", "100 MiB-1 GiB", "over 1 GiB"};

    return names[class];
}
