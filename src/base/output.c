#include "base/output.h"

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
    } else {
        int descriptor = draft_begin(&output->draft, path);
        if (descriptor >= 0 && !(output->stream = fdopen(descriptor, "w")))
            close(descriptor);
        if (!output->stream)
            draft_end(&output->draft);
    }
    return output->stream ? 0 : error_errno(error, "cannot write %s", path);
}

int output_close(struct output *output, int status, struct error *error)
{
    int failed = fflush(output->stream) | ferror(output->stream);

    if (output->stream != stdout)
        failed |= fclose(output->stream);
    if (status == 0 && !failed && output->draft.path) {
        draft_seal(&output->draft, output->path);
        failed = rename(output->draft.path, output->path);
    }
    if (status == 0 && failed)
        status = error_errno(error, "cannot write %s", output->path);
    draft_end(&output->draft);
    return status;
}
