/* What the agent remembers of jobs that it does not measure at present: those from before it was
 * restarted, and those that have left the node and may come back with another step. */
#pragma once

#include "agent/spool.h"
#include "collect/root.h"
#include "wire/batch.h"

struct memo {
    char *id, *node;
    int64_t restarts; /* -1 if unknown */
    uint64_t inode;
    bool is_left_behind; /* the cgroup was empty, but still there */
    double start_unix_s, memory_peak_bytes;
    int64_t start_ns, end_ns; /* the latter is 0 unless this agent has seen the end */
    struct buffer open_note;  /* the last one, if the job ran when the last agent went */
};

struct journal {
    char boot_id[64];
    struct memo *memos; /* oldest first */
    size_t count;
};

/* Reads what the last agent left in the spool, and sends the ends of jobs that are surely over. */
void journal_open(struct journal *journal, struct root *root, struct spool *spool,
                  const char *cluster);
void journal_close(struct journal *journal);

/* Takes copies of the texts. */
void journal_remember(struct journal *journal, const struct memo *memo);
/* If this run of the job is known, the journal forgets it and gives its numbers. */
bool journal_recall(struct journal *journal, struct memo *memo);
/* Sends the ends of the last agent's jobs that have not been recalled. */
void journal_end_the_rest(struct journal *journal, struct spool *spool, const char *cluster);

/* Saving: add an entry for each job with its latest note, then replace the file. That comes before
 * the notes are spooled, so the journal is never behind a server. */
void journal_put_entry(const struct journal *journal, struct buffer *entries,
                       const struct memo *memo, struct bytes note);
void journal_save(const struct journal *journal, struct spool *spool, struct buffer *entries,
                  bool is_stopping);
