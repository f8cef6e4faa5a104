/* Gives each stage, and the whole job, its shares of time and its label. */
#pragma once

#include "analysis/study.h"

void shares_describe(struct study *study);
