/* What MPE calls the things that it logs by itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "MPI_Send", or "" for none. */
struct call_name {
    char text[40];
};

/* By MPE 2's number of a built-in state, for logs that end before their definitions. */
struct call_name mpe_call_of_state(int32_t state);
/* By MPE 1's name, such as "SEND". */
struct call_name mpe_call_of_capitals(const char *name);
/* Whether a state or event of that name only shows the logging library at work. */
bool mpe_is_bookkeeping(const char *name);
