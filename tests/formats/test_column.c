#include "unit.h"

#include "base/array.h"
#include "formats/table/column.h"
#include "formats/table/escape.h"

static void headings_give_metric_and_factor(void **state)
{
    static const struct {
        const char *heading, *name;
        double factor;
    } cases[] = {
        {"CPU User", "cpu_user", 1},
        {"cpuUser (%)", "cpu_user", 1},
        {"memory_used (GB)", "memory_used", 1e9},
        {"Memory-Used[MiB]", "memory_used", 0x1p20},
        {"memory_used (G)", "memory_used", 0x1p30},
        {"memory_used（GB）", "memory_used", 1e9},
        {"memory_used_kb", "memory_used", 1e3},
        {"io_read_mb_s", "io_read", 1e6},
        {"net_send (Gb/s)", "net_send", 1.25e8},
        {"net_send_Mbps", "net_send", 1.25e5},
        {"net_send (MBps)", "net_send", 1e6},
        {"flops (GF/s)", "flops", 1e9},
        {"power (mW)", "power", 1e-3},
        {"power (MW)", "power", 1e6},
        {"memory_used (%)", "memory_used (%)", 1},
        {"swap_in", "swap_in", 1},
        {"load_1", "load_1", 1},
        {"load (1)", "load (1)", 1},
        {"clock (MHz)", "clock", 1e6},
        {"latency (p99)", "latency (p99)", 1},
        {"rate [packets/s]", "rate", 1},
    };
    struct arena arena = {0};
    struct column column;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        column_describe(&column, cases[i].heading, NULL, &arena);
        assert_int_equal(column.role, COLUMN_VALUES);
        assert_string_equal(column.name, cases[i].name);
        assert_int_equal(column.metric, metric_find(cases[i].name));
        assert_near(column.factor, cases[i].factor, cases[i].factor * 1e-12);
    }
    arena_release(&arena);
}

static void headings_give_roles(void **state)
{
    static const struct {
        const char *heading;
        enum column_role role;
        double factor;
    } cases[] = {
        {"Time", COLUMN_TIME, 1},
        {"time_ms", COLUMN_TIME, 1e-3},
        {"Elapsed time (min)", COLUMN_TIME, 60},
        {"Time Stamp", COLUMN_TIME, 1},
        {"Host Name", COLUMN_NODE, 1},
        {"gpu_id", COLUMN_DEVICE, 1},
        {"JobID", COLUMN_JOB, 1},
        {"time_waiting", COLUMN_VALUES, 1},
        {"user", COLUMN_VALUES, 1},
    };
    struct arena arena = {0};
    struct column column;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        column_describe(&column, cases[i].heading, NULL, &arena);
        assert_int_equal(column.role, cases[i].role);
        assert_near(column.factor, cases[i].factor, 0);
    }
    arena_release(&arena);
}

static void escaped_text_is_inert_and_comes_back(void **state)
{
    static const char *const cases[][2] = {
        {"plain é", "plain é"},  {"=1+1", "'=1+1"},         {"'quoted", "''quoted"},
        {"\t@x", "'\\x09@x"},    {"a\033[2J", "a\\x1b[2J"}, {"\\x41", "\\x5cx41"},
        {"bad\xff", "bad\\xff"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct buffer cell = {0};
        cell_escape(&cell, cases[i][0]);
        assert_string_equal(cell.data, cases[i][1]);
        cell_unescape(cell.data);
        assert_string_equal(cell.data, cases[i][0]);
        buffer_release(&cell);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headings_give_metric_and_factor),
        cmocka_unit_test(headings_give_roles),
        cmocka_unit_test(escaped_text_is_inert_and_comes_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
