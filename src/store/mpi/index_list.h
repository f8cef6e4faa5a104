/* A list of indices as bytes: its length, and each one's step from the last, which packs well. */
#pragma once

#include "base/arena.h"
#include "wire/bytes.h"

struct index_list {
    int32_t *indices;
    size_t count;
};

void index_list_put(struct buffer *out, struct index_list list);
/* Fails `in` unless each is MPI_NONE or below the limit, and when out of memory. */
struct index_list index_list_take(struct bytes *in, size_t limit, struct arena *arena);
/* A list of nothing but MPI_NONE, which is empty when out of memory. */
struct index_list index_list_create(struct arena *arena, size_t count);
