/* What every fuzz target includes. See docs/testing.md. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "require.h"

/* Each target defines this, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The bytes with a NUL after them, for the caller to free. */
char *fuzz_text(const uint8_t *data, size_t size);

/* A folder of this process's own, which is removed at its exit. */
const char *fuzz_folder(void);
/* Writes a file in that folder, with the folders that `name` needs. The path holds until the next
 * call. */
const char *fuzz_file(const char *name, const void *data, size_t size);
/* Removes all that is in the folder. */
void fuzz_empty_folder(void);
