/* What a run tells its recorders on other nodes, through the environment: see wire/door.h. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

struct invitation {
    const char *run_id, *head_node, *parts_folder;
    const char *job_id;        /* empty outside a scheduler */
    double interval_s;         /* 0 to adapt it */
    int64_t trace_limit_bytes; /* 0 for no trace */
    const char *skip;          /* NULL, or sources to leave alone */
};

/* Sets this process's environment, for a command to inherit. */
int invitation_export(const struct invitation *invitation, struct error *error);
/* Keeps a command from following an outer run's. */
void invitation_withdraw(void);
void invitation_name_recorder(pid_t pid);

/* The texts last until the next call. */
int invitation_import(struct invitation *invitation, struct error *error);
