/* Darshan's logs, and the text that darshan-parser makes of them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/output.h"
#include "formats/darshan/encode.h"
#include "formats/darshan/listing.h"
#include "formats/darshan/log.h"
#include "formats/darshan/timeline.h"
#include "formats/darshan/visit.h"
#include "formats/format.h"

static bool is_analysed(const struct darshan_log *log, enum darshan_module module)
{
    return darshan_log_has(log, module) && (darshan_modules[module].shape != DARSHAN_COUNTERS ||
                                            darshan_interface(module) != IO_MODULE_COUNT);
}

static void list_module(struct buffer *list, enum darshan_module module)
{
    buffer_add(list, list->length ? ", " : "");
    if (darshan_modules[module].name)
        buffer_add(list, darshan_modules[module].name);
    else
        buffer_printf(list, "number %d", module);
}

static void warn_of_modules(struct job *job, const struct darshan_log *log)
{
    struct buffer skipped = {0}, truncated = {0};

    for (enum darshan_module module = 0; (int)module < DARSHAN_SLOTS; module++) {
        const struct darshan_slot *slot = &log->slots[module];
        if (slot->extent.bytes && !is_analysed(log, module)) {
            list_module(&skipped, module);
            if (!darshan_log_has(log, module) && darshan_modules[module].shape != DARSHAN_OPAQUE)
                buffer_printf(&skipped, " (version %" PRIu32 ")", slot->version);
        } else if (slot->partial && darshan_modules[module].name) {
            list_module(&truncated, module);
        }
    }
    if (truncated.length)
        job_warn(job,
                 "The Darshan log is truncated: Darshan ran out of room for records of %s, so "
                 "their totals are too low.",
                 buffer_text(&truncated));
    if (skipped.length)
        job_warn(job, "Modules of the Darshan log that the analysis skipped: %s.",
                 buffer_text(&skipped));
    job->io.truncated = truncated.length > 0;
    job->arena.failed |= skipped.failed || truncated.failed;
    buffer_release(&skipped);
    buffer_release(&truncated);
}

static void describe(struct job *job, const struct darshan_log *log)
{
    size_t length = strlen(log->command);

    while (length && log->command[length - 1] == ' ')
        length--;
    job->id = arena_printf(&job->arena, "%" PRId64, log->job.id);
    job->user = arena_printf(&job->arena, "%" PRId64, log->job.uid);
    if (length)
        job->command = arena_printf(&job->arena, "%.*s", (int)length, log->command);
    job->start_unix_s = (double)log->job.start_s + (double)log->job.start_ns / 1e9;
    /* The files that a killed process leaves behind have no end time. */
    job->complete = log->run_s >= 0;
    job->duration_s = job->complete ? log->run_s : NAN;
    job->state = job->complete ? JOB_COMPLETED : JOB_INTERRUPTED;
}

static void destroy_cb(void *log)
{
    darshan_log_destroy(log);
}

static int darshan_read(struct source *source, struct job *job, struct error *error)
{
    struct darshan_log *log = darshan_log_read(source, error);

    if (!log)
        return -1;
    if (job_adopt(job, log, destroy_cb) < 0)
        return error_no_memory(error);
    job->io = (struct job_io){
        .visit = darshan_visit,
        .source = log,
        .source_format = "darshan",
        .ranks = log->job.ranks,
        .traced =
            darshan_log_has(log, DARSHAN_DXT_POSIX) || darshan_log_has(log, DARSHAN_DXT_MPIIO),
        .mounts = log->mounts,
        .mount_count = log->mount_count,
    };
    describe(job, log);
    warn_of_modules(job, log);
    return job_node(job, "") ? darshan_add_series(job, log, error) : error_no_memory(error);
}

static int write_log(const struct job *job, bool reduce, const char *path, struct error *error)
{
    struct buffer bytes = {0};
    struct output output;
    int status = darshan_encode(job, reduce, &bytes, error);

    if (status == 0 && (status = output_open(&output, path, error)) == 0) {
        fwrite(bytes.data, 1, bytes.length, output.stream);
        status = output_close(&output, 0, error);
    }
    buffer_release(&bytes);
    return status;
}

static int print_log(const struct darshan_log *log, const char *path, struct error *error)
{
    struct output output;

    if (output_open(&output, path, error) < 0)
        return -1;
    int status =
        darshan_print(log, DARSHAN_LIST_BASE | DARSHAN_LIST_INCOMPLETE, output.stream, error);
    return output_close(&output, status, error);
}

/* Any other job is printed by way of the log that it would make, so that the two always agree. */
static int write_text(const struct job *job, bool reduce, const char *path, struct error *error)
{
    const struct darshan_log *own = reduce ? NULL : darshan_log_of(job);
    struct buffer bytes = {0};

    if (own)
        return print_log(own, path, error);
    if (darshan_encode(job, reduce, &bytes, error) < 0)
        return -1;
    struct darshan_log *log = darshan_log_parse(&bytes, error);
    int status = log ? print_log(log, path, error) : -1;
    darshan_log_destroy(log);
    return status;
}

static int darshan_write(const struct job *job, const char *path, struct error *error)
{
    return write_log(job, false, path, error);
}

static int darshan_write_reduced(const struct job *job, const char *path, struct error *error)
{
    return write_log(job, true, path, error);
}

static int text_write(const struct job *job, const char *path, struct error *error)
{
    return write_text(job, false, path, error);
}

static int text_write_reduced(const struct job *job, const char *path, struct error *error)
{
    return write_text(job, true, path, error);
}

const struct format darshan_format = {
    .name = "darshan",
    .recognises = darshan_log_recognises,
    .read = darshan_read,
    .write = darshan_write,
    .write_reduced = darshan_write_reduced,
    .needs_path = true,
};

const struct format darshan_text_format = {
    .name = "darshan-text",
    .write = text_write,
    .write_reduced = text_write_reduced,
};
