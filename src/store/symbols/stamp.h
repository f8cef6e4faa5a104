/* What tells one build of a binary from another, without libdw and without reading it all. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeros match nothing. */
struct binary_stamp {
    int64_t bytes;
    /* The start of its build id, which a copy on another node shares; or else its time. */
    int64_t mark;
};

/* Zeros if the file has changed since a process loaded it, which was no earlier than that time. */
struct binary_stamp stamp_take(const char *path, int64_t loaded_unix_ns);
/* Gives a descriptor, or -1 if that is no plain file. */
int stamp_open(const char *path);
bool stamp_matches(int fd, struct binary_stamp stamp);
