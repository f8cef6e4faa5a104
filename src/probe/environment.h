/* The environment, before main(). Bash has its own getenv() and setenv(), which take the place of
 * libc's in all libraries, and do not work yet. */
#pragma once

const char *environment_get(const char *name);
/* Does nothing when out of memory. */
void environment_set(const char *name, const char *value);
void environment_remove(const char *name);
