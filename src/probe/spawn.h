/* Starts a recorder from inside the user's program, and runs code when that program exits. */
#pragma once

/* The recorder has a session of its own and no LD_PRELOAD, and is no child that the program could
 * wait for. It has `fd` under the number `place`, and must close all else that it inherits. */
void probe_spawn(char **arguments, int fd, int place);

/* The callback runs after the exit handlers of all libraries, such as Fortran's, which writes out
 * its units then, and in _exit(). It also runs in forks. There is room for two. */
void probe_at_exit(void (*callback)(void));
