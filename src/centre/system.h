/* The answer of `sonde system`, and its three forms. */
#pragma once

#include "analysis/fleet/laggards.h"
#include "analysis/fleet/outliers.h"
#include "analysis/fleet/peaks.h"
#include "centre/answer.h"

/* The history and the peaks are of all that ran in the stretch of time. The rest is of the jobs
 * that started in it, as `sonde jobs` lists them. */
struct system {
    const struct filter *filter;
    struct history history;
    struct rhythm rhythm;
    struct peaks peaks;
    struct waste waste;
    struct outliers outliers;
    struct laggards laggards;
    struct arena arena;
};

/* "nodes" or "jobs". */
const char *system_source_name(enum history_source source);
/* "cores", "gpus" or "jobs". */
const char *system_allocation_name(enum allocation what);
/* "findings", "users" or "accounts". */
const char *system_waste_name(enum waste_key key);
/* Whether the sum over all nodes means anything. */
bool system_has_total(size_t resource);

int system_write_json(const struct system *system, FILE *out, struct error *error);
int system_write_text(const struct system *system, FILE *out, struct error *error);
int system_write_csv(const struct system *system, FILE *out, struct error *error);
