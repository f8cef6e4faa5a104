/* The sources that a site or a user has switched off. */
#pragma once

/* SONDE_SKIP, or NULL. A misspelt list must not stop a job: it gives a warning and NULL. */
const char *skip_from_environment(void);
