#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "report/timeline/sorter.h"
#include "unit.h"

enum {
    BANDS = 5,
    /* They take more than a scratch keeps in memory. */
    ITEMS = 400000,
    RUN_ITEMS = 30011,
};

/* All about an item follows from its number. Band 2 stays empty. */
static struct item numbered(int64_t number)
{
    uint64_t noise = (uint64_t)number * 0x9e3779b97f4a7c15;
    uint32_t lane = (uint32_t)(noise >> 8) % ((BANDS - 1) * BAND_LANES);
    int64_t start_ns = (int64_t)(noise >> 24) - (INT64_C(1) << 39);

    return (struct item){
        .start_ns = start_ns,
        .end_ns = start_ns + number % 1000 - 10,
        .details = {[DETAIL_BYTES] = number, [DETAIL_TAG] = -number, [DETAIL_TEXT] = INT64_MAX},
        .lane = lane < 2 * BAND_LANES ? lane : lane + BAND_LANES,
        .category = (uint32_t)number % 300,
        .depth = (uint32_t)number % 7,
        .type = (enum item_type)(number % 4),
    };
}

static int add_all(struct sorter *sorter, struct error *error)
{
    for (int64_t number = 0; number < ITEMS; number++) {
        struct item item = numbered(number);
        if (sorter_add(sorter, &item, error) < 0)
            return -1;
    }
    return sorter_finish(sorter, error);
}

static void test_gives_each_item_back_by_band_and_start(void **state)
{
    struct sorter *sorter = sorter_create(RUN_ITEMS);
    static bool is_taken[ITEMS];
    struct error error;
    struct item item;
    size_t count = 0;

    (void)state;
    assert_int_equal(add_all(sorter, &error), 0);
    for (uint32_t band = 0; band < BANDS; band++)
        for (int64_t last_ns = INT64_MIN; sorter_take(sorter, band, &item, &error) == 1; count++) {
            int64_t number = item.details[DETAIL_BYTES];
            struct item added = numbered(number);
            assert_memory_equal(&item, &added, sizeof(item));
            assert_int_equal(item.lane / BAND_LANES, band);
            assert_true(item.start_ns >= last_ns && !is_taken[number]);
            is_taken[number] = true;
            last_ns = item.start_ns;
        }
    assert_int_equal(count, ITEMS);
    sorter_destroy(sorter);
}

static void test_names_a_folder_that_it_cannot_use(void **state)
{
    struct sorter *sorter = sorter_create(RUN_ITEMS);
    struct error error;

    (void)state;
    setenv("TMPDIR", "/nonexistent/place", 1);
    assert_int_equal(add_all(sorter, &error), -1);
    unsetenv("TMPDIR");
    assert_non_null(strstr(error.text, "/nonexistent/place (TMPDIR"));
    sorter_destroy(sorter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_gives_each_item_back_by_band_and_start),
        cmocka_unit_test(test_names_a_folder_that_it_cannot_use),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
