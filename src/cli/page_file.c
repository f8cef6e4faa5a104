#include "cli/page_file.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "report/page.h"

static bool file_starts_with(const char *path, const char *prefix)
{
    char start[32] = "";
    FILE *file = fopen(path, "re");

    if (!file)
        return false;
    start[fread(start, 1, sizeof(start) - 1, file)] = '\0';
    fclose(file);
    return text_starts_with(start, prefix);
}

int page_file_check(const char *path, struct operands inputs, struct error *error)
{
    struct stat output, input;
    bool holds_data = stat(path, &output) == 0 && S_ISREG(output.st_mode) && output.st_size > 0;

    for (size_t i = 0; holds_data && i < inputs.count; i++)
        if (stat(inputs.items[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return error_set(error, "%s is an input; name another file with -o", path);
    if (text_ends_with(path, ".sonde") || (holds_data && file_starts_with(path, "SQLite format")))
        return error_set(error, "%s names a record; name another file with -o", path);
    if (holds_data && !text_ends_with(path, ".html") && !file_starts_with(path, PAGE_SIGNATURE))
        return error_set(error, "%s exists and is not a report; name another file with -o", path);
    return 0;
}

void page_file_announce(const char *path)
{
    char name[PATH_MAX];

    if (strcmp(path, "-") == 0)
        return;
    snprintf(name, sizeof(name), "%s", path);
    text_make_printable(name);
    fprintf(strcmp(path, "/dev/stdout") == 0 ? stderr : stdout, "Wrote %s\n", name);
}
