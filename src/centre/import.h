/* Brings files into the store. Each step is committed whole, and taking it again changes nothing.
 */
#pragma once

#include "centre/centre.h"

struct import_options {
    const char *cluster; /* for whatever does not name its own */
    const char *fields;  /* see struct accounting_options */
    /* Of something that was left out or, if not `is_loss`, that was read but is in doubt. */
    void (*complain)(void *context, const struct error *error, bool is_loss);
    /* `share` is NaN where it is not known. */
    void (*progress)(void *context, const char *what, double share);
    void *context;
};

struct import_counts {
    bool has_outdated_jobs; /* by a new description of their cluster */
    size_t clusters, jobs, samples, reanalysed;
    size_t others; /* files in folders that hold nothing for Sonde */
};

/* Reads a file, or all in a folder. These three fail only if the store does. */
int import_path(struct centre *centre, const char *path, const struct import_options *options,
                struct import_counts *counts, struct error *error);
/* Has every stored job analysed again. */
int import_reanalyse(struct centre *centre, const struct import_options *options,
                     struct import_counts *counts, struct error *error);
/* Does the work that has followed. */
int import_finish(struct centre *centre, const struct import_options *options, struct error *error);
