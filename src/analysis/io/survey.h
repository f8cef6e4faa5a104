/* One reading of a job's file records: the summary that reports show, and what rules ask about. */
#pragma once

#include "model/diagnosis.h"

/* Ways in which time in file calls is wasted. They can overlap. */
enum symptom {
    SYMPTOM_METADATA,
    SYMPTOM_SMALL_FILES, /* their reads and writes, which no larger request would save */
    SYMPTOM_SYNC,
    SYMPTOM_SMALL,
    SYMPTOM_RANDOM,
    SYMPTOM_REREAD,
    SYMPTOM_NARROW,      /* a large file on a single storage target */
    SYMPTOM_INDEPENDENT, /* small MPI-IO calls on a shared file, with no collectives */
    SYMPTOM_COUNT
};

struct symptom_total {
    double time_s; /* that a fix would save, of `waited_s` */
    double calls, bytes;
    const struct io_entry *worst; /* the group of files with most of that time, or NULL */
    const char *sole_path;        /* the one file with most of it, if there is such a file */
};

/* The storage target, or server, that takes longest for the same work. */
struct slow_target {
    const char *name; /* NULL unless there are enough of them to compare */
    double slowness;  /* against the median one */
    double files;
};

struct io_survey {
    struct symptom_total symptoms[SYMPTOM_COUNT];
    double
        waited_s; /* all time in POSIX and STDIO calls, weighted by how much it holds up the job */
    double peer_wait_s; /* in opening what seem to be named pipes, which is left out of that */
    const struct io_entry *most_written;
    struct slow_target target;

    /* Of the ranks, in POSIX and STDIO calls. */
    double slowest_path_s; /* the time that the slowest ones add up to */
    double mean_time_s, mean_bytes;
    struct io_worker heaviest; /* by bytes */
};

/* Fills in `diagnosis->io`, all but a `wall_s` that only the series can give. */
int io_survey(struct diagnosis *diagnosis, struct io_survey *survey, struct error *error);
