#include "formats/accounting/accounting.h"

#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "formats/accounting/reading.h"

static int read_source(struct source *source, const struct accounting_options *options,
                       const struct accounting_visitor *visitor, struct error *error)
{
    static int (*const readers[])(struct reading *) = {keyed_read, sacct_json_read, swf_read,
                                                       job_list_read};
    struct reading reading = {.source = source,
                              .fields = options ? options->fields : NULL,
                              .visitor = visitor,
                              .error = error};
    int status = 0;

    for (size_t i = 0; status == 0 && i < ARRAY_LENGTH(readers); i++)
        status = readers[i](&reading);
    source_close(source);
    return status;
}

int accounting_read(const char *path, const struct accounting_options *options,
                    const struct accounting_visitor *visitor, struct error *error)
{
    struct source source;
    struct stat status;

    path = strcmp(path, "-") == 0 ? "/dev/stdin" : path;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    if (source_open(&source, path, error) < 0)
        return -1;
    return read_source(&source, options, visitor, error);
}

int accounting_read_text(const char *text, const struct accounting_options *options,
                         const struct accounting_visitor *visitor, struct error *error)
{
    struct source source;

    if (source_open_text(&source, text, error) < 0)
        return -1;
    return read_source(&source, options, visitor, error);
}
