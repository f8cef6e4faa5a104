/* From the notes under a job id to its runs. An id is used again by a job that is requeued, by
 * other clusters, and once the scheduler's numbers wrap; time and cluster tell those apart. */
#pragma once

#include "centre/centre.h"
#include "model/account.h"

enum {
    /* An agent reports about once a minute. After this long, its node is taken to be gone. */
    RUN_SILENCE_S = 900
};

/* In order of authority. */
enum note_kind {
    NOTE_KIND_OFFICIAL,
    NOTE_KIND_AGENT,
    NOTE_KIND_BODY,
};

struct note {
    struct note_row row;
    enum note_kind kind;
    struct account account;
    double start_s, end_s; /* Unix times; NaN for a job that never ran, or has no date */
    bool is_over;
    double shift_s;    /* what its node's clock lacks, where that is plainly wrong */
    struct note *next; /* of its run */
};

struct run {
    struct account account; /* what the notes say together; the id is always set */
    int64_t start_unix_ms;
    double end_unix_s;
    struct note *notes, *last_note;
    bool has[NOTE_KIND_BODY + 1];
    double after_s, before_s; /* outside these Unix times, samples are of the id's other runs */
    double heard_unix_s;      /* when an agent last said that it goes on, or NaN */
};

/* The runs under ids that are each other's aliases, earliest first. */
struct family {
    struct run *runs;
    size_t run_count, note_count;
    const char **ids;
    size_t id_count;
};

/* All of this is the arena's, and one family has all runs of any of the ids. */
struct families {
    struct family *items;
    size_t count;
    struct arena arena;
};

int runs_load(struct centre *centre, const char *const *ids, size_t id_count,
              struct families *families, struct error *error);

/* Joins the notes of one family, as of that time. -1 when out of memory. */
int runs_join(struct note **notes, size_t note_count, double now_s, struct family *family,
              struct arena *arena);
