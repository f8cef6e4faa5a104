#include "base/output.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int output_open(struct output *output, const char *path, struct error *error)
{
    struct stat status;

    if (!path || strcmp(path, "-") == 0) {
        *output = (struct output){.stream = stdout, .path = "standard output"};
        return 0;
    }
    *output = (struct output){.path = path};
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        output->stream = fopen(path, "we");
    } else if (asprintf(&output->temporary_path, "%s.%d.tmp", path, (int)getpid()) < 0) {
        return error_no_memory(error);
    } else if (!(output->stream = fopen(output->temporary_path, "wxe"))) {
        free(output->temporary_path);
    }
    return output->stream ? 0 : error_errno(error, "cannot write %s", path);
}

int output_close(struct output *output, int status, struct error *error)
{
    int failed = fflush(output->stream) | ferror(output->stream);

    if (output->stream != stdout)
        failed |= fclose(output->stream);
    if (status == 0 && !failed && output->temporary_path)
        failed = rename(output->temporary_path, output->path);
    if (status == 0 && failed)
        status = error_errno(error, "cannot write %s", output->path);
    if (status < 0 && output->temporary_path)
        unlink(output->temporary_path);
    free(output->temporary_path);
    return status;
}
