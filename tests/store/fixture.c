#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixture.h"
#include "store/merge.h"
#include "store/store.h"

static const int64_t START_UNIX_S = 1700000000;

int fixture_enter(void **state)
{
    char *folder = *state = strdup("/tmp/sonde-test-XXXXXX");

    return folder && mkdtemp(folder) ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

int fixture_leave(void **state)
{
    int status = chdir("/") | nftw(*state, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

    free(*state);
    return status;
}

struct part_header fixture_header(const char *node, bool leads, int delay_s)
{
    struct part_header header = {.run_id = "run-a",
                                 .leads = leads,
                                 .recorder.boot_id = "elsewhere",
                                 .origin.unix_ns = (START_UNIX_S + delay_s) * 1000000000};

    snprintf(header.node, sizeof(header.node), "%s", node);
    return header;
}

static void describe(struct part_writer *writer, double duration_s)
{
    struct job *job = job_create();
    struct node *node = job_node(job, "any");

    job->id = "81";
    job->command = "./app 'a b'";
    job->memory_is_default = true;
    job->unavailable[METRIC_FLOPS] = "no counters";
    node->cores = 4;
    job_program(job, isnan(duration_s) ? "launcher" : "app")->user_s = 1.5;
    if (!isnan(duration_s)) {
        job->duration_s = duration_s;
        job->state = JOB_FAILED;
        job->exit_code = 3;
    }
    part_writer_describe_job(writer, job);
    part_writer_describe_node(writer, job, node);
    job_destroy(job);
}

struct part_writer *fixture_begin(const struct part_header *header)
{
    struct series cpu = {.name = "cpu_user", .kind = SERIES_COUNTER, .factor = 25};
    struct series memory = {
        .name = "memory_used", .kind = SERIES_TRAILING, .scope = SERIES_NODE, .factor = 1};
    struct error error;

    mkdir(PARTS, 0777);
    struct part_writer *writer = part_writer_create(PARTS, header, &error);
    assert_non_null(writer);
    part_writer_begin(writer, header);
    assert_int_equal(part_writer_add_channel(writer, &cpu, 0.01, &error), 0);
    assert_int_equal(part_writer_add_channel(writer, &memory, 4096, &error), 0);
    describe(writer, NAN);
    return writer;
}

void fixture_add_samples(struct part_writer *writer, int first, int last)
{
    struct error error;

    for (int i = first; i <= last; i++) {
        double values[] = {0.2 * i, i % 7 == 6 ? NAN : 4096.0 * i + 100};
        part_writer_add_sample(writer, 100000LL * i, values);
        if (i % 10 == 0)
            part_writer_flush(writer, &error);
    }
}

void fixture_end(struct part_writer *writer, int last)
{
    struct error error;

    part_writer_lift_bound(writer);
    describe(writer, last / 10.0);
    part_writer_end(writer);
    assert_int_equal(part_writer_flush(writer, &error), 0);
    part_writer_destroy(writer);
}

void fixture_write_part(const struct part_header *header, int last)
{
    struct part_writer *writer = fixture_begin(header);

    fixture_add_samples(writer, 0, last);
    fixture_end(writer, last);
}

int fixture_merge(bool replace, struct error *error)
{
    return merge_to_record(&(struct merge_request){PARTS, RECORD, NULL, replace}, error);
}

struct job *fixture_open(const char *path)
{
    struct job *job;
    struct error error = {"not Sonde's"};

    if (store_open(path, &job, &error) != 1)
        fail_msg("%s: %s", path, error.text);
    return job;
}

static int count_series(const struct series *series, struct error *error)
{
    static struct sample_block block;
    int count = 0, status;

    for (size_t index = 0; (status = series_read_block(series, index, &block, error)) > 0;
         index++) {
        for (size_t i = 0; i < block.count; i++, count++) {
            assert_near(block.times_s[i], count / 10.0, 1e-9);
            if (series->metric == METRIC_CPU_USER)
                assert_near(block.values[i] * series->factor, 5.0 * count, 1e-6);
            else if (count % 7 == 6)
                assert_true(isnan(block.values[i]));
            else
                assert_near(block.values[i] * series->factor, 4096.0 * count, 0);
        }
    }
    return status < 0 ? -1 : count;
}

int fixture_count_samples(const struct node *node, struct error *error)
{
    int count = 0;

    for (size_t i = 0; i < node->series_count; i++) {
        int own = count_series(node->series[i], error);
        if (own < 0)
            return -1;
        assert_true(i == 0 || own == count);
        count = own;
    }
    return count;
}

bool fixture_warns(const struct job *job, const char *words)
{
    for (size_t i = 0; i < job->warning_count; i++)
        if (strstr(job->warnings[i], words))
            return true;
    return false;
}

struct buffer fixture_read_file(const char *path)
{
    struct buffer contents = {0};
    char piece[4096];
    int fd = open(path, O_RDONLY);

    assert_true(fd >= 0);
    for (ssize_t length; (length = read(fd, piece, sizeof(piece))) > 0;)
        buffer_append(&contents, piece, (size_t)length);
    close(fd);
    return contents;
}

void fixture_write_file(const char *path, const void *data, size_t length)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0666);

    assert_int_equal(write(fd, data, length), length);
    assert_int_equal(ftruncate(fd, (off_t)length), 0);
    assert_int_equal(futimens(fd, (struct timespec[2]){{.tv_sec = 1}, {.tv_sec = 1}}), 0);
    close(fd);
}
