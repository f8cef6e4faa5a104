/* From a job id to the dossier of one of its runs. */
#pragma once

#include "centre/centre.h"

struct job_key {
    const char *id;      /* or its alias */
    const char *cluster; /* or NULL */
    double at_unix_s;    /* a moment of the run, or NaN for the latest one */
    const char *owner;   /* the only user whose jobs the asker may see, or NULL */
};

enum lookup_result {
    LOOKUP_FAILED = -1,
    LOOKUP_FOUND,
    /* These two also leave an error. Another user's job is as absent as one that never was. */
    LOOKUP_ABSENT,
    LOOKUP_AMBIGUOUS,
};

enum lookup_result lookup_dossier(struct centre *centre, const struct job_key *key,
                                  struct buffer *dossier, struct error *error);
/* Whether a job of that id and time is stored as another user's than the key's owner: 1, 0 or -1.
 */
int lookup_is_anothers(struct centre *centre, const struct job_key *key, double duration_s,
                       struct error *error);
