/* From the INPUTs on a command line to a job and its diagnosis. Errors name the input. */
#pragma once

#include <stdio.h>

#include "cli/command.h"
#include "cli/rule_files.h"
#include "model/diagnosis.h"

struct sheet;

/* Reads the inputs as parts of one job. */
struct job *input_open(struct operands inputs, struct error *error);

/* Opens the inputs and diagnoses the job. input_close() releases both. */
struct diagnosis *input_diagnose(struct operands inputs, struct error *error);
/* The same, and from the same reading its timeline, for timeline_destroy(). */
struct diagnosis *input_diagnose_and_draw(struct operands inputs, struct sheet **timeline,
                                          struct error *error);
void input_close(struct diagnosis *diagnosis);

/* Prints the text digest of the inputs. */
int input_print_digest(struct operands inputs, FILE *out, struct error *error);
