#include "unit.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "record/probe_reader.h"
#include "wire/probe_file.h"

#define NAME "2147483647-1.probe" /* no process has that pid */

enum {
    FILE_BYTES = 4096,
    THREAD = 256,
    RECORD = 512,
    FIRST_FLOW = 1024,
    SECOND_FLOW = 1536,
    FIRST_CHUNK = 2048,
    SECOND_CHUNK = 2560,
};

/* A tick is a millisecond, and the job is 10 s old. */
static const struct probe_timeline timeline = {{.cycles = 10000}, 10, 1000};

struct scene {
    char folder[32];
    int folder_fd, fd;
    char *bytes;
    struct probe_reader *reader;
    struct io_file file;
    int files, operations;
    struct io_operation last;
};

#define AT(type, link) ((struct type *)(scene->bytes + (link)))

static void fill(struct scene *scene)
{
    memset(scene->bytes, 0, FILE_BYTES);
    *AT(probe_header, 0) = (struct probe_header){.magic = PROBE_MAGIC,
                                                 .version = PROBE_VERSION,
                                                 .clock = PROBE_CYCLES,
                                                 .rank = 3,
                                                 .threads = THREAD,
                                                 .files = RECORD,
                                                 .program = "solver"};
    *AT(probe_thread, THREAD) = (struct probe_thread){
        .bytes = {0, 700}, .busy = {{.ticks = 500}, {.since = 8000}}, .first_chunk = FIRST_CHUNK};
    *AT(probe_file, RECORD) =
        (struct probe_file){.flows = SECOND_FLOW, .events = {[PROBE_OPEN] = 1, [PROBE_DUP] = 2}};
    memcpy(AT(probe_file, RECORD)->name, "/data", sizeof("/data"));
    *AT(probe_pattern, FIRST_FLOW) =
        (struct probe_pattern){{0, PROBE_POSIX, PROBE_WRITE, 3, 400, 200, 400, {2000, 3000}},
                               .values = {{{100, 2}, {200, 1}}}};
    *AT(probe_pattern, SECOND_FLOW) = (struct probe_pattern){
        {FIRST_FLOW, PROBE_POSIX, PROBE_WRITE, 3, 300, 300, 700, {1000, 2500}},
        .values = {{{100, 3}}}};
    struct probe_chunk *first = AT(probe_chunk, FIRST_CHUNK),
                       *second = AT(probe_chunk, SECOND_CHUNK);
    *(struct probe_operation *)first->words = (struct probe_operation){
        (uint64_t)(PROBE_POSIX_TRANSFER + PROBE_WRITE) << 32 | RECORD / 8, 1, 1, 100, 200};
    first->words[PROBE_OPERATION_WORDS] = second->words[0] = second->words[1] =
        PROBE_REPEAT | UINT64_C(300) << 32 | 100;
    first->word_count = PROBE_OPERATION_WORDS + 1;
    second->word_count = 2;
}

static void reopen(struct scene *scene)
{
    struct error error;

    probe_reader_close(scene->reader);
    scene->reader = probe_reader_open(scene->folder_fd, NAME, &error);
    assert_non_null(scene->reader);
}

static int set_up(void **state)
{
    struct scene *scene = *state = calloc(1, sizeof(*scene));

    *scene = (struct scene){.folder = "/tmp/sonde-test-XXXXXX"};
    assert_non_null(mkdtemp(scene->folder));
    scene->folder_fd = open(scene->folder, O_RDONLY);
    scene->fd = openat(scene->folder_fd, NAME, O_RDWR | O_CREAT, 0600);
    assert_int_equal(ftruncate(scene->fd, FILE_BYTES) | flock(scene->fd, LOCK_SH), 0);
    scene->bytes = mmap(NULL, FILE_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, scene->fd, 0);
    fill(scene);
    reopen(scene);
    return 0;
}

static int tear_down(void **state)
{
    struct scene *scene = *state;

    probe_reader_remove(scene->reader);
    munmap(scene->bytes, FILE_BYTES);
    close(scene->fd);
    unlinkat(scene->folder_fd, PROBE_BUDGET_NAME, 0);
    close(scene->folder_fd);
    assert_int_equal(rmdir(scene->folder), 0);
    free(scene);
    return 0;
}

static int file_cb(void *context, const struct io_file *file, struct error *error)
{
    struct scene *scene = context;

    (void)error;
    assert_true(strlen(file->path) > 0 && file->counters[POSIX_BYTES_WRITTEN] >= 0);
    for (int i = 0; i < POSIX_TIMER_COUNT; i++)
        assert_true(isfinite(file->timers[i]) && file->timers[i] >= 0);
    scene->file = *file;
    scene->files++;
    return 0;
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *error)
{
    struct scene *scene = context;

    (void)error;
    assert_true(operation->call < IO_CALL_COUNT && operation->end_s >= operation->start_s);
    scene->last = *operation;
    scene->operations++;
    return 0;
}

static void read_all(struct scene *scene)
{
    struct io_visitor visitor = {.file = file_cb, .operation = operation_cb, .context = scene};
    struct error error;

    scene->files = scene->operations = 0;
    assert_int_equal(probe_reader_files(scene->reader, &timeline, &visitor, &error), 0);
    assert_int_equal(probe_reader_drain(scene->reader, &timeline, &visitor, &error), 0);
    assert_true(isfinite(probe_reader_totals(scene->reader, &timeline).io_s));
}

static void threads_add_up_to_one_record(void **state)
{
    struct scene *scene = *state;
    const struct io_file *file = &scene->file;

    read_all(scene);
    assert_int_equal(scene->files, 1);
    assert_int_equal(file->process.rank, 3);
    assert_int_equal(file->counters[POSIX_OPENS], 3);
    assert_int_equal(file->counters[POSIX_WRITES], 6);
    assert_int_equal(file->counters[POSIX_MAX_BYTE_WRITTEN], 699);
    assert_int_equal(file->counters[POSIX_ACCESS1_ACCESS], 100);
    assert_int_equal(file->counters[POSIX_ACCESS1_COUNT], 5);
    assert_near(file->timers[POSIX_F_WRITE_TIME], 0.5, 1e-9);
    assert_near(file->timers[POSIX_F_WRITE_START_TIMESTAMP], 1, 1e-9);
    assert_near(file->timers[POSIX_F_WRITE_END_TIMESTAMP], 3, 1e-9);
    assert_false(probe_reader_losses(scene->reader).unmeasured);
}

static void a_call_in_progress_counts_until_the_process_has_gone(void **state)
{
    struct scene *scene = *state;
    struct probe_timeline later = {{.cycles = 60000}, 60, 1000};

    assert_false(probe_reader_is_gone(scene->reader));
    assert_near(probe_reader_totals(scene->reader, &timeline).io_s, 2.5, 1e-9);
    assert_near(probe_reader_totals(scene->reader, &timeline).stdio_s, 2, 1e-9);
    flock(scene->fd, LOCK_UN);
    assert_true(probe_reader_is_gone(scene->reader));
    assert_near(probe_reader_totals(scene->reader, &later).io_s, 2.5, 1e-9);
}

static void each_operation_is_drained_once(void **state)
{
    struct scene *scene = *state;

    read_all(scene);
    assert_int_equal(scene->operations, 2);
    assert_int_equal(AT(probe_thread, THREAD)->drained_chunks, 0);
    AT(probe_chunk, FIRST_CHUNK)->next = SECOND_CHUNK;
    read_all(scene);
    assert_int_equal(scene->operations, 2);
    assert_int_equal(scene->last.offset, 4);
    assert_near(scene->last.start_s, 1.3, 1e-9);
    assert_near(scene->last.end_s, 1.4, 1e-9);
    assert_int_equal(AT(probe_thread, THREAD)->drained_chunks, 1);
    read_all(scene);
    assert_int_equal(scene->operations, 0);
}

static void removal_returns_the_bytes(void **state)
{
    struct scene *scene = *state;
    struct probe_budget budget;
    struct error error;

    assert_int_equal(probe_folder_prepare(scene->folder_fd, 1 << 20, &error), 0);
    probe_reader_remove(scene->reader);
    scene->reader = NULL;
    int fd = openat(scene->folder_fd, PROBE_BUDGET_NAME, O_RDONLY);
    assert_int_equal(read(fd, &budget, sizeof(budget)), sizeof(budget));
    close(fd);
    assert_int_equal(budget.cap_bytes, 1 << 20);
    assert_int_equal(budget.used_bytes, -FILE_BYTES);
}

static void a_loop_or_a_cut_is_reported(void **state)
{
    struct scene *scene = *state;

    AT(probe_file, RECORD)->next = RECORD;
    AT(probe_chunk, FIRST_CHUNK)->next = FIRST_CHUNK;
    read_all(scene);
    assert_int_equal(scene->files, 1);
    assert_true(probe_reader_losses(scene->reader).unmeasured);

    fill(scene);
    reopen(scene);
    read_all(scene);
    assert_int_equal(ftruncate(scene->fd, 0), 0);
    read_all(scene);
    assert_int_equal(scene->files, 0);
    assert_true(probe_reader_losses(scene->reader).unmeasured);
}

static void scribbles_give_only_sound_values(void **state)
{
    struct scene *scene = *state;
    unsigned seed = 1;

    for (int round = 0; round < 3000; round++) {
        fill(scene);
        for (int i = 0; i < 40; i++) {
            int64_t values[] = {rand_r(&seed) % FILE_BYTES / 8 * 8, INT64_MAX, INT64_MIN, -1,
                                (int64_t)rand_r(&seed) << 31};
            ((int64_t *)scene->bytes)[2 + rand_r(&seed) % 350] = values[rand_r(&seed) % 5];
        }
        reopen(scene);
        read_all(scene);
        assert_true(probe_reader_losses(scene->reader).dropped_operations >= 0);
    }
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(threads_add_up_to_one_record),
        TEST(a_call_in_progress_counts_until_the_process_has_gone),
        TEST(each_operation_is_drained_once),
        TEST(removal_returns_the_bytes),
        TEST(a_loop_or_a_cut_is_reported),
        TEST(scribbles_give_only_sound_values),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
