/* The options that say where stored jobs are. */
#pragma once

#include <argp.h>
#include <stdbool.h>

#include "base/buffer.h"

struct place {
    const char *db, *server, *token_file, *ca_file;
    const char *cluster, *at; /* which of the jobs with one id is meant */
};

extern struct place place;

/* --db, --server, --token-file and --ca-file. SONDE_SERVER and its kin stand in for them. */
extern const struct argp place_parser;
/* The `children` of a command that takes INPUTs: those options, --cluster, --at and --rules. */
extern const struct argp_child input_options[];

/* Whether an INPUT is to be looked up there. */
bool place_has_job(const char *input);
/* Appends the options as another command would need them, each after a space. */
void place_add_options(struct buffer *words);
/* For the end of an argp parser: a usage error unless there is a store or a server. */
void place_require(struct argp_state *state);
