/* Makes CLOG2 records, big-endian, and lays them out in the blocks of a merged file. */
#pragma once

#include <stdio.h>

#include "formats/mpe/clog2_file.h"

enum {
    CLOG2_OUT_BLOCK_BYTES = 65536
};

/* A rank in the communicator of some number. */
struct clog2_line {
    int32_t communicator, rank;
};

struct clog2_draft {
    char bytes[CLOG2_HEADER_BYTES + 112];
    size_t length;
};

/* Fields follow in order. Those that are left out at the end are zero. */
void clog2_draft_start(struct clog2_draft *draft, enum clog2_type type, double time_s,
                       struct clog2_line line, int32_t thread);
void clog2_draft_int(struct clog2_draft *draft, int32_t value);
void clog2_draft_bytes(struct clog2_draft *draft, const void *bytes, size_t count);
/* A longer text is cut between two characters. It may be NULL. */
void clog2_draft_text(struct clog2_draft *draft, const char *text, size_t field_bytes);

/* The length of a record whose header is there. */
size_t clog2_record_bytes(const char *record);

/* With no stream, it only counts. */
struct clog2_out {
    FILE *stream;
    uint64_t bytes; /* in blocks */
};

struct clog2_totals {
    size_t ranks, threads, states, instants;
    int32_t first_instant_id;
    uint64_t block_bytes;
};

void clog2_out_preamble(FILE *stream, const struct clog2_totals *totals);
void clog2_out_record(struct clog2_out *out, const char *record);
/* Ends the last block. The table of communicators comes next. */
void clog2_out_end(struct clog2_out *out);
