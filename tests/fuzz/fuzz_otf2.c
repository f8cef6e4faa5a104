/* OTF2 archives. They have a target of their own, since each takes a process to read. */
#include <pthread.h>
#include <unistd.h>

#include "fuzz/foreign.h"

/* The less memory the sanitizer holds back, the less each fork copies. libotf2 asks for whatever a
 * damaged anchor says, and copes with a refusal. */
const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "quarantine_size_mb=4:max_allocation_size_mb=512:allocator_may_return_null=1";
}

/* Under libFuzzer, the sanitizer puts a child's complaints in the working folder. */
static void leave_working_folder(void)
{
    require(chdir(fuzz_folder()) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static bool has_started;

    if (!has_started)
        has_started = pthread_atfork(NULL, NULL, leave_working_folder) == 0;
    const char *path = foreign_save(data, size);

    /* What follows the reading takes most of the time, and other targets try it too. */
    if (size % 8 == 5)
        foreign_read(path, (const char *[]){"otf2", NULL});
    else
        job_destroy(foreign_open(path));
    return 0;
}
