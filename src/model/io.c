#include "model/io.h"

#include <string.h>

#include "model/job.h"

/* Passes everything on to another visitor, later by an offset. */
struct shift {
    const struct io_visitor *visitor;
    double offset_s;
};

static int shift_file_cb(void *context, const struct io_file *file, struct error *error)
{
    const struct shift *shift = context;
    const struct counter_names *names = &io_module_names[file->module];
    struct io_file moved = *file;

    for (size_t i = 0; i < names->timer_count; i++)
        if (moved.timers[i] > 0 && strstr(names->timers[i], "TIMESTAMP"))
            moved.timers[i] += shift->offset_s;
    return shift->visitor->file(shift->visitor->context, &moved, error);
}

static int shift_operation_cb(void *context, const struct io_operation *operation,
                              struct error *error)
{
    const struct shift *shift = context;
    struct io_operation moved = *operation;

    moved.start_s += shift->offset_s;
    moved.end_s += shift->offset_s;
    return shift->visitor->operation(shift->visitor->context, &moved, error);
}

static int shift_heat_cb(void *context, const struct io_heat *heat, struct error *error)
{
    const struct shift *shift = context;
    struct io_heat moved = *heat;

    moved.start_s += shift->offset_s;
    return shift->visitor->heat(shift->visitor->context, &moved, error);
}

static int pass_stripes_cb(void *context, const struct io_stripes *stripes, struct error *error)
{
    const struct shift *shift = context;

    return shift->visitor->stripes(shift->visitor->context, stripes, error);
}

int io_visit(const struct job *job, const struct io_visitor *visitor, struct error *error)
{
    struct shift shift = {visitor, job->io.offset_s};
    struct io_visitor shifted = {
        .file = visitor->file ? shift_file_cb : NULL,
        .operation = visitor->operation ? shift_operation_cb : NULL,
        .heat = visitor->heat ? shift_heat_cb : NULL,
        .stripes = visitor->stripes ? pass_stripes_cb : NULL,
        .context = &shift,
    };

    if (!job->io.visit)
        return 0;
    return job->io.visit(job->io.source, shift.offset_s != 0 ? &shifted : visitor, error);
}

const struct io_mount *io_mount_of(const struct job_io *io, const char *path)
{
    const struct io_mount *best = NULL;
    size_t best_length = 0;

    for (size_t i = 0; i < io->mount_count; i++) {
        const char *mount = io->mounts[i].path;
        size_t length = strlen(mount);
        if (length > best_length && strncmp(path, mount, length) == 0 &&
            (mount[length - 1] == '/' || path[length] == '/' || !path[length])) {
            best = &io->mounts[i];
            best_length = length;
        }
    }
    return best;
}
