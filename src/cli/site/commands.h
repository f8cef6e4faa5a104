/* The commands that only sonde-site has. Each is as the `main` of a `struct command`. */
#pragma once

#include "centre/question.h"

int viewer_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int import_main(int argc, char **argv);
int watch_main(int argc, char **argv);
int upload_main(int argc, char **argv);
int ask_main(const struct question *question, int argc, char **argv);

/* For a server's main thread. Call the first before any other thread starts. */
void endings_hold(void);
void endings_await(void);
