/* What the trials of round trips share. */
#pragma once

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "formats/format.h"
#include "trials.h"

static struct {

    char folder[4096], path[4200];
    struct error error;
} trial;

/* From 0 to below `count`. */
static inline int pick(long count)
{
    return (int)trial_below((uint64_t)count);
}

#define PICK(array) ((array)[pick(ARRAY_LENGTH(array))])

/* A text of the characters that formats give a meaning to, which ends in the number. */
static inline const char *odd_text(struct arena *arena, int number)
{
    static const char *const pieces[] = {"a",  "Z",     "7",  " ", ",",  ";", "\"",
                                         "'",  "=",     "\\", "é", "#",  "|", "-",
                                         "\t", "\\x41", "{",  ":", "\n", "@", "節"};
    const char *text = "";

    for (int count = pick(5); count > 0; count--)
        text = arena_printf(arena, "%s%s", text, PICK(pieces));
    return arena_printf(arena, "%sx%d", text, number);
}

/* A path that nothing has yet. It holds until the next call. */
static inline const char *new_path(void)
{
    static int count;

    snprintf(trial.path, sizeof(trial.path), "%s/%d", trial.folder, count++);
    return trial.path;
}

static inline struct job *read_job(const char *path)
{
    struct job *job = format_read(path, &trial.error);

    if (!job)
        fail_msg("%s", trial.error.text);
    return job;
}

static inline struct job *write_and_read(const struct job *job, const char *format)
{
    const char *path = new_path();

    if (format_find_writer(format)->write(job, path, &trial.error) < 0)
        fail_msg("%s", trial.error.text);
    return read_job(path);
}

static inline int make_folder(void **state)
{
    (void)state;
    snprintf(trial.folder, sizeof(trial.folder), "%s/sonde-test-XXXXXX",
             getenv("TMPDIR") ?: "/tmp");
    return mkdtemp(trial.folder) ? 0 : -1;
}

static inline int remove_cb(const char *path, const struct stat *status, int kind, struct FTW *at)
{
    (void)status, (void)kind, (void)at;
    return remove(path);
}

static inline int remove_folder(void **state)
{
    (void)state;
    return nftw(trial.folder, remove_cb, 8, FTW_DEPTH | FTW_PHYS);
}
