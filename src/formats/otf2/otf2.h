/* The parts of OTF2 that need libotf2. */
#pragma once

#include "model/job.h"

#define OTF2_ANCHOR_SUFFIX ".otf2"

/* `anchor` ends in that suffix. */
int otf2_read(const char *anchor, struct job *job, struct error *error);
/* `path` is a folder, or else an anchor file by its suffix. */
int otf2_write(const struct job *job, const char *path, struct error *error);
