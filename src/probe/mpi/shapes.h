/* The functions that do the work of the wrappers: one for each shape in wire/probe_mpi_calls.h. */
#pragma once

#include "probe/mpi/library.h"

/* A row's traits. The lowest four bits hold a kind or the place of an argument, by its shape. */
enum {
    TRAIT_KIND = 15,
    NONBLOCKING = 1 << 4,
    WRITES = 1 << 5,
    REPLACES = 1 << 6,
    MANY = 1 << 7,
    MATCHES = 1 << 8,
    NEIGHBOURS = 1 << 9,
    COPIES = 1 << 10,
    BY_MEMBERS = 1 << 11, /* only the new communicator's members take part */
    TAGGED = 1 << 12,
    ALLOCATES = 1 << 13,
    WINDOW = 1 << 14,
    DOES_IO = 1 << 15,
    AT_OFFSET = 1 << 16,
    ENDS_SPLIT = 1 << 17,
};

/* The place of the argument that receives the new handle. */
#define AT(place) (place)

enum collective_kind {
    BARRIER,
    BROADCAST,
    REDUCE,
    ALL_REDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_V,
    GATHER,
    GATHER_V,
    SCATTER,
    SCATTER_V,
    ALL_GATHER,
    ALL_GATHER_V,
    ALL_TO_ALL,
    ALL_TO_ALL_V,
    ALL_TO_ALL_W,
};

enum access_kind {
    PUT,
    GET,
    ACCUMULATE,
    GET_ACCUMULATE,
    FETCH,
    SWAP,
    LOCK,
    FLUSH,
};

enum file_kind {
    META,
    CLOSE,
    SYNC,
    VIEW,
    HINT,
};

/* How many words each shape takes and passes on. On x86-64 and aarch64 a function cannot tell that
 * it was given more than it has parameters, so one width serves several. */
// clang-format off
#define SHAPES(X) \
    X(init) X(finalize) X(timed) X(control) X(type_free) X(send) X(start_send) X(receive) \
    X(start_receive) X(exchange) X(prepare) X(start) X(probe) X(receive_matched) X(wait) \
    X(wait_any) X(wait_all) X(wait_some) X(test) X(test_any) X(test_all) X(test_some) X(peek) \
    X(cancel) X(request_free) X(collective) X(comm_create) X(comm_free) X(win_create) X(access) \
    X(file_open) X(file_other) X(file_transfer)
// clang-format on

#define WIDTH_init 6
#define WIDTH_finalize 6
#define WIDTH_timed 10
#define WIDTH_control 6
#define WIDTH_type_free 6
#define WIDTH_send 6
#define WIDTH_start_send 7
#define WIDTH_receive 7
#define WIDTH_start_receive 7
#define WIDTH_exchange 13
#define WIDTH_prepare 7
#define WIDTH_start 6
#define WIDTH_probe 6
#define WIDTH_receive_matched 6
#define WIDTH_wait 6
#define WIDTH_wait_any 6
#define WIDTH_wait_all 6
#define WIDTH_wait_some 6
#define WIDTH_test 6
#define WIDTH_test_any 6
#define WIDTH_test_all 6
#define WIDTH_test_some 6
#define WIDTH_peek 6
#define WIDTH_cancel 6
#define WIDTH_request_free 6
#define WIDTH_collective 10
#define WIDTH_comm_create 10
#define WIDTH_comm_free 6
#define WIDTH_win_create 6
#define WIDTH_access 13
#define WIDTH_file_open 6
#define WIDTH_file_other 6
#define WIDTH_file_transfer 6

/* `a` holds the arguments, in the wrapper's frame, and `site` is its return address. */
#define SHAPE(name) int shape_##name(word *a, word site, unsigned entry, unsigned traits)
#define SHAPE_DECLARATION(name) SHAPE(name);
SHAPES(SHAPE_DECLARATION)

#define WORDS_6(X) X(0), X(1), X(2), X(3), X(4), X(5)
#define WORDS_7(X) WORDS_6(X), X(6)
#define WORDS_10(X) WORDS_7(X), X(7), X(8), X(9)
#define WORDS_13(X) WORDS_10(X), X(10), X(11), X(12)
#define WORDS_14(X) WORDS_13(X), X(13)
#define WORDS(width, X) WORDS_EXPANDED(width, X)
#define WORDS_EXPANDED(width, X) WORDS_##width(X)
#define AS_PARAMETER(place) word a##place
#define AS_ARGUMENT(place) a##place
#define AS_ELEMENT(place) a[place]

/* Within a shape: calls the library's own function. */
#define FORWARD(name)                                                       \
    ((int (*)(WORDS(WIDTH_##name, AS_PARAMETER)))library.functions[entry])( \
        WORDS(WIDTH_##name, AS_ELEMENT))

static inline int64_t as_count(word value, unsigned entry)
{
    return entry % 2 ? (int64_t)value : (int32_t)value;
}

static inline int32_t int_at(word array, int64_t index)
{
    return ((const int32_t *)as_pointer(array))[index];
}
