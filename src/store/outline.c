#include "store/outline.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>

#include "store/description.h"
#include "store/mpi/codec.h"
#include "wire/block.h"
#include "wire/frame.h"

/* NTP slews both clocks alike, so they part only when the wall clock is set. */
static const int64_t MIN_STEP_NS = 10000000;

struct pass {
    struct outline *outline;
    struct run_outline *run;
    bool leads;
    size_t sample_frames;
    struct buffer samples, node; /* the last frame of each kind */
    /* The wall clock's present setting, as the time 0 that follows from it. */
    uint64_t origin_unix_ns, set_since_ns, longest_ns;
};

static void add_anchor(struct pass *pass, struct anchor anchor)
{
    uint64_t age_ns =
        (uint64_t)anchor.monotonic_ns - (uint64_t)pass->outline->part->header.origin.monotonic_ns;
    uint64_t origin_unix_ns = (uint64_t)anchor.unix_ns - age_ns;

    if (fabs((double)(int64_t)(origin_unix_ns - pass->origin_unix_ns)) > (double)MIN_STEP_NS) {
        pass->origin_unix_ns = origin_unix_ns;
        pass->set_since_ns = age_ns;
    }
    if (age_ns - pass->set_since_ns > pass->longest_ns) {
        pass->longest_ns = age_ns - pass->set_since_ns;
        pass->outline->origin_unix_ns = (int64_t)pass->origin_unix_ns;
    }
}

static void keep(struct buffer *copy, struct bytes payload)
{
    buffer_clear(copy);
    buffer_append(copy, payload.data, payload.length);
}

static void add_launch(struct pass *pass, struct bytes fields)
{
    struct outline *outline = pass->outline;
    struct launch *launch = launches_add(&pass->run->launches, fields);
    double start_s = launch_codec_read_launch(fields).start_s;

    if (launch && !outline->launch) {
        outline->launch = launch;
        outline->launch_start_s = start_s;
    }
    if (launch)
        launch->first_unix_s =
            fmin(launch->first_unix_s, (double)outline->origin_unix_ns / 1e9 + start_s);
}

/* Under `srun sonde run`, each node knows only how its own tasks ended. */
static void take_failure(struct job *job, struct bytes fields)
{
    /* A launcher ends the other tasks when one has failed. */
    bool was_ended = job->state == JOB_KILLED && (job->signal == SIGTERM || job->signal == SIGKILL);
    struct job *own = job->state == JOB_COMPLETED || was_ended ? job_create() : NULL;

    if (own)
        description_read_job(fields, own);
    if (own && own->exit_code > 0 && (!was_ended || own->state == JOB_FAILED)) {
        job->state = own->state;
        job->exit_code = own->exit_code;
        job->signal = own->signal;
    }
    job_destroy(own);
}

static void add_frame(struct pass *pass, const struct frame *frame)
{
    struct outline *outline = pass->outline;
    struct bytes payload = frame->payload;

    switch (frame->type) {
    case FRAME_SAMPLES:
        keep(&pass->samples, payload);
        pass->sample_frames++;
        break;
    case FRAME_SEAL:
        outline->sealed_frames = pass->sample_frames;
        break;
    case FRAME_NODE:
        keep(&pass->node, payload);
        break;
    case FRAME_ANCHOR:
        add_anchor(pass, anchor_from_fields(payload));
        break;
    case FRAME_JOB:
        if (pass->leads && fields_valid(payload))
            description_read_job(payload, pass->run->job);
        else if (fields_valid(payload))
            take_failure(pass->run->job, payload);
        break;
    case FRAME_ALLOCATION:
        if (pass->leads)
            keep(&pass->run->allocation, payload);
        break;
    case FRAME_WATCH:
        outline->watched = true;
        outline->watch = launch_codec_read_watch(payload);
        break;
    case FRAME_LAUNCH:
        add_launch(pass, payload);
        break;
    case FRAME_PLACEMENT:
        launches_count_rank(&pass->run->launches, payload);
        break;
    case FRAME_MPI:
        outline->has_mpi_ranks |= mpi_read_status(payload).has_ranks;
        break;
    case FRAME_END:
        outline->ended = true;
        break;
    default:
        break;
    }
}

static double last_time_s(struct bytes samples)
{
    int64_t times_us[BLOCK_MAX_ROWS];
    struct block_codec codec = {0};
    struct block_reader reader;
    int status = block_open(&codec, samples, &reader, times_us);

    block_codec_release(&codec);
    return status < 0 ? 0 : fmax((double)times_us[reader.rows - 1] / 1e6, 0);
}

int outline_read(struct outline *outline, bool leads, struct run_outline *run, struct error *error)
{
    const struct part *part = outline->part;
    struct pass pass = {outline, run, leads,
                        .origin_unix_ns = (uint64_t)part->header.origin.unix_ns};
    uint64_t unchecked = leads ? 0
                               : FRAME_BIT(FRAME_SAMPLES) | FRAME_BIT(FRAME_SEAL) |
                                     FRAME_BIT(FRAME_PLACEMENT_TIMES) | FRAME_BIT(FRAME_PROGRAM) |
                                     FRAME_BIT(FRAME_UNAVAILABLE) | FRAME_BIT(FRAME_FILES) |
                                     FRAME_BIT(FRAME_HEAT) | FRAME_BIT(FRAME_EVENTS) |
                                     FRAME_BIT(FRAME_MPI_PROFILE) | FRAME_BIT(FRAME_MPI_TRACE);
    struct part_stream stream;
    enum frame_result result = FRAME_FAILED;
    struct frame frame;

    outline->origin_unix_ns = part->header.origin.unix_ns;
    outline->watch.oom_kill_s = NAN;
    if (part_stream_open(&stream, part, error) == 0)
        while (!outline->ended && (result = frame_skim(stream.in, &stream.storage, unchecked,
                                                       &frame, error)) == FRAME_READ)
            add_frame(&pass, &frame);
    part_stream_close(&stream);
    outline->length_s = last_time_s(bytes_of(&pass.samples));
    description_read_node(bytes_of(&pass.node), &outline->node);

    bool failed = pass.samples.failed || pass.node.failed || run->allocation.failed ||
                  run->launches.arena.failed;
    buffer_release(&pass.samples);
    buffer_release(&pass.node);
    return failed ? error_no_memory(error) : result == FRAME_FAILED ? -1 : 0;
}
