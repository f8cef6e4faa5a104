/* Arrays that grow: a pointer and a count, both zero at first, released with free(). */
#pragma once

#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Adds a zeroed element and gives its address, or NULL when out of memory. Earlier elements may
 * move. The capacity follows from the count, so only this may allocate the array. */
#define ARRAY_APPEND(items, count) \
    ((__typeof__(items))array_append(&(items), &(count), sizeof(*(items))))

void *array_append(void *items_address, size_t *count, size_t item_bytes);
