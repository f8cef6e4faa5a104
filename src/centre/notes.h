/* What each source says about a job, as it is stored. */
#pragma once

#include "centre/centre.h"
#include "model/account.h"

/* These names are in stores. */
#define NOTE_ACCOUNTING "accounting" /* a row of sacct, or of another list of jobs */
#define NOTE_SCHEDULER "scheduler"   /* from the hooks */
#define NOTE_AGENT "agent"           /* the job on one node */
#define NOTE_FILE "file"             /* a record or a log, which is stored whole */
#define NOTE_SKETCH "sketch"         /* another tool's series of the job */
#define NOTE_ALIAS "alias"           /* stands under "3_7", and has the raw id as its origin */

/* The time by which a note of this account is keyed. */
int64_t notes_start_ms(const struct account *account);

/* Sets the row's id and start from the account, and its cluster if the account has one. */
void notes_set_key(struct note_row *row, const struct account *account);
/* Puts the note, and what lets it be found by its alias, which may be NULL. */
int notes_put(struct centre *centre, const struct note_row *row, const char *alias,
              struct error *error);

/* Makes the note of a row of accounting data, in the arena. Rows with other columns add to each
 * other, and of two with the same columns the one that is further on counts, in any order. */
void notes_make_account(const struct account *account, struct note_row *row, struct arena *arena);

/* Fails if a job cannot be stored, for lack of a date. */
int notes_check_job(const struct job *job, struct error *error);
/* A job that has passed that, and was read from a file: `contents` are that file, or empty to keep
 * only the series. An `owner` is the user who sent it, and whose job alone it can join. Gives the
 * job's id in `id`. */
int notes_put_job(struct centre *centre, const struct job *job, struct bytes contents,
                  const char *owner, struct buffer *id, struct error *error);
