/* Whether a node's network links were full. */
#pragma once

#include "analysis/study.h"

/* Fills in `saturated` for each of the node's stages, and the link that was full. */
void saturation_measure(const struct study *study, const struct rows *rows,
                        struct node_study *node);
