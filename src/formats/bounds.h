/* What the readers accept, with room to spare for the largest machines. docs/inputs.md states
 * these. */
#pragma once

enum {
    MAX_COLUMNS = 2000,       /* of a table; also the metrics of an archived job */
    MAX_NODES = 200000,       /* Fugaku has 158,976 */
    MAX_NODE_SERIES = 8192,   /* they are looked up one by one */
    MAX_VALUES = 500000000,   /* 4 GB of memory */
    MAX_NESTING = 32,         /* of JSON, and of folders */
    MAX_JSON_BYTES = 64 << 20 /* of a description, which is held whole */
};

/* Of Darshan logs, which are held compressed. */
enum {
    MAX_LOG_BYTES = 2000 << 20,
    MAX_GZIPPED_LOG_BYTES = 64 << 20, /* since a small file could otherwise fill all of that */
    MAX_EXPANSION_BYTES = 64 << 20,   /* a region may expand to this... */
    MAX_EXPANSION_RATIO = 200,        /* ...plus this many times its size */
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
