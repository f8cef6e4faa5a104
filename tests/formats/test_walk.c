#include "unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/format.h"

static char folder[] = "/tmp/sonde-walk-XXXXXX";

static int make_tree(void **state)
{
    static const char *const entries[] = {"a/",
                                          "a/cluster.json",
                                          "a/10/",
                                          "a/10/meta.json",
                                          "a/10/data.json",
                                          "a/9/",
                                          "a/9/meta.json",
                                          "version.txt",
                                          "README.md",
                                          ".hidden",
                                          "done.sonde",
                                          "done.sonde.parts/",
                                          "live.sonde.parts/",
                                          "live.sonde.parts/n1",
                                          "t.csv"};

    (void)state;
    if (!mkdtemp(folder) || chdir(folder) < 0)
        return -1;
    for (size_t i = 0; i < ARRAY_LENGTH(entries); i++)
        if (text_ends_with(entries[i], "/") ? mkdir(entries[i], 0700)
                                            : mknod(entries[i], S_IFREG | 0600, 0))
            return -1;
    return symlink("..", "a/up");
}

static int remove_cb(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_tree(void **state)
{
    (void)state;
    return nftw(folder, remove_cb, 8, FTW_DEPTH | FTW_PHYS);
}

static int list_cb(const char *path, void *context)
{
    buffer_printf(context, "%s ", path);
    return 0;
}

static int stop_cb(const char *path, void *context)
{
    list_cb(path, context);
    return 7;
}

static void expect_walk(const char *path, int (*visit)(const char *, void *), int result,
                        const char *expected)
{
    struct buffer paths = {0};
    struct error error;

    assert_int_equal(format_each_job(path, visit, &paths, &error), result);
    assert_string_equal(buffer_text(&paths), expected);
    buffer_release(&paths);
}

static void each_job_is_visited_once_in_order(void **state)
{
    (void)state;
    expect_walk(".", list_cb, 0, "./a/9 ./a/10 ./done.sonde ./live.sonde.parts ./t.csv ");
}

static void one_job_is_visited_as_named(void **state)
{
    (void)state;
    expect_walk("a/9", list_cb, 0, "a/9 ");
    expect_walk("missing", list_cb, 0, "missing ");
    expect_walk("live.sonde.parts/", list_cb, 0, "live.sonde.parts/ ");
}

static void a_result_stops_the_walk(void **state)
{
    (void)state;
    expect_walk(".", stop_cb, 7, "./a/9 ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_job_is_visited_once_in_order),
        cmocka_unit_test(one_job_is_visited_as_named),
        cmocka_unit_test(a_result_stops_the_walk),
    };

    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
