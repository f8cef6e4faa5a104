/* How the libraries that stand in for Darshan's and MPE's talk to their recorder, the companion.
 *
 * A launch has one companion on each node, behind a door (door.h) that is named by the launch's
 * key. Whoever finds no door starts `sonde run --companion=KIND,KEY,SHARED,PID -- ARGUMENT...`.
 * SHARED is 1 where other processes may come with the same key. The reply to the last process that
 * leaves waits for the node's part and, on the last node, for the log. */
#pragma once

#define COMPANION_OPTION "companion"
#define COMPANION_FORMAT "%d,%llx,%d,%d"

enum companion_kind {
    COMPANION_DARSHAN,
    COMPANION_MPE,
};

/* "PID,KEY" of the program whose end completes its share of a Darshan log, or 0 once it is known
 * that there will be none. It outlasts exec, and keeps children from starting logs of their own. */
#define COMPANION_LEADER_VARIABLE "SONDE_DARSHAN_LEADER"

/* Small files in the probes' folder, which outlast a process that is killed. The first to write
 * one wins. */

/* From the companion: the folder of the launch's parts, which goes once the log is written. */
#define COMPANION_PARTS_NOTE "parts"
/* The arguments of a program that has an MPI library, each with its NUL. */
#define COMPANION_COMMAND_NOTE "command"
/* Absolute paths for a CLOG2 log: the one to use unless rank 0 names another, and that other. */
#define COMPANION_MPE_OPEN_NOTE "mpe-open"
#define COMPANION_MPE_NAME_NOTE "mpe-name"
