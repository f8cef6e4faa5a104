/* uthash, set up not to end the program when memory runs out. */
#pragma once

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

/* After HASH_ADD and its kin: whether the item went in. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
