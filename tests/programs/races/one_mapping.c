/* ThreadSanitizer knows memory by its address. So the probe and the reader, which each map the
 * process's file, are here given one and the same mapping. The linker sends their calls here. */
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "races.h"
#include "wire/probe_file.h"

enum {
    WINDOW_BYTES = 64 << 20
};

#define DIVERTED(type, name, parameters)                      \
    type real_##name parameters __asm__("__real_" #name);     \
    type diverted_##name parameters __asm__("__wrap_" #name); \
    type diverted_##name parameters

/* The sanitizer's own: the probe has taken the plain name. */
void *watched_mmap(void *place, size_t bytes, int access, int flags, int fd,
                   off_t at) __asm__("__interceptor_mmap");

static char *window;
static pid_t owner;

DIVERTED(void *, mmap, (void *place, size_t bytes, int access, int flags, int fd, off_t at))
{
    if (!(flags & MAP_SHARED) || bytes == sizeof(struct probe_budget) ||
        (window && getpid() != owner))
        return watched_mmap(place, bytes, access, flags, fd, at);
    if (!window) {
        window = watched_mmap(NULL, WINDOW_BYTES, access, MAP_SHARED, fd, 0);
        owner = getpid();
    }
    require(window != MAP_FAILED && (size_t)at + bytes <= WINDOW_BYTES);
    return window + at;
}

DIVERTED(void *, mremap, (void *address, size_t bytes, size_t new_bytes, int flags))
{
    return address == window ? window : real_mremap(address, bytes, new_bytes, flags);
}

DIVERTED(int, munmap, (void *address, size_t bytes))
{
    return address == window ? 0 : real_munmap(address, bytes);
}

/* It must also learn of the probe's private mappings, or would take a new one for its forerunner.
 */
DIVERTED(long, syscall, (long number, ...))
{
    long a[6];
    va_list list;

    va_start(list, number);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(list, long);
    va_end(list);
    if (number == SYS_mmap)
        return (long)diverted_mmap((void *)a[0], (size_t)a[1], (int)a[2], (int)a[3], (int)a[4],
                                   a[5]);
    if (number == SYS_munmap)
        return diverted_munmap((void *)a[0], (size_t)a[1]);
    return real_syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
