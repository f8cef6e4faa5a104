/* Turns the parts of a launch's companions into the logs that its programs asked for. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "model/job.h"
#include "wire/companion.h"

enum log_format {
    LOG_DARSHAN,
    LOG_DARSHAN_REDUCED,
    LOG_CLOG2,
};

typedef int log_writer(struct job *job, enum log_format format, const char *path,
                       struct error *error);

struct log_request {
    enum companion_kind kind;
    bool is_shared;
    char **command;
    pid_t pid;
    log_writer *write;

    const char *folder;     /* the log's */
    const char *parts_path; /* in that */
    const char *input;      /* the same, or the only part */
    const char *notes_path; /* the probes' folder */
    size_t ranks, launched_ranks;
};

void log_note_write(const char *folder, const char *name, const char *text);
/* Puts the name that rank 0 has given, if that was on this node, where the last node finds it. */
void log_hand_on_name(const struct log_request *request);
/* Writes the logs, and removes the parts or says where they are kept. */
void log_write(const struct log_request *request, struct buffer *warnings);

/* Adds a line for the program's standard error. */
void log_warn_line(struct buffer *warnings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
