#include "unit.h"

#include "base/array.h"
#include "formats/date.h"

static const double MOMENT_S = 1711893845; /* 2024-03-31 14:04:05 UTC */

static double time_of(const char *text, enum date_order order)
{
    struct date date;

    if (!date_parse(text, order, &date) || date.doubtful)
        fail_msg("%s was not read", text);
    return date.time_s;
}

static void spellings_give_the_same_moment(void **state)
{
    static const char *const texts[] = {
        "2024-03-31T14:04:05Z",          "2024-03-31 14:04:05",       "2024-03-31 14:04:05 UTC",
        "2024-03-31T16:04:05+02:00",     "2024-03-31 08:34:05 -0530", "2024/03/31 14:04:05.000",
        "31.03.2024 14:04:05",           "31/03/2024 14:04:05",       "3/31/24 2:04:05 PM",
        "31 Mar 2024 14:04:05",          "March 31, 2024 14:04:05",   "31-MAR-24 14:04:05",
        "Sun Mar 31 16:04:05 CEST 2024", "20240331T140405Z",          "20240331140405",
        "2024-03-31_14:04:05",
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        assert_near(time_of(texts[i], DATE_ORDER_UNKNOWN), MOMENT_S, 0);
    assert_near(time_of("2024-03-31 14:04:05,250", DATE_ORDER_UNKNOWN), MOMENT_S + 0.25, 1e-6);
}

static void clocks_count_from_midnight(void **state)
{
    (void)state;
    assert_near(time_of("01:02:03.5", DATE_ORDER_UNKNOWN), 3723.5, 0);
    assert_near(time_of("12:00:01 AM", DATE_ORDER_UNKNOWN), 1, 0);
    assert_near(time_of("12:00:01 pm", DATE_ORDER_UNKNOWN), 43201, 0);
    assert_near(time_of("100:00:00", DATE_ORDER_UNKNOWN), 360000, 0);
    assert_near(time_of("2-01:00:00", DATE_ORDER_UNKNOWN), 176400, 0);
    assert_near(time_of("12:30.5", DATE_ORDER_UNKNOWN), 750.5, 0);
}

static void day_and_month_need_an_order(void **state)
{
    struct date date;

    (void)state;
    assert_true(date_parse("01/02/2024", DATE_ORDER_UNKNOWN, &date) && date.doubtful);
    assert_near(time_of("01/02/2024", DATE_DAY_FIRST), 1706745600, 0);
    assert_near(time_of("01/02/2024", DATE_MONTH_FIRST), 1704153600, 0);
    assert_near(time_of("02/02/2024", DATE_ORDER_UNKNOWN), 1706832000, 0);
    assert_true(date_parse("01/13/2024", DATE_ORDER_UNKNOWN, &date));
    assert_int_equal(date.shown, DATE_MONTH_FIRST);
}

static void other_texts_are_no_dates(void **state)
{
    static const char *const texts[] = {"",
                                        "12",
                                        "1.5",
                                        "1709287200",
                                        "2024-02-30",
                                        "2024-13-01",
                                        "2024-03",
                                        "24-03-01",
                                        "10:61:00",
                                        "Total",
                                        "March",
                                        "1.234.567",
                                        "10:00:0",
                                        "2024-03-01 25:00:00",
                                        "2024-03-01 10:00:00 IST"};
    struct date date;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        if (date_parse(texts[i], DATE_DAY_FIRST, &date))
            fail_msg("%s was read as %g", texts[i], date.time_s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_give_the_same_moment),
        cmocka_unit_test(clocks_count_from_midnight),
        cmocka_unit_test(day_and_month_need_an_order),
        cmocka_unit_test(other_texts_are_no_dates),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
