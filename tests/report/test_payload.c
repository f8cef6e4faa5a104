#include "base/array.h"
#include "model/mpi.h"
#include "report/timeline/payload.h"
#include "unit.h"

static void test_puts_payloads_into_words(void **state)
{
    static const struct {
        const char *format, payload[TRACE_PAYLOAD_BYTES], *words;
    } cases[] = {
        {"%h and %d", "\xff\xfe\0\0\1\0", "-2 and 256"},
        {"%l %x", "\xff\xff\xff\xff\xff\xff\xff\xfd\0\0\0\xab", "-3 0xab"},
        {"%e %E", "\x3f\xc0\0\0\x40\x04", "1.5 2.5"},
        {"<%s> 100%", "\0\2hi", "<hi> 100%"},
        {"%s", "\0\x40hi", "?"},
        {"%l%l%l%l %d", "", "0000 ?"},
        {"%n%", "", "%n%"},
        {NULL, "label\0\x01", "label"},
        {NULL, "\x01\x80", "0x0180"},
        {NULL, "", ""},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct buffer words = {0};
        payload_describe(&words, cases[i].format, cases[i].payload);
        assert_string_equal(buffer_text(&words), cases[i].words);
        buffer_release(&words);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_puts_payloads_into_words)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
