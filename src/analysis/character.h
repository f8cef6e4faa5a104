/* Describes each stage, and the whole job: its shares of time, its label, its metrics' bands and
 * shapes, and which metrics move together. */
#pragma once

#include "analysis/study.h"

/* -1 when out of memory. */
int character_describe(struct study *study);
