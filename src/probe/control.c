/* Wrappers of calls that do no I/O, but change what the probe may assume. */
#include <sys/prctl.h>

#include "probe/next.h"
#include "probe/thread.h"

/* A signal handler that jumps away ends the call that it interrupted. */
#define JUMP(name)                                \
    WRAPPER(void, name, (void *place, int value)) \
    {                                             \
        probe_thread_abandon_calls();             \
        NEXT(name)(place, value);                 \
    }

JUMP(longjmp)
JUMP(_longjmp)
JUMP(siglongjmp)
JUMP(__longjmp_chk)

/* A seccomp filter may kill the program for a system call of the probe's. Giving up privileges is
 * the step before a filter that is installed by seccomp(), for which libc has no function to wrap.
 */
WRAPPER(int, prctl, (int option, long a, long b, long c, long d))
{
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS ||
        (option == PR_SET_TSC && (int)a == PR_TSC_SIGSEGV))
        probe_stop();
    return NEXT(prctl)(option, a, b, c, d);
}
