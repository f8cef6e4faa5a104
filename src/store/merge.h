/* Joins the parts of a run into its record, one part at a time. Memory holds under 2 kB for each
 * part, and 33 kB for each series of the current one. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "store/database.h"

struct merge_request {
    const char *parts_path; /* a folder of parts, or one part */
    const char *record_path;
    const char *run_id; /* NULL for the newest run */
    bool replace;       /* an existing record, and other runs' parts, may go */
};

/* The record appears whole or not at all. Only then is its parts folder removed, and not if a part
 * in it was left out. The error does not name the record. */
int merge_to_record(const struct merge_request *request, struct error *error);

/* Merges the newest run in SQLite's temporary space, and changes nothing. */
struct database *merge_to_temporary(const char *parts_path, struct error *error);
