/* The JSON document of a diagnosis, which scripts and the web views read. */
#pragma once

#include "base/json.h"
#include "model/diagnosis.h"

enum {
    DOCUMENT_SCHEMA = 1
};

/* The long lists that a document can hold beyond the digest. */
enum document_part {
    DOCUMENT_DIGEST = 0,
    DOCUMENT_STAGES = 1 << 0, /* each stage's figures for every metric */
    DOCUMENT_IO = 1 << 1,     /* every file record */
    DOCUMENT_RANKS = 1 << 2,  /* every rank's placement, and not just the first 256 */
    DOCUMENT_MPI = 1 << 3,    /* each rank's MPI calls, and the matrices */
};

void document_write(struct json *json, const char *key, const struct diagnosis *diagnosis,
                    unsigned parts);
/* The same at the top of a file. Only this can hold the lists that are read from the job again. */
int document_write_long(struct json *json, const struct diagnosis *diagnosis, unsigned parts,
                        struct error *error);
/* Pieces of it, for other documents. */
void document_write_job(struct json *json, const char *key, const struct job *job);
void document_write_stages(struct json *json, const struct diagnosis *diagnosis, unsigned parts);
