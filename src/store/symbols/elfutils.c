#include "store/symbols/elfutils.h"

#include <dlfcn.h>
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

const struct elfutils *elfutils_load(void)
{
    static struct elfutils calls;
    static bool tried, loaded;

    if (!tried) {
        void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
        loaded = library && find_calls(library, &calls);
        tried = true;
    }
    return loaded ? &calls : NULL;
}
