#include "cli/skip.h"

#include <stdlib.h>

#include "collect/sampler.h"

const char *skip_from_environment(void)
{
    const char *list = getenv("SONDE_SKIP");
    struct error error;

    if (sampler_check_skip(list, &error) == 0)
        return list;
    error_format_prefix(&error, "SONDE_SKIP is ignored");
    error_print(&error);
    return NULL;
}
