/* A function's name as its programmer wrote it. */
#pragma once

#include "base/arena.h"

/* From the linker's name: "Grid::exchange" for C++, and "halo::exchange" in a Fortran module. */
const char *function_name(struct arena *arena, const char *symbol);
