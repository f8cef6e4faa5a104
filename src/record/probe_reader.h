/* Reads the file that one probed process maps (wire/probe_file.h), while it runs and afterwards.
 * Nothing here waits for the process or trusts what the file holds. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "model/io.h"
#include "wire/anchor.h"

/* Enough for ten processes with 100,000 files each. */
#define PROBE_DEFAULT_CAP_BYTES (INT64_C(1) << 30)

/* Readies an empty folder for probes, whose files together may then take `cap_bytes`. */
int probe_folder_prepare(int folder_fd, int64_t cap_bytes, struct error *error);
/* Of the process whose file has that name in the folder, or 0 for a name of another form. */
int32_t probe_pid_in_name(const char *name);

/* How the probe's ticks become the job's seconds. */
struct probe_timeline {
    struct anchor anchor; /* any moment */
    double anchor_s;      /* that moment, in seconds from the job's start */
    double cycles_per_s;
};

struct probe_identity {
    int32_t pid;
    int32_t rank;       /* from MPI_Init, before that from the launcher, or else IO_NO_RANK */
    int64_t started_ns; /* when the program started or was forked, on CLOCK_MONOTONIC */
    char program[64];   /* the last part of argv[0]: any bytes, ended by NUL */
};

/* These never decrease. They leave out pipes, terminals, sockets, character devices, /proc and
 * /sys. */
struct probe_totals {
    int64_t read_bytes, written_bytes, meta_calls;
    double io_s;             /* thread-seconds inside I/O calls, with those still in progress */
    double stdio_s;          /* the part of io_s that was in stdio */
    double busiest_thread_s; /* and that of one thread, with those that took its place */
};

struct probe_losses {
    bool unmeasured;            /* the process found no room for its file, or the file is damaged */
    int64_t uncounted_calls;    /* missing from the file records, for want of room */
    int64_t dropped_operations; /* missing from the trace, so far */
};

struct probe_reader;
struct probe_exit;

/* Holds one descriptor, and borrows `folder_fd`. A file that its process is still setting up opens
 * too: it has only a pid, and reads as empty until it is ready. */
struct probe_reader *probe_reader_open(int folder_fd, const char *name, struct error *error);
void probe_reader_close(struct probe_reader *reader);
/* Deletes the file, returns its bytes to the node's budget, and closes the reader. */
void probe_reader_remove(struct probe_reader *reader);

/* Whether the program has ended, been killed or called exec. What is read after that is final. */
bool probe_reader_is_gone(struct probe_reader *reader);

struct probe_identity probe_reader_identity(struct probe_reader *reader);
/* Cheap: its cost grows with threads, not with files. */
struct probe_totals probe_reader_totals(struct probe_reader *reader,
                                        const struct probe_timeline *timeline);
/* Each thread's part of io_s. A new thread may go on from the figure of one that has ended. */
void probe_reader_each_thread(struct probe_reader *reader, const struct probe_timeline *timeline,
                              void (*thread_cb)(void *context, pid_t thread, double io_s),
                              void *context);
struct probe_losses probe_reader_losses(struct probe_reader *reader);

/* Gives visitor->file one record for each file and module, with the counts since the program's
 * start: a later visit replaces an earlier one. process.node is NULL. Fails only if the visitor
 * does or memory runs out; damage shows in the losses. */
int probe_reader_files(struct probe_reader *reader, const struct probe_timeline *timeline,
                       const struct io_visitor *visitor, struct error *error);
/* Gives visitor->operation each traced call that it has not yet been given, and lets the process
 * reuse the room. A busy thread can fill 200 MB a second, so call it every 50 ms or so. */
int probe_reader_drain(struct probe_reader *reader, const struct probe_timeline *timeline,
                       const struct io_visitor *visitor, struct error *error);

/* Of a process that is gone. NULL if its file is not ready. */
const struct probe_exit *probe_reader_exit(struct probe_reader *reader);
