/* What `sonde view` answers: the report's page at /TOKEN/, and its timeline's tiles at
 * /TOKEN/tiles/N,N. */
#pragma once

#include "model/diagnosis.h"
#include "server/http.h"
#include "server/token.h"

struct viewer {
    char token[TOKEN_LENGTH + 1];
    const struct sheet *timeline;
    char *page; /* for free() */
    size_t page_bytes;
};

int viewer_prepare(struct viewer *viewer, const struct diagnosis *diagnosis,
                   const struct sheet *timeline, struct error *error);
void viewer_answer(const struct viewer *viewer, const char *method, const char *path,
                   struct http_reply *reply);

/* -1 unless the text is a number below the limit, in digits alone. */
long viewer_parse_below(const char *text, size_t limit);
