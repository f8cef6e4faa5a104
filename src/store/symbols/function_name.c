#include "store/symbols/function_name.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static char *(*demangler)(const char *symbol, char *room, size_t *length, int *status);

static void load_demangler(void)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_LOCAL);

    demangler = library ? dlsym(library, "__cxa_demangle") : NULL;
}

/* For free(). NULL where there is no C++ library, or the symbol is not C++. */
static char *demangle(const char *symbol)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int status;

    if (!text_starts_with(symbol, "_Z"))
        return NULL;
    pthread_once(&once, load_demangler);
    return demangler ? demangler(symbol, NULL, NULL, &status) : NULL;
}

/* The file and line tell overloads apart, in less room. */
static void cut_parameters(char *name)
{
    char *at = strrchr(name, ')');
    int depth = 0;

    for (; at && at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            return;
        }
    }
}

const char *function_name(struct arena *arena, const char *symbol)
{
    static const char MODULE_MARK[] = "_MOD_"; /* gfortran's: __MODULE_MOD_PROCEDURE */
    /* Compilers name their copies of a function NAME.constprop.0, NAME._omp_fn.1 and so on. */
    size_t length = strcspn(symbol, ".@");
    const char *plain =
        arena_printf(arena, "%.*s", (int)(length ? length : strlen(symbol)), symbol);
    const char *mark = text_starts_with(plain, "__") ? strstr(plain + 2, MODULE_MARK) : NULL;
    char *demangled = demangle(plain);

    if (demangled) {
        cut_parameters(demangled);
        plain = arena_text(arena, demangled);
        free(demangled);
    } else if (mark) {
        plain = arena_printf(arena, "%.*s::%s", (int)(mark - plain - 2), plain + 2,
                             mark + strlen(MODULE_MARK));
    }
    return plain;
}
