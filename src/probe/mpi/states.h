/* Named states, as the rest of the probe needs them. See state_entries.h. */
#pragma once

struct caller;

void states_leave_all(struct caller *caller);
