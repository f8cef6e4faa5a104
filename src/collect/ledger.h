/* Adds up what the job's processes use, each amount once.
 *
 * A process is counted while it lives. When it is reaped, the kernel adds its totals to its
 * parent's, so the parent gets a credit for the part that was already counted. Whatever else shows
 * up there was used unseen, by children too short for a sample or after their last one. */
#pragma once

#include "collect/process.h"

#define LEDGER_UNSEEN_PREFIX "children of "

enum {
    MAX_PROGRAMS = 256,
    PROGRAM_NAME_BYTES = 32,
};

struct program_use {
    char name[PROGRAM_NAME_BYTES];
    int64_t cpu_ns, system_ns;
    int64_t processes; /* that were seen */
};

struct ledger {
    int64_t totals[TALLY_COUNT];
    int64_t unprobed[TALLY_COUNT]; /* the pooled part of processes that have no probe */
    bool leaks; /* some parent's children end without their totals being added to its own */
    struct program_use programs[MAX_PROGRAMS]; /* the last takes all names that find no room */
    size_t program_count;
};

/* Counts what the process has used since the last call. Its children that are gone come first. */
void ledger_settle(struct ledger *ledger, const struct root *root, struct process *process);
/* Notes that a child is gone. */
void ledger_inherit(struct process *parent, const struct process *child);
