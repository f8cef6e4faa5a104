/* Copies one part into a record: its node, programs, anchors and series. */
#pragma once

#include "model/job.h"
#include "store/database.h"
#include "store/merge_io.h"
#include "store/parts.h"

/* What carries over from part to part. */
struct merge {
    struct database *database;
    /* Takes the leading part's description, all warnings, and a node for each part. Its start
     * must be set, since series are placed against it. */
    struct job *job;
    struct merge_io io;
    int64_t series_count;
    double last_sample_s;
    bool any_live, any_unended, lead_ended;
};

/* A part that is cut or damaged gives what precedes the fault, and a warning. */
int merge_part(struct merge *merge, const struct part *part, struct error *error);
