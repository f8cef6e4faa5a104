/* Whatever needs HTTP or the cluster store is done by a second program, sonde-site, so that
 * `sonde run` loads none of those libraries. It has all of sonde's commands, and cli/site besides.
 * In sonde itself, each function here starts that program with the same arguments. */
#pragma once

#include "base/buffer.h"
#include "cli/command.h"
#include "model/job.h"

/* The arguments that the program was started with. */
extern char **site_arguments;

/* The `main` of each command that only sonde-site has. */
int site_main(int argc, char **argv);

/* Reads a job from the store or server that the options name. */
struct job *site_open_job(const char *id, struct error *error);
/* Appends the digest of a job whose raw samples have expired. Gives 1, 0 for any other job, or -1.
 */
int site_read_kept_digest(const char *id, bool as_json, struct buffer *digest, struct error *error);
