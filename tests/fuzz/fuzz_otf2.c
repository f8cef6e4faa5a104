/* OTF2 archives. They have a target of their own, since each takes a process to read. */
#include "fuzz/foreign.h"

/* The less memory the sanitizer holds back, the less each fork copies. libotf2 asks for whatever a
 * damaged anchor says, and copes with a refusal. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=4:max_allocation_size_mb=512:allocator_may_return_null=1";
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = foreign_save(data, size);

    /* What follows the reading takes most of the time, and other targets try it too. */
    if (size % 8 == 5)
        foreign_read(path, (const char *[]){"otf2", NULL});
    else
        job_destroy(foreign_open(path));
    return 0;
}
