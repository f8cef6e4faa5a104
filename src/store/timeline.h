/* Puts a run's parts on the job's clock, and tells from how they end how the job did. */
#pragma once

#include "store/outline.h"

/* A run's parts, by node. The leading one is first, if it is there. */
struct timeline {
    struct outline *outlines;
    size_t count;
    const struct outline *lead; /* or NULL */
    struct job *job;
};

/* Sets each part's offset, and the job's start and duration. */
void timeline_align(const struct timeline *timeline);

/* These come after the parts were copied, which shows any damage. The first settles the job's
 * state, and warns of what is lost. */
void timeline_judge_ending(const struct timeline *timeline, const struct allocation_note *note);
bool timeline_is_cut_short(const struct timeline *timeline, const struct outline *outline);
