/* The rules that a command works with: the built-in ones, then the site's, the user's, those that
 * SONDE_RULES lists, and those given with --rules. */
#pragma once

#include <argp.h>

#include "analysis/rules/rules.h"

/* `--rules FILE`, for the `children` of every command that diagnoses. */
extern const struct argp rule_files_parser;
extern const struct argp_child input_rule_options[];

/* Reads them once, and keeps them until the program ends. */
const struct rules *rule_files_load(struct error *error);
