#include "compat/twin.h"

#include <link.h>
#include <stddef.h>

/* Not libc's functions, which a sanitizer may wrap and not yet be ready for. */
static bool holds(const char *text, const char *word)
{
    for (; *text; text++) {
        size_t at = 0;
        while (word[at] && word[at] == text[at])
            at++;
        if (!word[at])
            return true;
    }
    return false;
}

bool twin_is_loaded(void)
{
    static _Atomic enum {
        UNKNOWN,
        LOADED,
        ABSENT
    } twin;

    if (twin == UNKNOWN) {
        const struct link_map *library = _r_debug.r_map;
        while (library && !holds(library->l_name, "libsonde-probe.so"))
            library = library->l_next;
        twin = library ? LOADED : ABSENT;
    }
    return twin == LOADED;
}

/* The linker sends the probe's calls of probe_is_running() here: see compat.cmake. */
bool twin_real_is_running(void) __asm__("__real_probe_is_running");
bool twin_wrap_is_running(void) __asm__("__wrap_probe_is_running");

bool twin_wrap_is_running(void)
{
    return !twin_is_loaded() && twin_real_is_running();
}
