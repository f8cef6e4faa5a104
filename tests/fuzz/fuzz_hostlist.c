#include <string.h>

#include "base/hostlist.h"
#include "fuzz/fuzz.h"

enum {
    MOST_NAMES = 300
};

/* The quick ways to look into a list must agree with expanding it, and folding loses no name. */
static void check_names(const char *list, long count)
{
    struct buffer expanded = {0}, folded = {0};
    const char *names[MOST_NAMES];
    char first[HOSTLIST_MAX_NAME_BYTES];

    require(hostlist_expand(&expanded, list) == count);
    names[0] = expanded.data;
    for (long i = 1; i < count; i++)
        names[i] = names[i - 1] + strlen(names[i - 1]) + 1;
    require(hostlist_first(list, first) && strcmp(first, names[0]) == 0);

    hostlist_format(&folded, names, (size_t)count);
    for (long i = 0; i < count; i++) {
        require(hostlist_holds(list, names[i]));
        require(hostlist_holds(buffer_text(&folded), names[i]));
    }
    buffer_release(&expanded);
    buffer_release(&folded);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *list = fuzz_text(data, size);
    long count = hostlist_count(list);

    if (count > 0 && count <= MOST_NAMES)
        check_names(list, count);
    free(list);
    return 0;
}
