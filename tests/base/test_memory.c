#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"

static void arrays_keep_their_items_as_they_grow(void **state)
{
    int *items = NULL;
    size_t count = 0;

    (void)state;
    for (int i = 0; i < 1000; i++)
        *ARRAY_APPEND(items, count) += i;
    for (int i = 0; i < 1000; i++)
        assert_int_equal(items[i], i);
    free(items);
}

static void a_failed_buffer_stays_failed(void **state)
{
    struct buffer buffer = {0};

    (void)state;
    buffer_printf(&buffer, "%300s", "end");
    assert_int_equal(buffer.length, 300);
    assert_string_equal(buffer.data + 297, "end");
    assert_null(buffer_reserve(&buffer, SIZE_MAX));
    buffer_add(&buffer, "more");
    assert_int_equal(buffer.length, 300);
    assert_null(buffer_take(&buffer));
}

static void an_arena_outlives_the_one_that_it_absorbed(void **state)
{
    struct arena first = {0}, second = {0};
    const char *text = arena_printf(&second, "%d", 42);
    char *large = arena_alloc(&second, 1, 1 << 20);

    (void)state;
    arena_absorb(&first, &second);
    arena_release(&second);
    assert_int_equal(large[(1 << 20) - 1], 0);
    assert_string_equal(text, "42");
    assert_null(arena_alloc(&first, SIZE_MAX / 2, 4));
    assert_true(first.failed);
    arena_release(&first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_keep_their_items_as_they_grow),
        cmocka_unit_test(a_failed_buffer_stays_failed),
        cmocka_unit_test(an_arena_outlives_the_one_that_it_absorbed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
