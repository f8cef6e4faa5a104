/* What a quick pass over a part tells, which must be known of all parts before any is copied. */
#pragma once

#include "model/job.h"
#include "store/launches.h"
#include "store/parts.h"

struct outline {
    const struct part *part;
    /* The part's time 0 on the wall clock, as that was set for most of the time. */
    int64_t origin_unix_ns;
    double length_s; /* up to its last sample */
    bool ended;
    size_t sealed_frames; /* of samples, which seals repeat */
    struct node node;     /* only its figures */
    bool has_mpi_ranks;
    bool watched; /* its recorder looked for launchers and ranks */
    struct watch watch;
    struct launch *launch; /* its first, or NULL */
    double launch_start_s; /* since the part's time 0 */

    /* Filled in later. */
    double offset_s; /* from the part's time to the job's */
    bool torn;
};

/* Takes what all parts, or just the leading one, tell of the run. */
struct run_outline {
    struct job *job;
    struct buffer allocation; /* the fields of the leading part's last FRAME_ALLOCATION */
    struct launches launches;
};

/* Set `part` first. Only if it `leads` is each frame checked; elsewhere, damage may go unnoticed
 * until the part is copied. */
int outline_read(struct outline *outline, bool leads, struct run_outline *run, struct error *error);

static inline double outline_end_s(const struct outline *outline)
{
    return outline->offset_s + outline->length_s;
}
