/* What the targets for other tools' formats share. */
#pragma once

#include "fuzz/fuzz.h"
#include "model/job.h"

/* Saves the input, and gives the path to read. One that starts with a line "@@NAME.SUFFIX" is a
 * folder, with a file after each such line. "@@+NAME.SUFFIX" lies in the folder `t` within that. */
const char *foreign_save(const uint8_t *data, size_t size);

/* Diagnoses the job, and prints it in every way. */
void foreign_report(struct job *job);
/* Reads whatever format is there, and holds the job to the model's promises. NULL if it is refused.
 */
struct job *foreign_open(const char *path);
/* Does that, writes the job in each format of the list, which ends with NULL, and reports on it. */
void foreign_read(const char *path, const char *const *writers);
