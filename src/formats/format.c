#include "formats/format.h"

struct job *format_read(const char *path, struct error *error)
{
    (void)path;
    error_format(error, "not a format that Sonde reads");
    return NULL;
}

int format_each_job(const char *path, int (*visit)(const char *path, void *context), void *context,
                    struct error *error)
{
    (void)error;
    return visit(path, context);
}
