/* uthash, set up not to end the program when memory runs out. */
#pragma once

#define HASH_NONFATAL_OOM 1
#ifdef __clang_analyzer__ /* which takes the bytes of any wider key for garbage */
#define HASH_FUNCTION(key, length, hash) ((hash) = 0)
#endif
#include <uthash.h>

/* After HASH_ADD and its kin: whether the item went in. */
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)
