/* All that is stored of one run, as bytes that a server can send. Whoever opens it has the job, and
 * can do with it whatever can be done with a record. */
#pragma once

#include "centre/runs.h"

/* These numbers travel between versions, so none may change or be used again. */
enum dossier_part {
    DOSSIER_ACCOUNT = 1,
    DOSSIER_SAMPLES = 2, /* a sketch of the blocks */
    DOSSIER_SKETCH = 3,  /* of an imported job */
    DOSSIER_FILE = 4,    /* packed */
    /* Only once the blocks have expired: the digest as it was made from them. Both are packed. */
    DOSSIER_TEXT = 5,
    DOSSIER_JSON = 6,
    DOSSIER_CLUSTER = 7, /* its description */
    DOSSIER_CASES = 8,   /* see cases_pack() */
};

int dossier_write(struct centre *centre, const struct run *run, struct buffer *out,
                  struct error *error);
/* For a reader. A digest that is stored goes without, since cases come and go. */
int dossier_add_cases(struct centre *centre, struct buffer *out, struct error *error);
/* The first part of that kind, or no bytes. */
struct bytes dossier_find(struct bytes dossier, enum dossier_part part);
struct job *dossier_open(struct bytes dossier, struct error *error);

/* Reads a file that is held in memory, of any format or, with `only_record`, of that one. */
struct job *dossier_open_file(struct bytes contents, bool only_record, struct error *error);
