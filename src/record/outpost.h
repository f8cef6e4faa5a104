/* The recorder of a node on which a launcher has started processes. It is no ancestor of theirs,
 * and lasts from the first of them to the last. */
#pragma once

#include "record/door.h"
#include "record/meter.h"

struct outpost_plan {
    const char *run_id, *parts_folder;
    bool leads;
    char **command; /* NULL where only the part that leads can tell of the job */
    double interval_s;
    bool probe;
    int64_t trace_limit_bytes; /* 0 for no trace */
    const char *skip;          /* NULL, or sources to leave alone */
    size_t expected_members;
};

/* Leaves the session, descriptors and CPU binding of the process that started this one. The door
 * must be standard input. */
void outpost_detach(void);

/* Takes over the door, and records until its last member has left. Gives the door, at which that
 * one waits for door_destroy(), or NULL if nothing was recorded: then all have been told why. */
struct door *outpost_record(int listener, const struct outpost_plan *plan,
                            const struct allocation *allocation, struct door_reply *reply);

/* Puts the error in a reply, as a line for stderr. */
void outpost_warn(struct door_reply *reply, const struct error *error);
/* Says in a reply that the node is not recorded, and why. */
void outpost_refuse(struct door_reply *reply, const struct error *error);

/* `sonde run --node-recorder`: records for the run that the environment names. */
int outpost_main(void);
