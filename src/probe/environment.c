#include "probe/environment.h"

#include <unistd.h>

#include "probe/memory.h"
#include "probe/words.h"

static const char *value_in(const char *entry, const char *name)
{
    const char *rest = words_after(entry, name);

    return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *environment_get(const char *name)
{
    for (char **entry = environ; entry && *entry; entry++)
        if (value_in(*entry, name))
            return value_in(*entry, name);
    return NULL;
}

/* Gives the number of entries that were copied. */
static size_t copy_without(char **to, const char *name)
{
    size_t count = 0;

    for (char **entry = environ; entry && *entry; entry++)
        if (!value_in(*entry, name))
            to[count++] = *entry;
    return count;
}

/* The first list stays as it is, since some runtimes find the auxiliary vector behind it. */
void environment_set(const char *name, const char *value)
{
    size_t count = 0;

    while (environ && environ[count])
        count++;
    size_t list_bytes = (count + 2) * sizeof(char *);
    char **list = probe_map_private(list_bytes + words_length(name) + words_length(value) + 2);
    if (!list)
        return;

    char *entry = (char *)list + list_bytes;
    words_put(words_put(words_put(entry, name), "="), value);
    list[copy_without(list, name)] = entry;
    environ = list;
}

void environment_remove(const char *name)
{
    if (environ)
        environ[copy_without(environ, name)] = NULL;
}
