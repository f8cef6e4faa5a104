/* Any bytes as a job. They are read as commands, each a letter and its operands: see the tables of
 * job_script.c and job_script_calls.c. The job keeps what the model's headers promise, such as
 * indices that are in range, and is otherwise as absurd as the bytes make it. */
#pragma once

#include <stdint.h>

#include "model/job.h"

struct job *job_from_script(const uint8_t *data, size_t size);

/* The rest is what the script's two files share. Past its end, a script gives zeros. */
struct script {
    const uint8_t *at, *end;
    struct job *job;
    int budget; /* of commands and samples, since a few bytes can repeat them */
    struct series *series;
    double time_s;
    struct calls *calls;
};

struct script_command {
    char letter;
    void (*run)(struct script *script);
};

unsigned script_byte(struct script *script);
/* From `lowest` to below `limit`, in one byte. */
int32_t script_index(struct script *script, int32_t lowest, size_t limit);
/* Two bytes, m and e. Below 200, e gives m times 10 to the power of e % 20 - 6. The others give
 * negative numbers, NaN, infinities and the ends of a double's range. */
double script_number(struct script *script);
/* Such a number, brought to between 0 and 2^63 - 1. */
int64_t script_count(struct script *script);
/* Up to a NUL. */
const char *script_text(struct script *script);

/* MPI and file calls. The table ends with a zero. */
extern const struct script_command call_commands[];
void script_start_calls(struct script *script);
