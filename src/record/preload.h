/* Gets the probe into a command, and tells which processes have it. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "collect/sampler.h"
#include "record/workspace.h"

struct preload {
    char library[PATH_MAX];
    struct workspace workspace;
    pid_t holder; /* keeps the workspace's descriptor while the command runs */
};

/* Finds the probe beside the running program, which becomes the holder. */
int preload_find(struct preload *preload, struct error *error);
/* The same, and makes its workspace, for the caller to remove. */
int preload_prepare(struct preload *preload, struct error *error);
/* Sets this process's environment, for a command to inherit. */
int preload_export(const struct preload *preload, bool trace, struct error *error);

/* Starts a shell with the probe, to see that it loads. */
int preload_try(struct error *error);

/* Whether a running process has the probe loaded, and reports to this workspace. */
enum probe_presence preload_look_into(const struct preload *preload, pid_t pid);
