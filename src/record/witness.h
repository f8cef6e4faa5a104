/* Writes into a part the conditions under which the job ran: its allocation, its launches, where
 * the ranks were, and what ended it. A NULL witness does nothing. */
#pragma once

#include "collect/sampler.h"
#include "record/scheduler.h"
#include "store/part_writer.h"

struct witness;

/* Comes before the sampler is made, for which it sets `helper`. NULL when out of memory. */
struct witness *witness_create(struct part_writer *writer, const struct allocation *allocation,
                               bool leads, pid_t *helper);
void witness_destroy(struct witness *witness);

/* Comes after the part's header. */
void witness_begin(struct witness *witness);
/* Comes after each sample. The sampler may be NULL. True if the part should be flushed at once. */
bool witness_update(struct witness *witness, struct sampler *sampler, double age_s);
/* Adds what has changed and, `with_times`, the ranks' CPU times. */
void witness_write(struct witness *witness, bool with_times);
/* If the scheduler may have ended the job, asks it, for a second at most, and corrects the state.
 */
void witness_explain_ending(struct witness *witness, struct job *job);
