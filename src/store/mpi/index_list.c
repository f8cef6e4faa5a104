#include "store/mpi/index_list.h"

#include "model/mpi.h"

void index_list_put(struct buffer *out, struct index_list list)
{
    bytes_put_varint(out, list.count);
    for (size_t i = 0; i < list.count; i++)
        bytes_put_signed(out, (int64_t)list.indices[i] - (i ? list.indices[i - 1] : 0));
}

struct index_list index_list_take(struct bytes *in, size_t limit, struct arena *arena)
{
    uint64_t count = bytes_take_varint(in), index = 0;
    struct index_list list = index_list_create(arena, count <= in->length ? count : 0);

    in->failed |= list.count != count;
    for (size_t i = 0; i < list.count; i++) {
        index += (uint64_t)bytes_take_signed(in);
        in->failed |= index >= limit && (int64_t)index != MPI_NONE;
        list.indices[i] = (int32_t)index;
    }
    return list;
}

struct index_list index_list_create(struct arena *arena, size_t count)
{
    struct index_list list = {count ? arena_alloc(arena, count, sizeof(int32_t)) : NULL, 0};

    while (list.indices && list.count < count)
        list.indices[list.count++] = MPI_NONE;
    return list;
}
