/* How the library that stands in for libdarshan.so and its recorder, the companion, talk.
 *
 * The library runs `sonde run --darshan-companion PID -- ARGUMENT...`, which prints the probes'
 * folder or a warning on stdout, and closes that. When the program exits, it connects to
 * a socket in that folder and waits. The companion answers with a warning or with nothing, and
 * closes the socket once the log is written. */
#pragma once

#define COMPANION_OPTION "darshan-companion"
#define COMPANION_SOCKET "end"
/* The pid of the program whose end completes the log, or 0 once a warning has said that there will
 * be none. It outlasts exec, and keeps children from starting companions of their own. */
#define COMPANION_LEADER_VARIABLE "SONDE_DARSHAN_LEADER"
