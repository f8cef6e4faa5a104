#include "model/slurm_words.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

/* The commonest first. */
static const struct slurm_state states[] = {
    {"COMPLETED", "CD", JOB_COMPLETED, .is_final = true},
    {"FAILED", "F", JOB_FAILED, .is_final = true},
    {"CANCELLED", "CA", JOB_CANCELLED, .is_final = true},
    {"TIMEOUT", "TO", JOB_TIMEOUT, .is_final = true},
    {"RUNNING", "R", .state = JOB_RUNNING},
    {"PENDING", "PD", .is_queued = true},
    {"OUT_OF_MEMORY", "OOM", JOB_OUT_OF_MEMORY, .is_final = true},
    {"NODE_FAIL", "NF", JOB_NODE_FAIL, .is_final = true},
    {"BOOT_FAIL", "BF", JOB_NODE_FAIL, .is_final = true},
    {"DEADLINE", "DL", JOB_TIMEOUT, .is_final = true},
    {"PREEMPTED", "PR", JOB_KILLED, .is_final = true},
    {"REQUEUED", "RQ", JOB_KILLED, .is_final = true},
    {"REVOKED", "RV", JOB_CANCELLED, .is_final = true},
    {"COMPLETING", "CG", .state = JOB_UNKNOWN},
    {"STAGE_OUT", "SO", .state = JOB_UNKNOWN},
    {"RESIZING", "RS", .state = JOB_UNKNOWN},
    {"CONFIGURING", "CF", .state = JOB_RUNNING},
    {"SUSPENDED", "S", .state = JOB_RUNNING},
    {"STOPPED", "ST", .state = JOB_RUNNING},
    {"SIGNALING", "SI", .state = JOB_RUNNING},
    {"REQUEUE_HOLD", "RH", .is_queued = true},
    {"REQUEUE_FED", "RF", .is_queued = true},
    {"RESV_DEL_HOLD", "RD", .is_queued = true},
    {"SPECIAL_EXIT", "SE", .is_queued = true},
};

static bool is_word(const char *text, size_t length, const char *word)
{
    return strncasecmp(text, word, length) == 0 && !word[length];
}

const struct slurm_state *slurm_find_state(const char *text)
{
    size_t length = strcspn(text, " \n|+"), starts = 0;
    const struct slurm_state *started = NULL;

    for (const struct slurm_state *state = states; state < states + ARRAY_LENGTH(states); state++) {
        if (text[length] != '+' &&
            (is_word(text, length, state->word) || is_word(text, length, state->code)))
            return state;
        if (text[length] == '+' && strncasecmp(text, state->word, length) == 0) {
            started = state;
            starts++;
        }
    }
    return starts == 1 ? started : NULL;
}

enum job_state slurm_ending_of_reason(const char *text)
{
    size_t length = strcspn(text, " \n|");

    if (is_word(text, length, "TimeLimit"))
        return JOB_TIMEOUT;
    if (is_word(text, length, "NodeDown"))
        return JOB_NODE_FAIL;
    return is_word(text, length, "OutOfMemory") ? JOB_OUT_OF_MEMORY : JOB_UNKNOWN;
}

static bool take_digits(const char **text, double *value)
{
    const char *start = *text;

    for (*value = 0; **text >= '0' && **text <= '9'; ++*text)
        *value = *value * 10 + (**text - '0');
    return *text > start && *text - start <= 9;
}

const char *slurm_scan_duration(const char *text, double *time_s)
{
    double days = 0, sum, part;
    int colons = 0;

    *time_s = NAN;
    if (!take_digits(&text, &sum))
        return NULL;
    bool has_days = *text == '-';
    if (has_days && (days = sum, text++, !take_digits(&text, &sum)))
        return NULL;
    for (; *text == ':' && colons < 2; colons++) {
        const char *digits = ++text;
        if (!take_digits(&text, &part) || text - digits != 2 || part >= 60)
            return NULL;
        sum = sum * 60 + part;
    }
    if (colons < (has_days ? 2 : 1))
        return NULL;
    if (*text == '.') {
        double scale = 1;
        for (part = 0, text++; *text >= '0' && *text <= '9' && scale < 1e9; text++, scale *= 10)
            part = part * 10 + (*text - '0');
        sum += part / scale;
    }
    *time_s = days * 86400 + sum;
    return text;
}

double slurm_real_limit_s(double limit_s)
{
    return limit_s > 0 && limit_s < 364 * 86400.0 ? limit_s : NAN;
}
