/* Makes the supervisor stand for the command in signals and job control. All signals are blocked.
 */
#pragma once

#include "record/recorder.h"

/* Sends the command a signal that the supervisor got, unless the command has had it too. */
void relay_signal(struct bulletin *bulletin, const siginfo_t *info, bool has_recorder);
/* If the command has stopped, stops the caller until it is continued. */
void relay_stop(struct bulletin *bulletin);
/* Lets one pending signal act on the caller. */
void relay_deliver(int number);
