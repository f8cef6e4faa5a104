#include "unit.h"

#include <string.h>

#include "fixture.h"
#include "store/description.h"
#include "store/store.h"

enum {
    LAST = 300
};

static struct error error;

static struct buffer make_file(bool merged)
{
    struct part_header header = fixture_header("n1", true, 0);

    fixture_write_part(&header, LAST);
    if (merged)
        assert_int_equal(fixture_merge(false, &error), 0);
    return fixture_read_file(merged ? RECORD : PARTS "/n1-run-a.part");
}

static int open_bytes(const char *data, size_t length, struct job **job)
{
    fixture_write_file("copy.sonde", data, length);
    return store_open("copy.sonde", job, &error);
}

static struct buffer describe_all(const struct job *job)
{
    struct buffer all = {0};

    description_put_job(&all, job);
    fields_put_text(&all, "flops", job->unavailable[METRIC_FLOPS]);
    for (size_t i = 0; i < job->program_count; i++)
        description_put_program(&all, &job->programs[i]);
    for (size_t i = 0; i < job->node_count; i++) {
        const struct node *node = job->nodes[i];
        buffer_add(&all, node->name);
        description_put_node(&all, node);
        for (size_t j = 0; j < node->series_count; j++)
            description_put_series(&all, node->series[j], node->series[j]->offset_s);
    }
    return all;
}

static void a_cut_record_says_so(void **state)
{
    struct buffer record = make_file(true);
    struct job *job;

    (void)state;
    for (size_t length = 0; length < record.length; length++) {
        assert_int_equal(open_bytes(record.data, length, &job), -1);
        assert_non_null(strstr(error.text, length ? "cut short" : "empty"));
    }
    buffer_release(&record);
}

static void a_damaged_record_is_never_misread(void **state)
{
    struct buffer record = make_file(true);
    struct job *job = fixture_open(RECORD);
    struct buffer expected = describe_all(job);
    size_t noticed = 0;

    (void)state;
    job_destroy(job);
    for (size_t at = 0; at < record.length; at++) {
        /* Most of a small record is its pages' free space, of which a few bytes will do. */
        if (at >= 32 && at % 64 && memcmp(record.data + at - 32, (char[33]){0}, 33) == 0)
            continue;
        record.data[at] ^= (char)(1 << at % 8);
        int status = open_bytes(record.data, record.length, &job);
        int samples = status > 0 ? fixture_count_samples(job->nodes[0], &error) : -1;
        if (samples < 0) {
            noticed++;
            if (!strstr(error.text, "damaged") && !strstr(error.text, "cut short") &&
                !strstr(error.text, "newer"))
                fail_msg("byte %zu: %s", at, error.text);
        } else {
            struct buffer found = describe_all(job);
            assert_int_equal(samples, LAST + 1);
            assert_int_equal(found.length, expected.length);
            assert_memory_equal(found.data, expected.data, expected.length);
            buffer_release(&found);
        }
        job_destroy(job);
        error.text[0] = '\0';
        record.data[at] ^= (char)(1 << at % 8);
    }
    assert_true(noticed > 1000);
    buffer_release(&record);
    buffer_release(&expected);
}

static void a_newer_record_is_refused(void **state)
{
    struct buffer record = make_file(true);
    struct job *job;

    (void)state;
    record.data[63]++; /* the low byte of user_version */
    assert_int_equal(open_bytes(record.data, record.length, &job), -1);
    assert_non_null(strstr(error.text, "newer Sonde"));
    buffer_release(&record);
}

/* Gives the number of samples, or -1 where the fault is in the header. */
static int read_faulty_part(const char *data, size_t length, bool must_warn)
{
    struct job *job;

    if (open_bytes(data, length, &job) <= 0)
        return -1;
    assert_false(job->complete);
    assert_int_equal(job->state, JOB_INTERRUPTED);
    assert_true(!must_warn || fixture_warns(job, "cut or damaged"));
    int samples = fixture_count_samples(job->nodes[0], &error);
    job_destroy(job);
    return samples;
}

static void a_faulty_part_gives_what_precedes_the_fault(void **state)
{
    struct buffer part = make_file(false);
    int previous = -1;

    (void)state;
    for (size_t at = 0; at < part.length; at++) {
        int samples = read_faulty_part(part.data, at, false);
        assert_true(samples >= previous);
        previous = samples;
        part.data[at] ^= (char)(1 << at % 8);
        assert_int_equal(read_faulty_part(part.data, part.length, true), samples);
        part.data[at] ^= (char)(1 << at % 8);
    }
    assert_int_equal(previous, LAST + 1);
    buffer_release(&part);
}

static void other_files_are_left_to_other_readers(void **state)
{
    struct job *job;

    (void)state;
    assert_int_equal(open_bytes("time,load\n0,1\n", 14, &job), 0);
    fixture_write_file("download.part", "PK", 2);
    assert_int_equal(store_open(".", &job, &error), 0);
    assert_int_equal(store_open("absent.sonde", &job, &error), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(a_cut_record_says_so),
        store_test(a_damaged_record_is_never_misread),
        store_test(a_newer_record_is_refused),
        store_test(a_faulty_part_gives_what_precedes_the_fault),
        store_test(other_files_are_left_to_other_readers),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
