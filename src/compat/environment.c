#include "compat/environment.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const char *value_in(const char *entry, const char *name)
{
    size_t length = strlen(name);

    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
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
    char **list = mmap(NULL, list_bytes + strlen(name) + strlen(value) + 2, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (list == MAP_FAILED)
        return;

    char *entry = (char *)list + list_bytes;
    stpcpy(stpcpy(stpcpy(entry, name), "="), value);
    list[copy_without(list, name)] = entry;
    environ = list;
}

void environment_remove(const char *name)
{
    if (environ)
        environ[copy_without(environ, name)] = NULL;
}
