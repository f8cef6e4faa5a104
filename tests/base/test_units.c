#include "unit.h"

#include "base/units.h"

static void formats_quantities(void **state)
{
    (void)state;
    assert_string_equal(units_number(0.254).text, "0.25");
    assert_string_equal(units_number(9.97).text, "10");
    assert_string_equal(units_number(-1234567).text, "-1,234,567");
    assert_string_equal(units_number(-0.0).text, "0");
    assert_string_equal(units_number(NAN).text, "unknown");
    assert_string_equal(units_percent(0.1234).text, "12%");
    assert_string_equal(units_percent(0.004).text, "0.4%");
    assert_string_equal(units_duration(0.04).text, "40 ms");
    assert_string_equal(units_duration(960).text, "16 min");
    assert_string_equal(units_duration(86400).text, "24 h");
    assert_string_equal(units_bytes(999.6e6).text, "1 GB");
    assert_string_equal(units_bytes(INFINITY).text, "unknown");
    assert_string_equal(units_core_time(62 * 3600).text, "62 core-hours");
    assert_string_equal(units_value(1.2e9, "B/s").text, "1.2 GB/s");
    assert_string_equal(units_value(12000, "1/s").text, "12,000/s");
    assert_string_equal(units_value(3, "").text, "3");
}

static void ends_of_a_short_stretch_differ(void **state)
{
    struct time_range range = units_time_range(39600, 39700, 100, 40000);

    (void)state;
    assert_string_equal(range.start.text, "11.00");
    assert_string_equal(range.end.text, "11.03");
    assert_string_equal(range.unit, "h");
}

static void hexadecimal_and_overflow_are_no_quantities(void **state)
{
    double value;

    (void)state;
    assert_int_equal(units_parse_bytes("0x1B", &value), -1);
    assert_int_equal(units_parse_duration("1e308d", &value), -1);
}

static void parses_durations_and_sizes(void **state)
{
    static const char *const bad[] = {"", "s", "-1s", "1x", "nan", "inf", "1s2", " 1", "1e999"};
    double value;

    (void)state;
    assert_int_equal(units_parse_duration("100ms", &value), 0);
    assert_near(value, 0.1, 1e-12);
    assert_int_equal(units_parse_duration("1.5 m", &value), 0);
    assert_near(value, 90, 0);
    assert_int_equal(units_parse_bytes("2G", &value), 0);
    assert_near(value, 2147483648.0, 0);
    assert_int_equal(units_parse_bytes("20MB", &value), 0);
    assert_near(value, 2e7, 0);
    for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
        assert_int_equal(units_parse_duration(bad[i], &value), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_quantities),
        cmocka_unit_test(ends_of_a_short_stretch_differ),
        cmocka_unit_test(parses_durations_and_sizes),
        cmocka_unit_test(hexadecimal_and_overflow_are_no_quantities),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
