#include "unit.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "formats/number.h"

static void spellings_give_their_value_and_proof(void **state)
{
    static const struct {
        const char *text;
        double value;
        char decimal_mark, doubtful_mark;
        const char *suffix;
    } cases[] = {
        {"12", 12, 0, 0, ""},
        {"+12.5", 12.5, '.', 0, ""},
        {"-.5", -0.5, '.', 0, ""},
        {"\u22123", -3, 0, 0, ""},
        {"1.5E+03", 1500, '.', 0, ""},
        {"1.2e3", 1200, '.', 0, ""},
        {"12,5", 12.5, ',', 0, ""},
        {"1,5E+03", 1500, ',', 0, ""},
        {"0,125", 0.125, ',', 0, ""},
        {"1234,567", 1234.567, ',', 0, ""},
        {"1,234", 1.234, 0, ',', ""},
        {"1.234", 1.234, 0, '.', ""},
        {"1,234.5", 1234.5, '.', 0, ""},
        {"1,234,567", 1234567, '.', 0, ""},
        {"1.234,5", 1234.5, ',', 0, ""},
        {"1.234.567", 1234567, ',', 0, ""},
        {"1\u00a0234,5", 1234.5, ',', 0, ""},
        {"1 234", 1234, 0, 0, ""},
        {"1'234.25", 1234.25, '.', 0, ""},
        {"71%", 71, 0, 0, "%"},
        {"1,5 GiB", 1.5, ',', 0, "GiB"},
        {"2EB", 2, 0, 0, "EB"},
        {"0x10", 0, 0, 0, "x10"},
    };
    struct number number;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        if (!number_parse(cases[i].text, &number))
            fail_msg("%s was refused", cases[i].text);
        assert_near(number.value, cases[i].value, 0);
        assert_int_equal(number.decimal_mark, cases[i].decimal_mark);
        assert_int_equal(number.doubtful_mark, cases[i].doubtful_mark);
        assert_string_equal(number.suffix, cases[i].suffix);
    }
}

static void other_texts_are_no_numbers(void **state)
{
    static const char *const texts[] = {"",      "-",       "--1",         ".",     "n01",
                                        "1.2.3", "1,2,3",   "10.0.0.1",    "12 34", "1,234,56",
                                        "1,5.0", "about 3", "1234,567,890"};
    struct number number;

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        if (number_parse(texts[i], &number))
            fail_msg("%s was read as %g", texts[i], number.value);
}

static void scanning_agrees_with_the_c_library(void **state)
{
    (void)state;
    for (int i = 1; i < 20000; i++) {
        char text[64];
        double value;
        int digits = 1 + i % 22;
        snprintf(text, sizeof(text), "%.*g", digits, sin(i) * pow(10, i % 31 - 10));
        double expected = strtod(text, NULL);
        assert_int_equal(*number_scan(text, &value), '\0');
        assert_near(value, expected, digits <= 15 ? 0 : fabs(expected) * 4e-16);
    }
}

static void missing_values_are_known(void **state)
{
    (void)state;
    assert_true(number_is_missing("") && number_is_missing("nan") && number_is_missing("NULL"));
    assert_true(number_is_missing("n/a") && number_is_missing("#DIV/0!"));
    assert_false(number_is_missing("0") || number_is_missing("nano"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spellings_give_their_value_and_proof),
        cmocka_unit_test(other_texts_are_no_numbers),
        cmocka_unit_test(scanning_agrees_with_the_c_library),
        cmocka_unit_test(missing_values_are_known),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
