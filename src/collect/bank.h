/* A table of sources in use: their states, their channels, and what went wrong with each. */
#pragma once

#include "collect/source.h"

struct bank {
    struct survey *survey;
    struct slot *slots;
    size_t slot_count;
    struct channel *channels;
    struct memo *memos; /* one for each channel */
    size_t channel_count;
};

int bank_check_skip(const struct source *const *sources, size_t count, const char *list,
                    struct error *error);
/* Opens the sources that need a helper, and starts those. It fails if `skip` has an unknown key.
 * The bank must be zeroed, and needs bank_release() even after a failure. */
int bank_start(struct bank *bank, struct survey *survey, const struct source *const *sources,
               size_t count, const char *skip, struct error *error);
/* Opens the other sources, and lays out the channels. */
int bank_open(struct bank *bank, struct error *error);
void bank_release(struct bank *bank);

/* A sample is these two. The helpers work in between. */
void bank_ask(struct bank *bank, int64_t now_ns);
void bank_read(struct bank *bank, double *values);

/* See the functions of the same names in sampler.h and machine.h. */
int bank_describe(const struct bank *bank, struct job *job, struct node *node);
bool bank_source(const struct bank *bank, size_t index, struct source_status *status);
const char *bank_news(struct bank *bank);
bool bank_is_outdated(struct bank *bank);

/* Whether a helper still owes its first report. */
bool bank_is_starting(const struct bank *bank);
bool bank_has_helper(const struct bank *bank, pid_t pid);
/* NULL unless the source is open. */
void *bank_state(const struct bank *bank, const struct source *source);
