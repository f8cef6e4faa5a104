/* What a listing's column holds, as told by its heading. */
#pragma once

#include "base/arena.h"
#include "formats/accounting/entry.h"

enum heading_role {
    HEADING_IGNORED,
    HEADING_FIELD,
    HEADING_AVERAGE,
    HEADING_SAMPLE_TIME, /* the mark of a table of samples, which is no list of jobs */
};

struct heading {
    const char *name;
    enum heading_role role;
    enum entry_field field;
    enum metric_id metric;
    double factor;       /* from the unit in the heading to that of the field or metric */
    bool is_free_text;   /* users choose it, so it may hold separators and line ends */
    size_t start, width; /* in a listing of fixed width; 0 if sacct's default is not known */
};

/* Takes sacct's names in any case, those of squeue, and plain ones such as "duration_s". */
void heading_describe(struct heading *heading, const char *name, struct arena *arena);
