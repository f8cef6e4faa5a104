/* Slurm's words for states and lengths of time. Each may be followed by a blank or a '|'. */
#pragma once

#include "model/job.h"

struct slurm_state {
    const char *word, *code; /* "CANCELLED" and "CA" */
    enum job_state state;
    bool is_final;
    bool is_queued;
};

/* Takes a word, a code, or the start of one word that ends in '+'. NULL for anything else. */
const struct slurm_state *slurm_find_state(const char *text);
/* While processes are being killed, the state is COMPLETING and only the reason tells why. */
enum job_state slurm_ending_of_reason(const char *text);

/* Reads "1-02:03:04", "02:03:04" or "03:04.567". Gives the end, or NULL and NaN. */
const char *slurm_scan_duration(const char *text, double *time_s);
/* NaN for a year, which stands for no limit, and for zero. */
double slurm_real_limit_s(double limit_s);
