/* Reads one YAML file of rules into the set, leaving the ids that rules name unresolved. */
#pragma once

#include "analysis/rules/rules.h"

int parse_rules(struct rules *rules, const char *file_name, const char *yaml, size_t length,
                struct error *error);
