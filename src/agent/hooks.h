/* On Slurm's controller: takes the files that packaging/slurm/sonde-hook leaves in the spool, asks
 * the controller about their jobs, and spools what it says. */
#pragma once

#include "agent/spool.h"

struct hooks;

/* The spool and the names must outlive it. */
struct hooks *hooks_open(const char *spool_path, struct spool *spool, const char *cluster,
                         const char *node, struct error *error);
void hooks_close(struct hooks *hooks);

/* Returns when `stop` is a readable descriptor. */
void hooks_serve(struct hooks *hooks, int stop);
