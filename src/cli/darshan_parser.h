/* Sonde as darshan-parser and darshan-dxt-parser, for the scripts that call those. */
#pragma once

#include <stdbool.h>

/* Whether argv[0] is one of those names. */
bool darshan_parser_is_called(const char *program);
/* Takes the program's whole command line, and gives the exit status. */
int darshan_parser_main(int argc, char **argv);
