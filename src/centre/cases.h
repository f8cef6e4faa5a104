/* The case base. A case is an entry of fields, named by a hash of what it says. */
#pragma once

#include <stdio.h>

#include "centre/centre.h"
#include "model/diagnosis.h"

enum {
    CASES_MAX_TEXT_BYTES = 4000,
    CASES_MAX_FILE_BYTES = 4 << 20,
};

enum cases_result {
    CASES_FAILED = -1, /* the store did */
    CASES_DONE,
    CASES_REFUSED, /* for the asker's fault, which the error tells; nothing was changed */
};

/* The changes that can be asked for. Each takes a JSON document, commits, and writes a line that
 * says what it did:
 * - "save": {"job", "cluster", "at", "sign", "cause", "fix"}, of which the first and the last two
 *   are needed;
 * - "import": {"cases": [...]}, as they are listed;
 * - "remove": {"id"}. */
enum cases_result cases_change(struct centre *centre, const struct rules *rules, const char *change,
                               const char *document, FILE *out, struct error *error);

/* Visits the fields of each, as a `struct entry_row`, in order of id. */
int cases_each(struct centre *centre, db_visitor *visit, void *context, struct error *error);

/* Appends all cases, without the jobs that they came from. The second gives them to a job. */
int cases_pack(struct centre *centre, struct buffer *out, struct error *error);
int cases_unpack(struct bytes packed, struct job *job, struct error *error);

/* Adds to a digest that was kept from before the samples expired the cases that its job resembles
 * now. */
int cases_amend_digest(struct bytes dossier, const struct rules *rules, bool is_json,
                       struct buffer *digest, struct error *error);

/* The fields of a case's job, with "job_" before these names. */
extern const char *const case_job_texts[], *const case_job_numbers[];
#define CASE_KIND "case"
