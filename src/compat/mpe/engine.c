#include "compat/mpe/engine.h"

#include <pthread.h>

#include "compat/twin.h"

struct engine engine;

/* A twin from another version of Sonde may lack an entry. This copy's then does nothing. */
static void *twins_or(const char *name, void *own)
{
    void *found = twin_find(name);

    return found ? found : own;
}

#define FIND(name) twins_or(#name, (void *)(name))
#define FIND_ENTRY(name) engine.name = FIND(sonde_probe_##name);

void engine_prepare(void)
{
    static _Atomic bool is_ready;
    /* Not pthread_once(), which libc has only since glibc 2.34. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    if (is_ready)
        return;
    pthread_mutex_lock(&lock);
    if (!is_ready) {
        const struct companion_view *(*view)(void) = FIND(sonde_companion_view);
        engine.companion = view();
        ENGINE_ENTRIES(FIND_ENTRY)
        is_ready = true;
    }
    pthread_mutex_unlock(&lock);
}

int probe_start_recorder(struct probe_settings *settings, int argc, char **argv)
{
    settings->trace = true;
    return !twin_is_loaded() && companion_join(COMPANION_MPE, settings, argc, argv) ? 0 : -1;
}
