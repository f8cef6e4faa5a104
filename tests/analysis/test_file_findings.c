/* Findings and summaries from file records, in a job of 1,000 s with no series. */
#include "unit.h"

#include <string.h>

#include "analysis/made_job.h"

enum {
    MAX_FILES = 2000,
    MIB = 1 << 20
};

struct records {
    struct job *job;
    struct io_file files[MAX_FILES];
    int64_t targets[MAX_FILES]; /* the one OST of each file, or -1 */
    size_t count;
    struct diagnosis *diagnosis;
};

static int visit(void *source, const struct io_visitor *visitor, struct error *error)
{
    const struct records *records = source;

    for (size_t i = 0; i < records->count; i++) {
        struct io_stripes stripes = {records->files[i].path, MIB, 0, -1, 1, &records->targets[i]};
        if ((visitor->file && visitor->file(visitor->context, &records->files[i], error) < 0) ||
            (visitor->stripes && records->targets[i] >= 0 &&
             visitor->stripes(visitor->context, &stripes, error) < 0))
            return -1;
    }
    return 0;
}

static int set_up(void **state)
{
    static struct records records;
    static struct io_mount mounts[] = {{"/", "ext4"}, {"/scratch", "lustre"}};

    memset(&records, 0, sizeof(records));
    records.job = job_create();
    records.job->duration_s = 1000;
    records.job->io = (struct job_io){
        .visit = visit, .source = &records, .ranks = 1, .mounts = mounts, .mount_count = 2};
    *state = &records;
    return 0;
}

static int tear_down(void **state)
{
    made_job_release(((struct records *)*state)->diagnosis);
    return 0;
}

/* Written from start to end in requests of one size, which falls in the given class. */
static struct io_file *add_written(struct records *records, const char *path, int rank,
                                   int64_t requests, int64_t request_bytes, int size_class,
                                   double time_s)
{
    struct io_file *file = &records->files[records->count];

    records->targets[records->count++] = -1;
    file->path = arena_text(&records->job->arena, path);
    file->process.rank = rank;
    file->counters[POSIX_OPENS] = 1;
    file->counters[POSIX_WRITES] = file->counters[size_class] = requests;
    file->counters[POSIX_SEQ_WRITES] = file->counters[POSIX_CONSEC_WRITES] = requests - 1;
    file->counters[POSIX_BYTES_WRITTEN] = requests * request_bytes;
    file->timers[POSIX_F_WRITE_TIME] = time_s;
    return file;
}

static struct io_file *add_large(struct records *records, const char *path, int rank, double time_s)
{
    return add_written(records, path, rank, 10000, MIB, POSIX_SIZE_WRITE_100K_1M, time_s);
}

static const char *numbered(struct records *records, int number)
{
    return arena_printf(&records->job->arena, "/scratch/run7/dat.%d.h5", number);
}

/* Gives the root cause of the top finding. */
static const struct finding *expect(struct records *records, const char *findings)
{
    records->diagnosis = made_job_diagnose(records->job, NULL);
    assert_findings(records->diagnosis, findings);
    return records->diagnosis->finding_count ? finding_root_cause(records->diagnosis->findings)
                                             : NULL;
}

static void requests_of_exactly_one_mib_are_not_small(void **state)
{
    add_large(*state, "/scratch/a", 0, 400);
    assert_near(expect(*state, "io-bound!")->lost_s, 400, 1e-6);
}

static void small_requests_are_named_with_their_file(void **state)
{
    add_written(*state, "/scratch/log", 0, 1000000, 80, POSIX_SIZE_WRITE_0_100, 400);
    add_large(*state, "/scratch/a", 0, 20);
    const struct finding *small = expect(*state, "io-bound!(io-small-requests!)");
    assert_string_equal(small->files.items[0], "/scratch/log");
    assert_near(small->lost_s, 400, 1);
}

static void small_requests_that_take_no_time_are_not_news(void **state)
{
    add_written(*state, "/scratch/log", 0, 1000000, 80, POSIX_SIZE_WRITE_0_100, 1);
    expect(*state, "");
}

static void numbered_files_are_grouped(void **state)
{
    struct records *records = *state;

    for (int i = 0; i < 1000; i++)
        add_large(records, numbered(records, i), 0, 0.01)->timers[POSIX_F_META_TIME] = 0.3;
    add_large(records, "/scratchpad", 0, 2);
    assert_string_equal(expect(records, "io-bound!(io-metadata!)")->files.items[0],
                        "/scratch/run7/dat.*.h5");

    const struct io_summary *io = &records->diagnosis->io;
    assert_int_equal(io->groups.count, 2);
    assert_near(io->groups.items[0].tally.files, 1000, 0);
    assert_string_equal(io->directories.items[0].name, "/scratch/run7");
    assert_string_equal(io->areas.items[0].name, "/scratch");
    assert_near(io->areas.items[0].tally.meta_s, 300, 1e-6);
    assert_near(io->areas.items[1].tally.write_s, 2, 0);
}

static void waiting_on_a_named_pipe_is_no_metadata_load(void **state)
{
    add_written(*state, "/tmp/fifo", 0, 1, 10, POSIX_SIZE_WRITE_0_100, 0)
        ->timers[POSIX_F_META_TIME] = 900;
    expect(*state, "");
}

static void a_slow_open_on_lustre_is_no_named_pipe(void **state)
{
    add_written(*state, "/scratch/a", 0, 1, 10, POSIX_SIZE_WRITE_0_100, 0)
        ->timers[POSIX_F_META_TIME] = 900;
    assert_near(expect(*state, "io-bound!")->lost_s, 900, 1e-6);
}

static void a_slow_open_in_a_record_is_no_named_pipe(void **state)
{
    struct io_file *file = add_written(*state, "/home/a", 0, 1, 10, POSIX_SIZE_WRITE_0_100, 0);

    file->timers[POSIX_F_META_TIME] = 900;
    file->has_own = true;
    assert_near(expect(*state, "io-bound!")->lost_s, 900, 1e-6);
}

static void only_disks_are_storage_among_devices(void **state)
{
    struct records *records = *state;

    add_large(records, "/dev/infiniband/uverbs0", 0, 500);
    add_large(records, "/dev/null", 0, 100);
    add_large(records, "/proc", 0, 100);
    add_large(records, "/dev/shm/a", 0, 1);
    add_large(records, "/dev/nvme0n1", 0, 2);
    expect(records, "");
    assert_near(records->diagnosis->io.total.write_s, 3, 0);
}

static void small_files_are_not_cured_by_larger_requests(void **state)
{
    struct records *records = *state;

    for (int i = 0; i < 1000; i++)
        add_written(records, numbered(records, i), 0, 2, 4096, POSIX_SIZE_WRITE_1K_10K, 0.4)
            ->timers[POSIX_F_META_TIME] = 0.1;
    const struct finding *many = expect(records, "io-bound!(io-metadata!)");
    assert_string_equal(many->title, "Too many small files");
    assert_string_equal(many->files.items[0], "/scratch/run7/dat.*.h5");
    assert_near(many->lost_s, 500, 1e-6);
}

static void syncs_are_told_from_the_writes_before_them(void **state)
{
    struct io_file *file = add_written(*state, "/db", 0, 50000, 4096, POSIX_SIZE_WRITE_1K_10K, 500);

    file->counters[POSIX_FSYNCS] = 50000;
    file->has_own = true;
    file->own_timers[SONDE_F_SYNC_TIME] = 490;
    assert_near(expect(*state, "io-bound!(io-sync!)")->lost_s, 490, 1e-6);
}

static void random_requests(void **state)
{
    add_written(*state, "/a", 0, 50000, MIB / 2, POSIX_SIZE_WRITE_100K_1M, 500)
        ->counters[POSIX_SEQ_WRITES] = 25000;
    expect(*state, "io-bound!(io-random!)");
}

static void rereading_counts_across_ranks(void **state)
{
    struct records *records = *state;

    records->job->io.ranks = 8;
    for (int rank = 0; rank < 8; rank++) {
        struct io_file *file =
            add_written(records, "/input", rank, 0, 0, POSIX_SIZE_WRITE_0_100, 0);
        file->counters[POSIX_READS] = file->counters[POSIX_SEQ_READS] =
            file->counters[POSIX_SIZE_READ_1M_4M] = 100;
        file->counters[POSIX_BYTES_READ] = 200 * MIB;
        file->counters[POSIX_MAX_BYTE_READ] = 200 * MIB - 1;
        file->timers[POSIX_F_READ_TIME] = 400;
    }
    assert_near(expect(records, "io-bound!(io-reread!)")->lost_s, 350, 1);
}

static void one_rank_writing_for_all_costs_all_its_time(void **state)
{
    struct records *records = *state;

    records->job->io.ranks = 100;
    add_large(records, "/scratch/out", 3, 500);
    const struct finding *one = expect(records, "io-bound!(io-one-rank!)");
    assert_int_equal(one->ranks[0], 3);
    assert_near(one->lost_s, 495, 1);
    assert_near(one->lost_core_s, 49500, 100);
}

static void add_file_per_rank(struct records *records, int slow_modulus)
{
    records->job->io.ranks = 64;
    for (int rank = 0; rank < 64; rank++) {
        add_large(records, numbered(records, rank), rank,
                  rank % slow_modulus == 5 ? 600 : 50 + rank % 7);
        records->targets[rank] = rank % 8;
    }
}

static void a_slow_target_explains_the_stragglers_on_it(void **state)
{
    add_file_per_rank(*state, 8);
    assert_non_null(
        strstr(expect(*state, "io-bound!(io-straggler!(io-slow-target!))")->title, "OST 5"));
}

static void one_slow_rank_is_not_its_targets_fault(void **state)
{
    add_file_per_rank(*state, 64);
    assert_int_equal(expect(*state, "io-bound!(io-straggler!)")->ranks[0], 5);
}

static void a_shared_file_on_one_stripe(void **state)
{
    struct records *records = *state;

    records->job->io.ranks = 16;
    for (int rank = 0; rank < 16; rank++) {
        add_large(records, "/scratch/shared", rank, 300);
        records->targets[rank] = 2;
    }
    assert_string_equal(expect(records, "io-bound!(io-striping!)")->files.items[0],
                        "/scratch/shared");
}

static void mpi_io_is_not_added_to_the_posix_beneath_it(void **state)
{
    struct records *records = *state;

    records->job->io.ranks = 4;
    for (int rank = 0; rank < 4; rank++) {
        add_written(records, "/scratch/f", rank, 100000, 512, POSIX_SIZE_WRITE_100_1K, 300);
        struct io_file *upper = add_large(records, "/scratch/f", rank, 0);
        *upper =
            (struct io_file){.module = IO_MPIIO, .path = upper->path, .process = upper->process};
        upper->counters[MPIIO_COLL_OPENS] = 1;
        upper->counters[MPIIO_INDEP_WRITES] = 100000;
        upper->counters[MPIIO_BYTES_WRITTEN] = 51200000;
        upper->timers[MPIIO_F_WRITE_TIME] = 310;
    }
    expect(records, "io-bound!(io-small-requests!(io-no-collectives!))");
    assert_near(records->diagnosis->io.total.written_bytes, 4 * 51200000, 0);
    assert_near(records->diagnosis->io.wall_s, 310, 1e-9);
    assert_true(isnan(records->diagnosis->whole.shares[ACTIVITY_COMPUTE]));
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(requests_of_exactly_one_mib_are_not_small),
        TEST(small_requests_are_named_with_their_file),
        TEST(small_requests_that_take_no_time_are_not_news),
        TEST(numbered_files_are_grouped),
        TEST(waiting_on_a_named_pipe_is_no_metadata_load),
        TEST(a_slow_open_on_lustre_is_no_named_pipe),
        TEST(a_slow_open_in_a_record_is_no_named_pipe),
        TEST(only_disks_are_storage_among_devices),
        TEST(small_files_are_not_cured_by_larger_requests),
        TEST(syncs_are_told_from_the_writes_before_them),
        TEST(random_requests),
        TEST(rereading_counts_across_ranks),
        TEST(one_rank_writing_for_all_costs_all_its_time),
        TEST(a_slow_target_explains_the_stragglers_on_it),
        TEST(one_slow_rank_is_not_its_targets_fault),
        TEST(a_shared_file_on_one_stripe),
        TEST(mpi_io_is_not_added_to_the_posix_beneath_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
