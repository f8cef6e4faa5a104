#include "record/exits.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "collect/ledger.h"

void exits_add(struct exits *exits, const struct probe_exit *exit)
{
    struct exited_program *program = exits->programs, *end = program + exits->count;
    size_t most_bytes = sizeof(program->name) - 1;

    if (!exit->name[0] || exit->user_us < 0 || exit->system_us < 0)
        return;
    while (program < end && strncmp(program->name, exit->name, most_bytes) != 0)
        program++;
    if (program == exits->programs + EXITS_MAX_PROGRAMS)
        return;
    if (program == end) {
        memcpy(program->name, exit->name, most_bytes);
        exits->count++;
    }
    program->user_s += (double)exit->user_us / 1e6;
    program->system_s += (double)exit->system_us / 1e6;
    program->processes++;
}

static double pooled_s(const struct job *job)
{
    double cpu_s = 0;

    for (size_t i = 0; i < job->program_count; i++)
        if (text_starts_with(job->programs[i].name, LEDGER_UNSEEN_PREFIX))
            cpu_s += job->programs[i].user_s + job->programs[i].system_s;
    return cpu_s;
}

/* Nothing tells whose children they were, so every pool gives the same share. */
static void move_share(struct job *job, double share, struct program *to)
{
    for (struct program *pool = job->programs; pool < job->programs + job->program_count; pool++) {
        if (!text_starts_with(pool->name, LEDGER_UNSEEN_PREFIX))
            continue;
        to->user_s += share * pool->user_s;
        to->system_s += share * pool->system_s;
        pool->user_s *= 1 - share;
        pool->system_s *= 1 - share;
    }
}

void exits_name_children(const struct exits *exits, struct job *job)
{
    for (size_t i = 0; i < exits->count; i++) {
        const struct exited_program *exited = &exits->programs[i];
        double left_s = pooled_s(job);
        struct program *program = left_s > 0 ? job_program(job, exited->name) : NULL;

        if (!program || !program->name)
            return;
        double missed_s = exited->user_s + exited->system_s - program->user_s - program->system_s;
        move_share(job, fmin(fmax(missed_s, 0) / left_s, 1), program);
        program->processes = fmax(program->processes, exited->processes);
    }
}
