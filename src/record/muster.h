/* The head's wait for the other nodes' parts. */
#pragma once

/* Returns when each of the run's parts has its end mark, or none has got one for a few seconds. */
void muster_parts(const char *folder, const char *run_id);
