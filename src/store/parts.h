/* The folder NAME.sonde.parts, and the parts in it. */
#pragma once

#include <stddef.h>
#include <sys/types.h>
#include <time.h>

#include "wire/part.h"

#define RECORD_SUFFIX ".sonde"
#define PARTS_SUFFIX ".parts"

/* Paths for free(), or NULL when out of memory. */
char *parts_folder(const char *record_path);
/* `number` counts the node's parts in the run, from 1. */
char *parts_name(const char *folder, const struct part_header *header, int number);

struct part {
    char *path;
    const char *name; /* the end of the path */
    char *problem;    /* why it cannot be read; then it has no header */
    struct part_header header;
    time_t modified_unix_s;
    off_t bytes;
};

struct parts {
    struct part *items;
    size_t count;
};

/* Lists a folder's parts, or the one part that `path` is. The part that leads the newest run comes
 * first and unreadable ones last; the rest are in the order of their nodes. */
int parts_list(const char *path, struct parts *parts, struct error *error);
void parts_release(struct parts *parts);

/* A part that is open at the frame after its header. */
struct part_stream {
    FILE *in;
    struct buffer storage; /* for frame_skim() */
    char *room;
};

/* Close the stream after a failure too. */
int part_stream_open(struct part_stream *stream, const struct part *part, struct error *error);
void part_stream_close(struct part_stream *stream);

/* Removes every part in the folder, and then the folder unless it holds something else. */
void parts_remove(const char *folder);
