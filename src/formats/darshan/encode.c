#include "formats/darshan/encode.h"

#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/darshan/gather.h"
#include "formats/darshan/sharing.h"

struct copy {
    struct darshan_builder *builder;
    struct darshan_sharing *sharing; /* NULL to keep records as they are */
};

const struct darshan_log *darshan_log_of(const struct job *job)
{
    const struct job_io *io = &job->io;

    return io->source_format && !strcmp(io->source_format, "darshan") ? io->source : NULL;
}

static int copy_record_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    const struct copy *copy = context;
    const struct darshan_record *record = &cursor->record;
    enum io_module interface = darshan_interface(cursor->module);
    struct darshan_segment segment;
    int status;

    if (copy->sharing && interface != IO_MODULE_COUNT) {
        struct io_counts counts = io_counts_of(record->counters, record->timers);
        return darshan_sharing_add(copy->sharing, interface, record->id, record->rank, &counts,
                                   error);
    }
    darshan_builder_record(copy->builder, cursor->module, record);
    while ((status = darshan_cursor_segment(cursor, &segment, error)) > 0)
        darshan_builder_segment(copy->builder, cursor->module, &segment);
    return status;
}

static int copy_verbatim(struct darshan_builder *builder, const struct darshan_log *log,
                         enum darshan_module module, struct error *error)
{
    const struct darshan_slot *slot = &log->slots[module];
    struct region region;
    int status;

    region_open(&region, log->bytes.data + slot->extent.offset, slot->extent.bytes,
                log->compression, false);
    while ((status = region_more(&region, error)) > 0) {
        darshan_builder_verbatim(builder, module, slot->version, region.window, region.end);
        region.at = region.end;
    }
    region_close(&region);
    return status < 0 ? error_prefix(error, "cannot read the Darshan log's module %d", module) : 0;
}

static void copy_name_cb(void *builder, uint64_t id, const char *name)
{
    darshan_builder_name(builder, id, name);
}

/* Going from log to log keeps what the model has no place for: ids, pools and other modules. */
static int copy_log(const struct darshan_log *log, bool reduce, struct darshan_builder *builder,
                    struct buffer *bytes, struct error *error)
{
    struct darshan_sharing sharing = {0};
    struct copy copy = {builder, reduce ? &sharing : NULL};
    struct darshan_log head = *log;
    int status = 0;

    darshan_log_each_name(log, copy_name_cb, builder);
    for (enum darshan_module module = 0; status == 0 && (int)module < DARSHAN_SLOTS; module++) {
        if (log->slots[module].partial)
            darshan_builder_partial(builder, module);
        if (darshan_log_has(log, module))
            status = darshan_each_record(log, module, copy_record_cb, &copy, error);
        else if (log->slots[module].extent.bytes && !log->swapped)
            status = copy_verbatim(builder, log, module, error);
    }
    darshan_sharing_write(&sharing, log->job.ranks, builder);
    darshan_sharing_release(&sharing);
    /* The formats with whole seconds count the last of them in the run time. */
    head.job.end_s += strcmp(log->version, "3.41") != 0;
    return status < 0 ? -1 : darshan_builder_finish(builder, &head, bytes, error);
}

static int64_t find_uid(const char *user)
{
    char *end = NULL;
    int64_t uid = user ? strtoll(user, &end, 10) : -1;

    if (!user || (*user && !*end))
        return uid;
    const struct passwd *entry = getpwnam(user);
    return entry ? (int64_t)entry->pw_uid : -1;
}

static void split_time(double time_s, int64_t *whole_s, int64_t *rest_ns)
{
    *whole_s = (int64_t)time_s;
    *rest_ns = (int64_t)((time_s - floor(time_s)) * 1e9);
}

static void describe(const struct job *job, struct darshan_log *head)
{
    double start_s = fmax(job->start_unix_s, 0);

    head->job.uid = find_uid(job->user);
    head->job.id = job->id ? strtoll(job->id, NULL, 10) : 0;
    split_time(start_s, &head->job.start_s, &head->job.start_ns);
    split_time(start_s + fmax(job->duration_s, 0), &head->job.end_s, &head->job.end_ns);
    head->command = job->command ? job->command : "";
    /* Darshan's tools go by lib_ver in reading a log, so it names the release that this follows. */
    snprintf(head->metadata, sizeof(head->metadata), "lib_ver=3.5.0\nsonde_ver=%s\n",
             SONDE_VERSION);
}

static int convert_job(const struct job *job, bool reduce, struct darshan_builder *builder,
                       struct buffer *bytes, struct error *error)
{
    struct darshan_log head = {0};

    describe(job, &head);
    int status = darshan_gather(job, reduce, builder, &head, error);
    if (status == 0)
        status = darshan_builder_finish(builder, &head, bytes, error);
    free(head.mounts);
    return status;
}

int darshan_encode(const struct job *job, bool reduce, struct buffer *bytes, struct error *error)
{
    const struct darshan_log *log = darshan_log_of(job);

    if (!job->io.visit)
        return error_set(error, "the job has no file records to put in a Darshan log%s%s",
                         job->io.unavailable ? ": " : "",
                         job->io.unavailable ? job->io.unavailable : "");
    struct darshan_builder *builder = darshan_builder_create();
    if (!builder)
        return error_no_memory(error);
    int status = log ? copy_log(log, reduce, builder, bytes, error)
                     : convert_job(job, reduce, builder, bytes, error);
    darshan_builder_destroy(builder);
    if (status < 0)
        buffer_release(bytes);
    return status;
}
