/* CLOG2 and its spill files, CLOG and SLOG2. */
#include "fuzz/foreign.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    foreign_read(foreign_save(data, size), (const char *[]){"clog2", "perfetto", NULL});
    return 0;
}
