/* Two records of one file as one. */
#pragma once

#include "model/io.h"

/* Counts, bytes and times add up; highest offsets and timestamps span both; the commonest sizes and
 * strides are chosen anew from those of both. The records are of one module. */
void file_sum_add(struct io_file *sum, const struct io_file *other);
