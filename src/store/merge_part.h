/* Copies one part into a record: its programs, anchors, ranks, files and series. */
#pragma once

#include "model/job.h"
#include "store/database.h"
#include "store/merge_io.h"
#include "store/mpi/merge.h"
#include "store/outline.h"
#include "store/stitch.h"

/* What carries over from part to part. */
struct merge {
    struct database *database;
    /* Has the leading part's description, and takes all warnings and the nodes. */
    struct job *job;
    struct launches *launches;
    struct merge_io io;
    struct merge_mpi mpi;
    int64_t series_count;
    int64_t lost_samples, losers; /* the second counts parts */
    const struct node *first_loser;

    /* Of the current node. */
    struct node *node;
    struct stitch *stitch; /* takes the series, if the node has several parts */
    bool is_whole;         /* its parts cover all processes that the job had there */
};

/* A part that is cut or damaged gives what precedes the fault, and its outline then says so. */
int merge_part(struct merge *merge, struct outline *outline, struct error *error);
