/* The model's descriptions as fields: a part's frames and a record's rows use the same names. */
#pragma once

#include "model/account.h"
#include "wire/fields.h"

/* The readers copy texts into the job's arena. */
void description_put_job(struct buffer *out, const struct job *job);
void description_read_job(struct bytes fields, struct job *job);

/* An average goes under "avg_" and its metric's name. The texts that are read stay in `fields`. */
void description_put_account(struct buffer *out, const struct account *account);
void description_read_account(struct bytes fields, struct account *account);

void description_put_node(struct buffer *out, const struct node *node);
void description_read_node(struct bytes fields, struct node *node);
enum node_status description_read_status(struct bytes fields);

void description_put_program(struct buffer *out, const struct program *program);
/* Adds to what the job has under that name. -1 when out of memory. */
int description_read_program(struct bytes fields, struct job *job);

void description_put_series(struct buffer *out, const struct series *series, double quantum);
/* Whether the fields describe a series of a scope and kind that this version knows. */
bool description_is_series(struct bytes fields);
/* Sets all that tells how to read the samples, from fields that passed the check above. Stored
 * values stay in quanta: multiply them by what this returns. */
double description_read_series(struct bytes fields, struct series *series);
