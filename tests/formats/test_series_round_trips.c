/* Generated series and descriptions, written and read back. */
#include <string.h>

#include "formats/cluster.h"
#include "formats/description.h"
#include "formats/generated.h"

static const struct {
    const char *name, *unit, *device;
    double highest;
} metrics[] = {
    {"cpu_user", NULL, NULL, 100}, {"memory_used", NULL, NULL, 1e11}, {"io_read", NULL, NULL, 1e9},
    {"gpu_util", NULL, "0", 100},  {"gpu_util", NULL, "1", 100},      {"heat", "°C", NULL, 90},
    {"residual", "", NULL, 1e-6},  {"a, \"b\"", "W", NULL, 500},
};

/* With a step of 0 the times are uneven, and the kind is any. */
static void add_series(struct job *job, struct node *node, size_t index, double step_s)
{
    struct series *series = job_series(job, node, metrics[index].name, metrics[index].device);
    double time_s = step_s > 0 ? 0 : pick(3), total = 0;

    series->unit = metrics[index].unit ?: series->unit;
    series->step_s = step_s;
    series->scope = series->metric == METRIC_IO_READ ? SERIES_NODE : SERIES_JOB;
    series->kind = step_s > 0                         ? SERIES_LEADING
                   : series->metric == METRIC_IO_READ ? SERIES_COUNTER
                                                      : (enum series_kind)pick(2);
    for (int count = 0; time_s < job->duration_s; count++) {
        double value = metrics[index].highest * pick(100001) / 100000;
        total += value / 100;
        value = series->kind == SERIES_COUNTER ? total : count > 1 && !pick(8) ? NAN : value;
        assert_int_equal(series_append(series, time_s, value), 0);
        time_s += step_s > 0 ? step_s : (1 + pick(4000)) / 1000.0;
    }
    if (step_s == 0)
        assert_int_equal(series_append(series, job->duration_s, NAN), 0);
}

static struct job *generate_job(double step_s)
{
    struct job *job = job_create();

    job->id = odd_text(&job->arena, 1);
    job->name = odd_text(&job->arena, 2);
    job->command = pick(2) ? odd_text(&job->arena, 3) : NULL;
    job->state = (enum job_state)pick(JOB_STATE_COUNT);
    job->shares_nodes = pick(2);
    job->start_unix_s = pick(2) ? 1.7e9 + pick(100000) / 8.0 : NAN;
    job->duration_s = fmax(step_s, 1) * (12 + pick(30));
    for (int i = pick(4); i >= 0; i--) {
        struct node *node = job_node(job, odd_text(&job->arena, i));
        node->cores = pick(3) ? 1 + pick(128) / 2.0 : NAN;
        node->threads_per_core = 1 + pick(2);
        for (size_t j = 0; j < ARRAY_LENGTH(metrics); j++)
            if (j == 0 || pick(3))
                add_series(job, node, j, step_s);
    }
    job_count_gpus(job);
    return job;
}

/* The integral up to a time, and the time that it covers. */
static void add_up(const struct series *series, double end_s, double sums[2])
{
    struct series_cursor cursor;
    struct span span;

    sums[0] = sums[1] = 0;
    series_cursor_start(&cursor, series);
    while (series_cursor_next(&cursor, &span, &trial.error) > 0 && span.start_s < end_s) {
        sums[0] += span.value * (fmin(span.end_s, end_s) - span.start_s);
        sums[1] += fmin(span.end_s, end_s) - span.start_s;
    }
}

static void assert_same_series(const struct job *job, const struct job *again, double tolerance)
{
    assert_int_equal(again->node_count, job->node_count);
    for (size_t i = 0; i < job->node_count; i++) {
        assert_string_equal(again->nodes[i]->name, job->nodes[i]->name);
        assert_int_equal(again->nodes[i]->series_count, job->nodes[i]->series_count);
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            const struct series *given = job->nodes[i]->series[j];
            const struct series *found = node_series(again->nodes[i], given->name, given->device);
            assert_non_null(found);
            assert_string_equal(found->unit, given->unit);
            assert_int_equal(found->scope, given->scope);
            for (int fifth = 1; fifth <= 5; fifth++) {
                double expected[2], actual[2];
                add_up(given, job->duration_s * fifth / 5, expected);
                add_up(found, job->duration_s * fifth / 5, actual);
                assert_near(actual[0], expected[0], tolerance * expected[0]);
                assert_near(actual[1], expected[1], 1e-6);
            }
        }
    }
}

static void assert_same_description(const struct job *job, const struct job *again)
{
    struct buffer expected = {0}, actual = {0};

    for (size_t i = 0; i < JOB_FIELD_COUNT; i++) {
        job_field_get(job, &job_fields[i], &expected);
        job_field_get(again, &job_fields[i], &actual);
        assert_string_equal(buffer_text(&actual), buffer_text(&expected));
    }
    for (size_t i = 0; i < job->node_count; i++)
        for (size_t j = 0; j < node_figure_count; j++)
            assert_near(fmax(*node_figure(again->nodes[i], &node_figures[j]), -1),
                        fmax(*node_figure(job->nodes[i], &node_figures[j]), -1), 0);
    buffer_release(&expected);
    buffer_release(&actual);
}

static void assert_comes_back(struct job *job, const char *format, double tolerance)
{
    struct job *again = write_and_read(job, format);

    assert_same_series(job, again, tolerance);
    assert_same_description(job, again);
    job_destroy(again);
    job_destroy(job);
}

static void tables_come_back(void)
{
    assert_comes_back(generate_job(pick(3) ? 0 : 1 + pick(60)), "csv", 1e-9);
}

static void archives_come_back(void)
{
    assert_comes_back(generate_job(1 + pick(60)), "clustercockpit", 1e-5);
}

static void put_name(FILE *file, const char *before, const char *name)
{
    for (fputs(before, file); *name; name++)
        fprintf(file, "%s%c", strchr(", =\\", *name) ? "\\" : "", *name);
}

/* Sonde only reads line protocol, so it is written here: newest first, in any unit of time. */
static void put_lines(FILE *file, const struct job *job, const struct series *series)
{
    static const char *const zeros[] = {"", "000", "000000", "000000000"};

    for (const struct sample *at = series->samples + series->sample_count;
         at-- > series->samples;) {
        put_name(file, "site,host=", series->node->name);
        if (series->device)
            put_name(file, ",device=", series->device);
        put_name(file, " note=\"a, b\\\"\n=\",", series->name);
        fprintf(file, "=%.17g,up=t %.0f%s\n", at->value, job->start_unix_s + at->time_s,
                PICK(zeros));
    }
}

static void lines_come_back(void)
{
    struct job *job = job_create();
    const char *path = new_path();
    FILE *file = fopen(path, "we");
    double step_s = 1 + pick(60);
    int count = 2 + pick(20);

    job->start_unix_s = 1.7e9 + pick(100000);
    job->duration_s = step_s * count;
    for (int i = pick(4); i >= 0; i--) {
        char *name = (char *)odd_text(&job->arena, i);
        for (char *at = name; (at = strchr(at, '\n'));)
            *at = '_';
        struct node *node = job_node(job, name);
        for (size_t j = 0; !metrics[j].unit; j++) {
            struct series *series = job_series(job, node, metrics[j].name, metrics[j].device);
            series->scope = SERIES_NODE;
            for (int k = 0; k < count; k++)
                series_append(series, k * step_s, metrics[j].highest * pick(1001) / 1000);
            put_lines(file, job, series);
        }
    }
    assert_int_equal(fclose(file), 0);
    struct job *again = read_job(path);
    assert_same_series(job, again, 1e-12);
    assert_near(again->start_unix_s, job->start_unix_s, 0);
    assert_near(again->duration_s, job->duration_s, 0);
    job_destroy(again);
    job_destroy(job);
}

static void clusters_come_back(void)
{
    static const double sizes[] = {1, 60, 3600, 1e9, 0x1p20, 0x1p30};
    struct cluster cluster = {0}, again = {0};
    struct buffer text = {0};

    cluster.name = odd_text(&cluster.arena, 0);
    for (int i = pick(4); i >= 0; i--) {
        struct partition *partition = cluster_partition(&cluster, odd_text(&cluster.arena, i));
        partition->special = (enum special_resource)pick(SPECIAL_COUNT);
        partition->node_list = arena_printf(&cluster.arena, "n[001-%03d],login", 2 + pick(900));
        for (size_t j = 0; j < partition_figure_count; j++)
            if (pick(3))
                PARTITION_FIGURE(partition, j) = (1 + pick(999)) * PICK(sizes);
    }
    cluster_write(&cluster, &text);
    if (cluster_read_text(text.data, &again, &trial.error) != 1)
        fail_msg("%s", trial.error.text);
    assert_string_equal(again.name, cluster.name);
    assert_int_equal(again.partition_count, cluster.partition_count);
    for (size_t i = 0; i < cluster.partition_count; i++) {
        const struct partition *given = &cluster.partitions[i], *found = &again.partitions[i];
        assert_string_equal(found->name, given->name);
        assert_string_equal(found->node_list, given->node_list);
        assert_int_equal(found->special, given->special);
        for (size_t j = 0; j < partition_figure_count; j++)
            assert_near(fmax(PARTITION_FIGURE(found, j), 1) / fmax(PARTITION_FIGURE(given, j), 1),
                        1, 1e-12);
    }
    buffer_release(&text);
    cluster_release(&cluster);
    cluster_release(&again);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        trial_test(tables_come_back, 100),
        trial_test(archives_come_back, 50),
        trial_test(lines_come_back, 50),
        trial_test(clusters_come_back, 200),
    };

    return cmocka_run_group_tests(tests, make_folder, remove_folder);
}
