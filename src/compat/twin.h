/* A process may hold several copies of the probe: libsonde-probe.so under `sonde run`, and those in
 * the stand-ins for Darshan and MPE. The first of these that is loaded measures, and the others,
 * whose twin it is, count nothing. */
#pragma once

#include <stdbool.h>

bool twin_is_loaded(void);
/* What the twin exports under that name, or NULL. */
void *twin_find(const char *name);
/* The same for any loaded object. */
void *twin_find_anywhere(const char *name);
