/* A process's side of a recorder's door: see wire/door.h. */
#pragma once

#include <stdbool.h>

#include "wire/door.h"

struct door_visit {
    struct door_address address;
    struct door_reply reply; /* the latest */
};

/* Gives 0 with the reply, or minus the error. */
long probe_knock(struct door_visit *visit, const struct door_request *request, int timeout_ms);
/* Asks that `pid`, or with 0 this process, be followed, and gives whether there is a reply. Where
 * there is no door it starts the command `recorder` behind a new one, unless that is NULL. */
bool probe_knock_to_join(struct door_visit *visit, int pid, char **recorder);
