/* All that -llmpe adds to a program. Its reference also keeps the linker from dropping the library
 * from a program that calls none of it. */
#include "compat/mpe/log.h"

/* Before the program's own constructors, which may start MPI. */
__attribute__((constructor(101))) static void ask_for_calls(void)
{
    sonde_mpe_log_calls();
}
