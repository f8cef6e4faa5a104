/* Cuts a job into stages, and reads it a second time for each stage's figures. */
#pragma once

#include "analysis/study.h"

int staging_find(struct study *study, struct rows *rows, struct error *error);
