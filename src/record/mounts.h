/* The node's file systems, by which files are put into areas. */
#pragma once

#include "store/io_writer.h"

/* Writes those that can hold a job's files, unless they are as `checksum` says. Updates that. */
void mounts_write(struct io_writer *writer, uint32_t *checksum);
