/* Runs a command and records it. Three processes take part:
 *
 *     supervisor -> recorder -> command
 *
 * The supervisor is the process that the user started. It only passes signals on and ends as the
 * command did. All that can fail or hang (sampling, writing, the merge, the digest) happens in the
 * recorder, and if that dies, the supervisor inherits the command.
 *
 * Other nodes have an outpost each, and where `sonde run` is itself one of many tasks, a deputy
 * takes the recorder's place. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct run_options {
    char **command;
    const char *output; /* NULL to choose a name */
    double interval_s;  /* 0 to adapt it */
    const char *skip;   /* NULL, or sources to leave alone: see struct sampler_options */
    bool force;
    bool probe, trace;
    int64_t trace_limit_bytes;
    /* Called in the recorder after the command has ended, with the path of its data, which may last
     * only for the call. May be NULL. */
    void (*report)(const char *path, bool saved);
};

/* Gives the status to exit with or, where a signal ended the command, dies by the same. Problems
 * are printed on stderr. */
int run_and_record(const struct run_options *options);
