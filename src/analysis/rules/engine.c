#include "analysis/rules/engine.h"

#include <math.h>
#include <string.h>

#include "analysis/rules/condition.h"
#include "analysis/rules/cost.h"
#include "analysis/rules/findings.h"
#include "analysis/verdict.h"

struct engine {
    struct claims claims;
    struct scope whole;
    size_t columns; /* of `seen`: the stages, or 1 if there are none */
    bool *seen;     /* by rule, then stage: whether the rule's own conditions hold there */
};

/* A rule with cases holds if one of them does. `chosen` gets the first such. */
static enum truth test_rule(const struct rule *rule, const struct scope *scope,
                            const struct rule_case **chosen, const struct feature_ref **unknown)
{
    enum truth base = conditions_test(&rule->base.when, scope, unknown);

    *chosen = &rule->base;
    if (base != TRUTH_TRUE || !rule->case_count)
        return base;

    enum truth result = TRUTH_UNKNOWN;
    for (size_t i = 0; i < rule->case_count; i++) {
        enum truth truth = conditions_test(&rule->cases[i].when, scope, unknown);
        if (truth == TRUTH_TRUE) {
            *chosen = &rule->cases[i];
            return truth;
        }
        /* One way of checking is enough to call the rule checked. */
        result = truth == TRUTH_FALSE ? truth : result;
    }
    return result;
}

/* A condition that cannot be known anywhere in the job leaves the rule unchecked, even if another
 * condition fails: the reader should learn that the metric is missing. */
static const struct feature_ref *never_known(const struct engine *engine, const struct rule *rule)
{
    const struct feature_ref *unknown = NULL;
    const struct rule_case *chosen;

    conditions_test(&rule->applies, &engine->whole, &unknown);
    for (size_t i = 0; i < rule->base.when.count && !unknown; i++)
        if (isnan(feature_number(&rule->base.when.items[i].feature, &engine->whole)))
            unknown = &rule->base.when.items[i].feature;
    if (unknown)
        return unknown;
    return test_rule(rule, &engine->whole, &chosen, &unknown) == TRUTH_UNKNOWN ? unknown : NULL;
}

static void add_unchecked(struct study *study, const struct rule *rule, const char *reason)
{
    struct diagnosis *diagnosis = study->diagnosis;
    const char *topic = rule->topic || !rule->origin ? rule->topic : rule->id;

    diagnosis->unchecked[diagnosis->unchecked_count++] = (struct unchecked){
        .id = arena_text(&diagnosis->arena, rule->id),
        .topic = reason ? arena_text(&diagnosis->arena, topic) : NULL,
        .reason = reason ? reason : "accounts hold only totals",
    };
}

static void observe(struct engine *engine, const struct rule *rule, bool *seen)
{
    struct study *study = engine->claims.study;
    enum truth applies =
        rule->enabled ? conditions_test(&rule->applies, &engine->whole, NULL) : TRUTH_FALSE;
    const struct rule_case *chosen;
    bool anywhere = false;

    if (applies == TRUTH_FALSE)
        return;
    for (size_t i = 0; applies == TRUTH_TRUE && i < engine->columns; i++) {
        bool whole = rule->whole_job || !engine->whole.stage_count;
        struct scope scope = whole ? engine->whole : scope_of(study, &engine->whole.stages[i], 1);
        seen[i] = whole && i > 0 ? seen[0] : test_rule(rule, &scope, &chosen, NULL) == TRUTH_TRUE;
        anywhere |= seen[i];
    }
    const struct feature_ref *unknown =
        anywhere || study->is_brief ? NULL : never_known(engine, rule);
    if (unknown)
        add_unchecked(study, rule, feature_why_unknown(unknown, study));
}

static bool stands(const struct engine *engine, size_t rule_index, size_t column)
{
    const struct rule_refs *unless = &engine->claims.items[rule_index].rule->unless;

    for (size_t i = 0; i < unless->count; i++)
        if (engine->seen[unless->items[i].index * engine->columns + column])
            return false;
    return engine->seen[rule_index * engine->columns + column];
}

/* The case that fits all the claim's stages together or, failing that, the longest of them. */
static const struct rule_case *choose_case(const struct claim *claim)
{
    const struct rule_case *chosen;
    struct scope longest = {0};

    if (test_rule(claim->rule, &claim->scope, &chosen, NULL) == TRUTH_TRUE)
        return chosen;
    for (size_t i = 0; i < claim->scope.stage_count; i++) {
        struct scope stage = scope_of(claim->scope.study, &claim->scope.stages[i], 1);
        if (stage.duration_s > longest.duration_s &&
            test_rule(claim->rule, &stage, &chosen, NULL) == TRUTH_TRUE)
            longest = stage;
    }
    if (longest.study)
        test_rule(claim->rule, &longest, &chosen, NULL);
    return chosen;
}

static int make_claim(struct engine *engine, size_t rule_index)
{
    struct study *study = engine->claims.study;
    struct claim *claim = &engine->claims.items[rule_index];
    const struct rule *rule = claim->rule;

    if (!memchr(&engine->seen[rule_index * engine->columns], true, engine->columns))
        return 0;
    size_t *stages = arena_alloc(&study->scratch, engine->columns, sizeof(*stages)), count = 0;

    if (!stages)
        return -1;
    for (size_t i = 0; i < engine->columns; i++)
        if (stands(engine, rule_index, i))
            stages[count++] = i;
    claim->scope = scope_of(study, stages, engine->whole.stage_count ? count : 0);
    if (!count || conditions_test(&rule->overall, &claim->scope, NULL) != TRUTH_TRUE)
        return 0;
    claim->chosen_case = choose_case(claim);
    if (cost_estimate(claim) < 0)
        return -1;

    enum severity severity;
    bool fixed = findings_fixed_severity(claim, &severity);
    if (verdict_firmness(study) == FIRMNESS_NONE)
        claim->holds = fixed && rule->base.has_severity && rule->base.severity == SEVERITY_CRITICAL;
    else
        claim->holds = fixed || !rule_has_cost(rule) || cost_is_notable(claim);
    return 0;
}

static int start(struct engine *engine, const struct rules *rules, struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;
    size_t columns = diagnosis->stage_count ? diagnosis->stage_count : 1;
    size_t *stages = arena_alloc(&study->scratch, columns, sizeof(*stages));
    struct claim *claims = arena_alloc(&study->scratch, rules->count, sizeof(*claims));
    bool *seen = arena_alloc(&study->scratch, rules->count * columns, sizeof(*seen));

    diagnosis->unchecked =
        arena_alloc(&diagnosis->arena, rules->count, sizeof(*diagnosis->unchecked));
    if (!stages || !claims || !seen || !diagnosis->unchecked)
        return -1;
    for (size_t i = 0; i < columns; i++)
        stages[i] = i;
    for (size_t i = 0; i < rules->count; i++)
        claims[i].rule = &rules->items[i];
    *engine = (struct engine){{study, claims, rules->count},
                              scope_of(study, stages, diagnosis->stage_count),
                              columns,
                              seen};
    return 0;
}

int engine_apply(const struct rules *rules, struct study *study)
{
    struct engine engine;

    if (start(&engine, rules, study) < 0)
        return -1;
    for (size_t i = 0; i < rules->count; i++)
        observe(&engine, &rules->items[i], &engine.seen[i * engine.columns]);
    for (size_t i = 0; i < rules->count; i++)
        if (make_claim(&engine, i) < 0)
            return -1;
    cost_settle(&engine.claims);
    return findings_write(&engine.claims);
}
