/* File records added up by path. */
#pragma once

#include "analysis/io/survey.h"
#include "base/hash.h"

struct path {
    struct io_tally direct; /* POSIX and STDIO */
    struct io_tally *mpiio; /* NULL if it has no such record */
    bool has_posix;
    bool is_one_file; /* and not a directory that stands for many */
    bool shared;      /* by several ranks */
    bool has_rank;
    int32_t rank;                         /* of its last record */
    double extent_bytes;                  /* up to the last byte that was read */
    double waited_read_s, waited_write_s; /* weighted */
    double symptom_s[SYMPTOM_COUNT];
    double collective_calls;
    double stripes; /* the most targets that any part of it has; 0 if unknown */
    UT_hash_handle hh;
    char name[];
};

struct paths {
    struct path *table;
    struct io_summary *summary;
    struct io_survey *survey;
    struct arena arena;
};

/* `weight` is how much of the record's time the job waits for. -1 when out of memory. */
int paths_add(struct paths *paths, const struct io_file *file, const struct io_tally *tally,
              double weight);
void paths_release(struct paths *paths);
struct path *paths_find(const struct paths *paths, const char *name);

/* What the path counts for in totals. */
const struct io_tally *path_tally(const struct path *path);

/* Adds the symptoms that only show once all of a path's records are in. */
void paths_finish(struct paths *paths, struct arena *arena);
