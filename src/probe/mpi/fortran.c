/* A Fortran binding translates handles and calls the C function, whose wrapper then sees the
 * binding as its caller. So the program's calls of the binding go through a relay that notes the
 * true one.
 */
#include "probe/mpi/attach.h"
#include "probe/mpi/call.h"

__thread word fortran_site __attribute__((tls_model("initial-exec")));

/* No call has more than 14 arguments in Fortran, with the hidden lengths of its texts. */
typedef word binding_function(WORDS(14, AS_PARAMETER));

/* clang-format off */
#define SIXTEEN(X, high) \
    X(high##0) X(high##1) X(high##2) X(high##3) X(high##4) X(high##5) X(high##6) X(high##7) \
    X(high##8) X(high##9) X(high##a) X(high##b) X(high##c) X(high##d) X(high##e) X(high##f)
#define RELAYS(X) \
    SIXTEEN(X, 0x0) SIXTEEN(X, 0x1) SIXTEEN(X, 0x2) SIXTEEN(X, 0x3) SIXTEEN(X, 0x4) \
    SIXTEEN(X, 0x5) SIXTEEN(X, 0x6) SIXTEEN(X, 0x7) SIXTEEN(X, 0x8) SIXTEEN(X, 0x9) \
    SIXTEEN(X, 0xa) SIXTEEN(X, 0xb) SIXTEEN(X, 0xc) SIXTEEN(X, 0xd) SIXTEEN(X, 0xe) SIXTEEN(X, 0xf)
/* clang-format on */

static binding_function *bindings[256];

#define RELAY(number)                                           \
    static word relay_##number(WORDS(14, AS_PARAMETER))         \
    {                                                           \
        fortran_site = (word)__builtin_return_address(0);       \
        word result = bindings[number](WORDS(14, AS_ARGUMENT)); \
        fortran_site = 0;                                       \
        return result;                                          \
    }

RELAYS(RELAY)

#define RELAY_CASE(number) \
    case number:           \
        return (void *)relay_##number;

void *fortran_relay_to(void *binding)
{
    size_t count = sizeof(bindings) / sizeof(*bindings), at = 0;

    while (at < count && bindings[at] && bindings[at] != (binding_function *)binding)
        at++;
    if (at < count && !bindings[at])
        bindings[at] = (binding_function *)binding;
    switch (at) {
        RELAYS(RELAY_CASE)
    default:
        return NULL;
    }
}
