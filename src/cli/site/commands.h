/* The commands that only sonde-site has. Each is as the `main` of a `struct command`. */
#pragma once

#include "centre/question.h"

int viewer_main(int argc, char **argv);
int serve_main(int argc, char **argv);
int import_main(int argc, char **argv);
int watch_main(int argc, char **argv);
int upload_main(int argc, char **argv);
int cases_main(int argc, char **argv);
int ask_main(const struct question *question, int argc, char **argv);

/* Prints the answer of the store or server that the options name. */
int ask_question(const struct question *question, const struct filter *filter, struct error *error);

/* For a server's main thread. Call the first before any other thread starts. */
void endings_hold(void);
void endings_await(void);
