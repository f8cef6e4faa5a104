/* Reads an OTF2 archive, one location after another, so that only one file is open at a time. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/otf2/complaint.h"
#include "formats/otf2/ending.h"
#include "formats/otf2/events.h"
#include "formats/otf2/otf2.h"
#include "formats/tracing/lane.h"

enum {
    MAX_ANCHOR_CPU_S = 1
};

struct reader {
    struct trace_builder builder;
    struct otf2_definitions definitions;
    struct otf2_events events;
    struct error complaint;

    const char *anchor;
    int stem_bytes; /* of that, without its suffix */
    OTF2_Reader *library;
    OTF2_EvtReaderCallbacks *callbacks;
    uint64_t chunk_bytes;
    size_t cut_count;
};

/* Gives -1 if the library or a callback has failed. */
static int check(struct reader *reader, bool succeeded)
{
    if (!succeeded)
        builder_fail(&reader->builder, "the OTF2 trace is damaged: %s", reader->complaint.text);
    return reader->builder.failed ? -1 : 0;
}

/* Gives 1, or 0 where there is no such file, or -1. */
static int check_definitions(struct reader *reader, const char *path)
{
    struct otf2_ending ending;

    if (otf2_find_ending(path, 0, &ending, reader->builder.error) < 0)
        return -1;
    if (ending.exists && !ending.is_whole)
        return builder_fail(&reader->builder,
                            "%s is cut short, and the events mean nothing without its definitions",
                            path);
    return ending.exists;
}

/* These map the location's own ids and clock to the global ones. */
static int read_local_definitions(struct reader *reader, OTF2_LocationRef location)
{
    char path[PATH_MAX];
    uint64_t count;

    snprintf(path, sizeof(path), "%.*s/%" PRIu64 ".def", reader->stem_bytes, reader->anchor,
             location);
    int exists = check_definitions(reader, path);
    if (exists <= 0)
        return exists;
    OTF2_DefReader *local = OTF2_Reader_GetDefReader(reader->library, location);
    if (check(reader, local) < 0)
        return -1;
    check(reader, OTF2_Reader_ReadAllLocalDefinitions(reader->library, local, &count) == 0);
    return check(reader, OTF2_Reader_CloseDefReader(reader->library, local) == 0);
}

static int read_location(struct reader *reader, const struct otf2_location *location)
{
    struct otf2_ending ending;
    char path[PATH_MAX];
    uint64_t count;

    snprintf(path, sizeof(path), "%.*s/%" PRIu64 ".evt", reader->stem_bytes, reader->anchor,
             location->self);
    if (otf2_find_ending(path, reader->chunk_bytes, &ending, reader->builder.error) < 0)
        return -1;
    if (!ending.is_whole && (ending.exists || location->has_events)) {
        builder_cut(&reader->builder);
        reader->cut_count++;
    }
    if (!ending.event_count)
        return 0;
    OTF2_EvtReader *local = OTF2_Reader_GetEvtReader(reader->library, location->self);
    if (check(reader, local) < 0 || read_local_definitions(reader, location->self) < 0)
        return -1;
    reader->events.location = location;
    reader->events.lane =
        location->has_only_metrics
            ? NULL
            : builder_lane(&reader->builder, location->process->id, location->thread);
    OTF2_Reader_RegisterEvtCallbacks(reader->library, local, reader->callbacks, &reader->events);
    check(reader, OTF2_Reader_ReadLocalEvents(reader->library, local, ending.event_count, &count) ==
                      OTF2_SUCCESS);
    if (count != ending.event_count)
        builder_fail(&reader->builder,
                     "%s is damaged: it ends after %" PRIu64 " of %" PRIu64 " events", path, count,
                     ending.event_count);
    lane_end(reader->events.lane);
    otf2_metrics_forget(&reader->events.metrics);
    return check(reader, OTF2_Reader_CloseEvtReader(reader->library, local) == 0);
}

static int open_archive(struct reader *reader)
{
    uint64_t definition_chunk_bytes = 0;
    OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;
    OTF2_Compression compression = OTF2_COMPRESSION_UNDEFINED;
    char path[PATH_MAX];

    if (check(reader, (reader->library = OTF2_Reader_Open(reader->anchor))) < 0 ||
        check(reader, !OTF2_Reader_GetFileSubstrate(reader->library, &substrate) &&
                          !OTF2_Reader_GetCompression(reader->library, &compression) &&
                          !OTF2_Reader_GetChunkSize(reader->library, &reader->chunk_bytes,
                                                    &definition_chunk_bytes)) < 0)
        return -1;
    if (substrate != OTF2_SUBSTRATE_POSIX || compression != OTF2_COMPRESSION_NONE)
        return builder_fail(&reader->builder, "the OTF2 trace is compressed or in SIONlib's files, "
                                              "and Sonde reads only plain ones");
    if (reader->chunk_bytes < OTF2_CHUNK_SIZE_MIN || reader->chunk_bytes > OTF2_CHUNK_SIZE_MAX ||
        definition_chunk_bytes < OTF2_CHUNK_SIZE_MIN ||
        definition_chunk_bytes > OTF2_CHUNK_SIZE_MAX)
        return builder_fail(&reader->builder,
                            "the OTF2 anchor is damaged: no chunk has such a size");
    snprintf(path, sizeof(path), "%.*s.def", reader->stem_bytes, reader->anchor);
    int exists = check_definitions(reader, path);
    if (!exists)
        builder_fail(&reader->builder, "the trace's definitions, %s, are missing", path);
    return exists <= 0 ? -1
                       : check(reader, !OTF2_Reader_SetSerialCollectiveCallbacks(reader->library));
}

static int read_archive(struct reader *reader)
{
    const struct otf2_definitions *definitions = &reader->definitions;

    if (check(reader, !otf2_read_definitions(&reader->definitions, reader->library)) < 0)
        return -1;
    for (size_t i = 0; i < definitions->location_count; i++)
        OTF2_Reader_SelectLocation(reader->library, definitions->locations[i]->self);
    if (check(reader, !OTF2_Reader_OpenDefFiles(reader->library) &&
                          !OTF2_Reader_OpenEvtFiles(reader->library)) < 0)
        return -1;
    for (size_t i = 0; i < definitions->location_count; i++)
        if (read_location(reader, definitions->locations[i]) < 0)
            return -1;
    if (reader->cut_count)
        job_warn(
            reader->builder.job,
            "The trace is cut short in %zu of its %zu threads; only what precedes the cuts was "
            "read.",
            reader->cut_count, definitions->location_count);
    return 0;
}

/* A wrong count in the anchor's few bytes can keep libotf2 busy for half a minute. */
static int open_in_time(struct reader *reader)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = MAX_ANCHOR_CPU_S}, NULL);
    int status = open_archive(reader);
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    return status;
}

/* libotf2 trusts the lengths in a file, so a damaged one can crash it, and it keeps memory and open
 * files after a failure. A child goes through the archive first, doing nothing with the events, and
 * is the one to suffer that. */
static int try_archive(struct reader *reader)
{
    struct error *failure =
        mmap(NULL, sizeof(*failure), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status = 0;

    if (failure == MAP_FAILED)
        return builder_fail(&reader->builder, "out of memory");
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
        reader->builder.error = failure;
        if (open_in_time(reader) == 0)
            read_archive(reader);
        _exit(0);
    }
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
        builder_fail(&reader->builder,
                     "the OTF2 anchor is damaged: reading it takes more than the limit of %d s",
                     MAX_ANCHOR_CPU_S);
    else if (status)
        builder_fail(&reader->builder, "the OTF2 trace is damaged: libotf2 crashes on it");
    else if (failure->text[0])
        builder_fail(&reader->builder, "%s", failure->text);
    munmap(failure, sizeof(*failure));
    return reader->builder.failed ? -1 : 0;
}

/* The builder may have moved the start, and the metrics were read before that. */
static void shift_metrics(struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++)
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            if (job->nodes[i]->series[j]->metric == METRIC_FOREIGN)
                job->nodes[i]->series[j]->offset_s = (double)job->mpi.offset_ns / 1e9;
}

int otf2_read(const char *anchor, struct job *job, struct error *error)
{
    struct reader reader = {
        .definitions.builder = &reader.builder,
        .events = {.definitions = &reader.definitions, .metrics.definitions = &reader.definitions},
        .anchor = anchor,
        .stem_bytes = (int)(strlen(anchor) - strlen(OTF2_ANCHOR_SUFFIX)),
        .callbacks = OTF2_EvtReaderCallbacks_New(),
    };

    if (!reader.callbacks)
        return error_no_memory(error);
    builder_start(&reader.builder, job, error);
    otf2_listen(&reader.complaint);
    int status = try_archive(&reader);
    otf2_set_event_callbacks(reader.callbacks);
    if (status == 0 && (status = open_archive(&reader)) == 0)
        status = read_archive(&reader);
    if (reader.library)
        OTF2_Reader_Close(reader.library);
    OTF2_EvtReaderCallbacks_Delete(reader.callbacks);
    otf2_listen(NULL);
    otf2_events_finish(&reader.events);
    otf2_definitions_release(&reader.definitions);
    status = builder_finish(&reader.builder, status);
    shift_metrics(job);
    return status;
}
