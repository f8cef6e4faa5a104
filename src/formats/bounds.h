/* What the readers accept, with room to spare for the largest machines. docs/limits.md states
 * these. */
#pragma once

#include "base/error.h"

struct job;
struct node;
struct series;

enum {
    MAX_COLUMNS = 2000,     /* of a table; also the metrics of an archived job */
    MAX_NODES = 200000,     /* Fugaku has 158,976 */
    MAX_NODE_SERIES = 8192, /* they are looked up one by one */
    MAX_HWTHREADS = 8192,   /* of a node; the most that Linux is built for */
    MAX_VALUES = 500000000, /* 4 GB of memory */
    MAX_NESTING = 32,       /* of JSON, and of folders */
    MAX_NAME_BYTES = 255,   /* of a node, as in DNS */
    MAX_METRIC_NAME_BYTES = 1024,
    MAX_DEVICE_BYTES = 4096,        /* all the tags of a line may go into it */
    MAX_EXPANSION_BYTES = 64 << 20, /* compressed data may expand to this... */
    MAX_EXPANSION_RATIO = 200,      /* ...plus this many times its size */
};

/* Of JSON. Descriptions are held whole, at some 100 bytes a value. */
enum {
    MAX_JSON_BYTES = 64 << 20,
    MAX_JSON_VALUES = 1 << 22,
    MAX_JSON_TEXT_BYTES = 8 << 20, /* in a stream; Slurm takes scripts of 4 MB */
};

/* Of listings of jobs, and descriptions of clusters. */
enum {
    MAX_JOB_STEPS = 1 << 20,        /* Slurm's default is 40,000 */
    MAX_STEP_LIST_BYTES = 16 << 20, /* of the node lists of all a job's steps */
    MAX_TEXT_LINES = 1000,          /* of a name, comment or quoted text */
    MAX_PARTITIONS = 1000,          /* they are looked up one by one */
    MAX_CLUSTER_BYTES = 256 << 20,  /* scontrol prints 1 KB for a node */
};

/* Of Darshan logs, which are held compressed. */
enum {
    MAX_LOG_BYTES = 2000 << 20,
    MAX_GZIPPED_LOG_BYTES = 64 << 20, /* since a small file could otherwise fill all of that */
    MAX_RANKS = 1 << 24,              /* Fugaku has 7.6 million cores */
    MAX_PATH_BYTES = 16384,           /* a path, and a dataset's name after it */
    MAX_STRIPES = 65536,              /* of a file; Lustre allows 2000 in each component */
    MAX_HEAT_BINS = 65536,            /* Darshan writes at most 200 */
};

/* Of traces, whose events are not held in memory. */
enum {
    MAX_TRACE_THREADS = 1 << 20,     /* and processes; each takes some 400 bytes */
    MAX_TRACE_DEFINITIONS = 1 << 20, /* of each kind: states, communicators, and so on */
    MAX_TRACE_MEMBERS = 1 << 25,     /* of all communicators together */
    MAX_TRACE_DEPTH = 1024,          /* of states; deeper ones get a warning */
    MAX_TRACE_HELD_EVENTS = 1 << 21, /* that wait for a call's end, or for their turn */
    MAX_TRACE_NAME_BYTES = 1024,     /* a longer name, as of a C++ template, is shortened */
};

/* As job_node() and job_series(), within those limits. NULL on failure. */
struct node *bounded_node(struct job *job, const char *name, struct error *error);
struct series *bounded_series(struct job *job, struct node *node, const char *name,
                              const char *device, struct error *error);
