/* The MPI library that the process has loaded: its constants, and its functions. */
#pragma once

#include "probe/machine.h"
#include "probe/mpi/abi.h"
#include "probe/words.h"
#include "wire/probe_mpi.h"

/* What the probe asks MPI. None of these communicates. */
#define LIBRARY_QUERIES(X)   \
    X(Comm_rank)             \
    X(Comm_size)             \
    X(Comm_test_inter)       \
    X(Comm_remote_size)      \
    X(Comm_group)            \
    X(Comm_remote_group)     \
    X(Group_translate_ranks) \
    X(Group_free)            \
    X(Type_size_x)           \
    X(Query_thread)          \
    X(Topo_test)             \
    X(Cartdim_get) X(Graph_neighbors_count) X(Dist_graph_neighbors_count) X(Get_library_version)

#define QUERY_ENUMERATOR(name) QUERY_##name,
enum library_query {
    LIBRARY_QUERIES(QUERY_ENUMERATOR) QUERY_COUNT
};

/* An entry is a call's number, doubled, plus one for its form with large counts. */
enum {
    LIBRARY_ENTRIES = 2 * PROBE_MPI_CALL_COUNT
};

struct library {
    struct abi abi;
    void *functions[LIBRARY_ENTRIES], *queries[QUERY_COUNT];
    bool is_known;
    char file_name[64];
};

extern HIDDEN struct library library;

#define ASK(query, ...) ASK_PADDED(query, __VA_ARGS__, 0, 0, 0, 0)
#define ASK_PADDED(query, a, b, c, d, e, ...)                                \
    ((int (*)(word, word, word, word, word))library.queries[QUERY_##query])( \
        (word)(a), (word)(b), (word)(c), (word)(d), (word)(e))

static inline void *as_pointer(word value)
{
    return (void *)value;
}

static inline word as_handle(word value)
{
    return value & library.abi.handle_mask;
}

static inline word handle_at(word array, int64_t index)
{
    return library.abi.handle_bytes == 4 ? ((const uint32_t *)as_pointer(array))[index]
                                         : ((const word *)as_pointer(array))[index];
}

/* Whether MPI can be asked about it without raising an error that the program would not have had.
 */
static inline bool handle_is_usable(word handle, enum abi_handle null)
{
    return handle != 0 && handle != library.abi.handles[null];
}
