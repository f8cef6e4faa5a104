#include "compat/twin.h"

#include <link.h>
#include <stddef.h>

#include "compat/companion_client.h"
#include "probe/next.h"
#include "probe/words.h"

static const struct link_map *first_to_export(const char *name)
{
    const struct link_map *library = _r_debug.r_map;

    while (library && !probe_find_in(library, name))
        library = library->l_next;
    return library;
}

static const struct link_map *look_for_twin(void)
{
    for (const struct link_map *library = _r_debug.r_map; library; library = library->l_next)
        if (words_after_last(library->l_name, "libsonde-probe.so"))
            return library;
    /* Only the stand-in for Darshan exports this. */
    const struct link_map *darshan = first_to_export(COMPANION_VIEW_SYMBOL);
    return darshan && darshan->l_ld != _DYNAMIC ? darshan : NULL;
}

static const struct link_map *twin(void)
{
    static const struct link_map *_Atomic found;
    static _Atomic bool has_looked;

    if (!has_looked) {
        found = look_for_twin();
        has_looked = true;
    }
    return found;
}

bool twin_is_loaded(void)
{
    return twin();
}

void *twin_find(const char *name)
{
    return twin() ? probe_find_in(twin(), name) : NULL;
}

void *twin_find_anywhere(const char *name)
{
    const struct link_map *library = first_to_export(name);

    return library ? probe_find_in(library, name) : NULL;
}

/* The linker sends the probe's calls of these three here: see compat.cmake. */
#define DIVERTED(type, name, parameters)                  \
    type real_##name parameters __asm__("__real_" #name); \
    type wrap_##name parameters __asm__("__wrap_" #name); \
    type wrap_##name parameters

DIVERTED(bool, probe_is_running, (void))
{
    return !twin() && real_probe_is_running();
}

DIVERTED(bool, probe_member_join, (struct probe_settings * settings, bool has_folder, bool is_rank))
{
    return !twin() && real_probe_member_join(settings, has_folder, is_rank);
}

DIVERTED(void, mpi_attach, (void))
{
    if (!twin())
        real_mpi_attach();
}
