/* The last step: the verdict, the warnings about the data, and what to ask for next time. */
#pragma once

#include "analysis/study.h"

/* How much a job's findings can be trusted, by its length and its number of samples. */
enum firmness {
    FIRMNESS_NONE,      /* no findings are given */
    FIRMNESS_TENTATIVE, /* findings are only notes, unless the job was cut off by a limit */
    FIRMNESS_FULL,
};

enum firmness verdict_firmness(const struct study *study);

/* Running out of memory shows in the diagnosis's arena. */
void verdict_conclude(struct study *study);
