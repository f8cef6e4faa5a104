#include "analysis/rules/cost.h"

#include <math.h>

#include "analysis/rules/condition.h"

enum {
    /* The built-in rules need four. A longer chain is broken, or its JSON would nest too deeply. */
    MOST_SIGNS_ABOVE = 8
};

/* A job with no stages has one entry, for all of it. */
static size_t entry_count(const struct study *study)
{
    return study->diagnosis->stage_count ? study->diagnosis->stage_count : 1;
}

static double entry_duration_s(const struct study *study, size_t entry)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    const struct stage *stage =
        diagnosis->stage_count ? &diagnosis->stages[entry] : &diagnosis->whole;

    return stage->end_s - stage->start_s;
}

static double bounded(const struct feature_ref *feature, const struct scope *scope, double highest)
{
    return feature->name ? fmin(fmax(feature_number(feature, scope), 0), highest) : 0;
}

/* `part` is a stretch of the claim's stages, over which the loss is spread evenly. */
static void estimate_part(struct claim *claim, const struct scope *part)
{
    const struct rule *rule = claim->rule;
    const struct study *study = part->study;
    double lost_s = bounded(&rule->loss, part, part->duration_s);
    double waste_share = bounded(&rule->waste, part, 100) / 100;

    /* Totals show that cores stood idle, but not that a fix would win back the time. */
    if (study->totals && lost_s > 0) {
        waste_share = fmax(waste_share, lost_s / part->duration_s);
        lost_s = 0;
    }
    claim->lost_gpu_s +=
        bounded(&rule->gpu_waste, part, 100) / 100 * part->duration_s * study->diagnosis->gpus;
    for (size_t i = 0; i < (part->stage_count ? part->stage_count : 1); i++) {
        size_t entry = part->stage_count ? part->stages[i] : 0;
        claim->lost_s[entry] =
            lost_s > 0 ? lost_s * entry_duration_s(study, entry) / part->duration_s : 0;
        claim->waste_share[entry] = waste_share;
    }
}

int cost_estimate(struct claim *claim)
{
    struct study *study = claim->scope.study;

    claim->lost_s = arena_alloc(&study->scratch, entry_count(study), sizeof(double));
    claim->waste_share = arena_alloc(&study->scratch, entry_count(study), sizeof(double));
    if (!claim->lost_s || !claim->waste_share)
        return -1;
    if (claim->rule->whole_job || !claim->scope.stage_count) {
        estimate_part(claim, &claim->scope);
        return 0;
    }
    for (size_t i = 0; i < claim->scope.stage_count; i++) {
        struct scope stage = scope_of(study, &claim->scope.stages[i], 1);
        estimate_part(claim, &stage);
    }
    return 0;
}

double cost_lost_s(const struct claim *claim)
{
    double lost_s = 0;

    for (size_t entry = 0; entry < entry_count(claim->scope.study); entry++)
        lost_s += claim->lost_s[entry];
    return lost_s;
}

/* The share of the job that a claim amounts to, in time or allocation. */
static double cost_weight(const struct claim *claim)
{
    const struct study *study = claim->scope.study;
    double weight_s = 0;

    for (size_t entry = 0; entry < entry_count(study); entry++)
        weight_s +=
            fmax(claim->lost_s[entry], claim->waste_share[entry] * entry_duration_s(study, entry));
    return or_zero(fmax(weight_s, claim->lost_gpu_s / study->diagnosis->gpus) /
                   study->job->duration_s);
}

/* By share, or by sheer length: a bad hour is worth knowing about in a job of days too. */
bool cost_is_notable(const struct claim *claim)
{
    double share = cost_weight(claim), time_s = share * claim->scope.study->job->duration_s;

    return (share >= 0.05 && time_s >= 0.5) || (share >= 0.005 && time_s >= 15 * 60);
}

enum severity cost_severity(const struct claim *claim)
{
    double share = cost_weight(claim), time_s = share * claim->scope.study->job->duration_s;

    if (share >= 0.5)
        return SEVERITY_CRITICAL;
    return share >= 0.1 || (share >= 0.02 && time_s >= 30 * 60) ? SEVERITY_WARNING : SEVERITY_NOTE;
}

/* Whether the sign shows for at least half of the cause's cost or, if it has none, of its time. */
static bool coincide(const struct claim *cause, const struct claim *sign)
{
    double lost_s = cost_lost_s(cause), together_s = 0;

    for (size_t i = 0; i < cause->scope.stage_count; i++) {
        size_t stage = cause->scope.stages[i];
        for (size_t j = 0; j < sign->scope.stage_count; j++)
            if (stage == sign->scope.stages[j])
                together_s +=
                    lost_s > 0 ? cause->lost_s[stage] : entry_duration_s(cause->scope.study, stage);
    }
    return !cause->scope.stage_count ||
           together_s >= (lost_s > 0 ? lost_s : cause->scope.duration_s) / 2;
}

/* How many signs lie above a claim, up to `top` or with NULL all. -1 if `top` is not one of them.
 */
static int steps_up(const struct claim *claim, const struct claim *top)
{
    int steps = 0;

    for (; claim && claim != top; claim = claim->sign)
        steps++;
    return claim == top ? steps - !top : -1;
}

static bool can_hang(const struct claims *claims, const struct claim *cause,
                     const struct claim *sign)
{
    /* Two rules may each be part of the other, so the sign may hang under its would-be cause. */
    if (!sign->holds || steps_up(sign, cause) >= 0 || !coincide(cause, sign))
        return false;

    int room = MOST_SIGNS_ABOVE - 1 - steps_up(sign, NULL);
    for (size_t i = 0; i < claims->count; i++)
        if (steps_up(&claims->items[i], cause) > room)
            return false;
    return true;
}

static void hang(const struct claims *claims, struct claim *cause)
{
    for (size_t i = 0; i < cause->rule->part_of.count && !cause->sign; i++) {
        struct claim *whole = &claims->items[cause->rule->part_of.items[i].index];
        if (can_hang(claims, cause, whole) && cost_lost_s(whole) >= 0.95 * cost_lost_s(cause))
            cause->sign = whole;
    }
    if (conditions_test(&cause->rule->explains_when, &cause->scope, NULL) != TRUTH_TRUE)
        return;
    for (size_t i = 0; i < cause->rule->explains.count && !cause->sign; i++) {
        struct claim *sign = &claims->items[cause->rule->explains.items[i].index];
        if (can_hang(claims, cause, sign))
            cause->sign = sign;
    }
}

bool claims_next(const struct claims *claims, const struct claim *sign, struct claim **cause)
{
    for (*cause = *cause ? *cause + 1 : claims->items; *cause < claims->items + claims->count;
         ++*cause)
        if ((*cause)->holds && (*cause)->sign == sign)
            return true;
    return false;
}

static void scale(const struct claims *claims, struct claim *claim, size_t entry, double factor)
{
    claim->lost_s[entry] *= factor;
    for (struct claim *cause = NULL; claims_next(claims, claim, &cause);)
        scale(claims, cause, entry, factor);
}

/* Settles the causes of a sign, or with NULL all signs, and gives the sum of their losses. Causes
 * that overlap share what their sign measured, unless one of them alone knows of more. */
static double settle_losses(const struct claims *claims, const struct claim *sign, size_t entry)
{
    double room_s = sign && sign->lost_s[entry] > 0 ? sign->lost_s[entry]
                                                    : entry_duration_s(claims->study, entry);
    double sum_s = 0;

    for (struct claim *cause = NULL; claims_next(claims, sign, &cause);) {
        cause->lost_s[entry] = fmax(cause->lost_s[entry], settle_losses(claims, cause, entry));
        room_s = fmax(room_s, cause->lost_s[entry]);
        sum_s += cause->lost_s[entry];
    }
    for (struct claim *cause = NULL; sum_s > room_s && claims_next(claims, sign, &cause);)
        scale(claims, cause, entry, room_s / sum_s);
    return fmin(sum_s, room_s);
}

/* An unused allocation is charged only for the time that no other finding has claimed. A cause's
 * waste is part of its sign's, so it has the sign's charge to draw on. */
static void settle_waste(const struct claims *claims, const struct claim *sign, size_t entry,
                         double left_s)
{
    for (struct claim *cause = NULL; claims_next(claims, sign, &cause);) {
        double own_s = cause->lost_s[entry];
        double added_s = fmax(cause->waste_share[entry] * (left_s + own_s) - own_s, 0);
        if (claims->study->totals) /* whose shares are of the whole allocation */
            added_s =
                fmin(cause->waste_share[entry] * entry_duration_s(claims->study, entry), left_s);
        if (sign && cause->waste_share[entry] > 0)
            added_s =
                left_s * fmin(cause->waste_share[entry] / fmax(sign->waste_share[entry], 1e-9), 1);
        cause->lost_s[entry] += added_s;
        left_s -= added_s;
        settle_waste(claims, cause, entry, added_s);
    }
}

void cost_settle(struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++)
        if (claims->items[i].holds)
            hang(claims, &claims->items[i]);
    for (size_t entry = 0; entry < entry_count(claims->study); entry++) {
        double lost_s = settle_losses(claims, NULL, entry);
        settle_waste(claims, NULL, entry, entry_duration_s(claims->study, entry) - lost_s);
    }
}
