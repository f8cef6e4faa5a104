#include "store/symbols/elfutils.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#include "base/array.h"

static const struct {
    const char *name;
    size_t offset;
} members[] = {
#define ELFUTILS_ROW(name) {#name, offsetof(struct elfutils, name)},
    ELFUTILS_CALLS(ELFUTILS_ROW)
#undef ELFUTILS_ROW
};

static bool find_calls(void *library, struct elfutils *calls)
{
    for (size_t i = 0; i < ARRAY_LENGTH(members); i++) {
        void *address = dlsym(library, members[i].name);
        if (!address)
            return false;
        memcpy((char *)calls + members[i].offset, &address, sizeof(address));
    }
    return calls->elf_version(EV_CURRENT) != EV_NONE;
}

static const struct elfutils *loaded;

static void load(void)
{
    static struct elfutils calls;
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);

    loaded = library && find_calls(library, &calls) ? &calls : NULL;
}

const struct elfutils *elfutils_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    return loaded;
}
