/* For test programs that do not use cmocka. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

/* Unlike assert(), this holds in every type of build. */
#define require(condition)                                                      \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                            \
        }                                                                       \
    } while (0)
