/* One wrapper for each row of the table. It only hands its arguments to its shape. */
#include "probe/mpi/attach.h"
#include "probe/mpi/shapes.h"

#define WRAPPER_FOR(function, entry, shape, traits)                                  \
    static int function(WORDS(WIDTH_##shape, AS_PARAMETER))                          \
    {                                                                                \
        word a[] = {WORDS(WIDTH_##shape, AS_ARGUMENT)};                              \
        return shape_##shape(a, (word)__builtin_return_address(0), (entry), traits); \
    }
#define ONE_WRAPPER(name, shape, traits) WRAPPER_FOR(wrap_##name, 2 * CALL_##name, shape, traits)
#define TWO_WRAPPERS(name, shape, traits) \
    ONE_WRAPPER(name, shape, traits)      \
    WRAPPER_FOR(wrap_##name##_c, 2 * CALL_##name + 1, shape, traits)

PROBE_MPI_CALLS(ONE_WRAPPER, TWO_WRAPPERS)

#define ONE_CASE(name, shape, traits) \
    case 2 * CALL_##name:             \
        return (void *)wrap_##name;
#define TWO_CASES(name, shape, traits) \
    ONE_CASE(name, shape, traits)      \
    case 2 * CALL_##name + 1:          \
        return (void *)wrap_##name##_c;

/* Not an array, which the loader would have to adjust at the start of every program. */
void *wrapper_of(unsigned entry)
{
    switch (entry) {
        PROBE_MPI_CALLS(ONE_CASE, TWO_CASES)
    default:
        return NULL;
    }
}

const char *call_name(unsigned call)
{
    PROBE_MPI_NAMES(names);

    return names[call];
}
