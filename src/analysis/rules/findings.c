#include "analysis/rules/findings.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/rules/cost.h"
#include "analysis/rules/words.h"
#include "analysis/verdict.h"
#include "base/text.h"

bool findings_fixed_severity(const struct claim *claim, enum severity *severity)
{
    const struct rule_case *stating =
        claim->chosen_case->has_severity ? claim->chosen_case : &claim->rule->base;

    *severity = stating->severity;
    return stating->has_severity;
}

static enum severity judge(const struct claims *claims, const struct claim *claim)
{
    const struct rule *rule = claim->rule;
    enum severity severity;
    bool fixed = findings_fixed_severity(claim, &severity);

    if (!fixed)
        severity = rule_has_cost(rule) ? cost_severity(claim) : SEVERITY_WARNING;
    if (verdict_firmness(claims->study) != FIRMNESS_FULL &&
        !(fixed && severity == SEVERITY_CRITICAL))
        severity = SEVERITY_NOTE;
    for (struct claim *cause = NULL; claims_next(claims, claim, &cause);) {
        enum severity deeper = judge(claims, cause);
        severity = deeper > severity ? deeper : severity;
    }
    return severity;
}

static const char *render(const struct claim *claim, size_t offset, struct feature_refs *used)
{
    const struct words *own = (const struct words *)((const char *)claim->chosen_case + offset);
    const struct words *base = (const struct words *)((const char *)&claim->rule->base + offset);
    const char *text = words_render(own, &claim->scope, used);

    return text || own == base ? text : words_render(base, &claim->scope, used);
}

/* Reads the first ranks out of "3" or "ranks 0-2, 5 and 7 more of launch 2". */
static void add_ranks(struct finding *finding, const char *text, struct arena *arena)
{
    enum {
        MOST_RANKS = 256
    };
    char *end;

    if (!(finding->ranks = arena_alloc(arena, MOST_RANKS, sizeof(*finding->ranks))))
        return;
    for (text += strspn(text, "ranks "); isdigit((unsigned char)*text);
         text = end + strspn(end, ", and")) {
        long rank = strtol(text, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : rank;
        while (rank <= last && finding->rank_count < MOST_RANKS && !text_starts_with(end, " more"))
            finding->ranks[finding->rank_count++] = (int)rank++;
    }
}

static void add_place(struct finding *finding, const struct claim *claim,
                      const struct feature_ref *feature)
{
    struct arena *arena = &claim->scope.study->diagnosis->arena;
    struct text_list *list = feature_kind(feature) == FEATURE_FILES  ? &finding->files
                             : feature_kind(feature) == FEATURE_SITE ? &finding->sites
                                                                     : NULL;
    struct buffer text = {0};

    if (feature_kind(feature) == FEATURE_NODES && !finding->nodes.count)
        finding->nodes = feature_nodes(feature, &claim->scope);
    if (list && !list->count && feature_format(feature, &claim->scope, &text) &&
        (list->items = arena_alloc(arena, 1, sizeof(*list->items))))
        list->items[list->count++] = arena_text(arena, text.data);
    if (feature_kind(feature) == FEATURE_RANK && !finding->rank_count &&
        feature_format(feature, &claim->scope, &text))
        add_ranks(finding, text.data, arena);
    buffer_release(&text);
}

static void add_value(struct finding *finding, const struct claim *claim,
                      const struct feature_ref *feature)
{
    add_place(finding, claim, feature);
    if (feature_kind(feature) != FEATURE_NUMBER)
        return;
    for (size_t i = 0; i < finding->value_count; i++)
        if (strcmp(finding->values[i].name, feature->name) == 0)
            return;
    finding->values[finding->value_count++] =
        (struct named_value){arena_text(&claim->scope.study->diagnosis->arena, feature->name),
                             feature_number(feature, &claim->scope)};
}

/* A rule with no words of its own still shows its numbers. */
static const char *plain_evidence(const struct claim *claim)
{
    const struct conditions *when =
        claim->rule->base.when.count ? &claim->rule->base.when : &claim->chosen_case->when;
    struct buffer text = {0};

    for (size_t i = 0; i < when->count; i++) {
        buffer_printf(&text, "%s%s is ", i ? ", " : "", when->items[i].feature.name);
        feature_format(&when->items[i].feature, &claim->scope, &text);
    }
    const char *evidence =
        arena_printf(&claim->scope.study->diagnosis->arena, "%s.", buffer_text(&text));
    buffer_release(&text);
    return evidence;
}

static void write_words(struct finding *finding, const struct claim *claim)
{
    const struct conditions *base = &claim->rule->base.when, *own = &claim->chosen_case->when;
    struct feature_refs used = {0};

    finding->evidence = render(claim, offsetof(struct rule_case, evidence), &used);
    finding->title = render(claim, offsetof(struct rule_case, title), &used);
    finding->advice = render(claim, offsetof(struct rule_case, advice), &used);
    finding->blame = render(claim, offsetof(struct rule_case, blame), &used);
    finding->verdict = render(claim, offsetof(struct rule_case, verdict), &used);
    finding->title = finding->title ? finding->title : finding->id;
    finding->evidence = finding->evidence ? finding->evidence : plain_evidence(claim);
    finding->advice = finding->advice ? finding->advice : "";

    finding->values = arena_alloc(&claim->scope.study->diagnosis->arena,
                                  base->count + own->count + used.count, sizeof(*finding->values));
    for (size_t i = 0; finding->values && i < base->count + own->count; i++)
        add_value(finding, claim,
                  &(i < base->count ? &base->items[i] : &own->items[i - base->count])->feature);
    for (size_t i = 0; finding->values && i < used.count; i++)
        add_value(finding, claim, &used.items[i]);
    free(used.items);
}

static bool covers(const struct claim *claim, size_t stage)
{
    for (size_t i = 0; i < claim->scope.stage_count; i++)
        if (claim->scope.stages[i] == stage)
            return true;
    return claim->lost_s[stage] > 0; /* charged for one of its causes */
}

static void write_cost(struct finding *finding, const struct claim *claim)
{
    const struct study *study = claim->scope.study;
    const struct diagnosis *diagnosis = study->diagnosis;
    /* An allocation is held, and paid for, in full. On a shared machine only the used cores are. */
    bool allocated = study->job->scheduler || study->job->node_count > 1 ||
                     claim->rule->waste.name || study->totals;
    double cores = allocated ? job_cores(study->job) : diagnosis->working_cores;

    if (isnan(cores) && study->job->io.ranks > 0)
        cores = (double)study->job->io.ranks; /* each has at least one */
    if (isnan(cores) && diagnosis->mpi.main_launch)
        cores = (double)diagnosis->mpi.main_launch->rank_count;

    finding->lost_s = isnan(study->job->duration_s) ? NAN : cost_lost_s(claim);
    finding->lost_core_s = finding->lost_s == 0 ? 0 : finding->lost_s * cores;
    finding->wastes_allocation = claim->rule->waste.name || claim->rule->gpu_waste.name ||
                                 (study->totals && claim->rule->loss.name);
    if (claim->rule->gpu_waste.name)
        finding->lost_gpu_s = claim->lost_gpu_s;
    else
        finding->lost_gpu_s = NAN;

    finding->stages =
        arena_alloc(&study->diagnosis->arena, diagnosis->stage_count, sizeof(*finding->stages));
    for (size_t i = 0; finding->stages && i < diagnosis->stage_count; i++)
        if (covers(claim, i))
            finding->stages[finding->stage_count++] = i;
}

struct ranked {
    const struct claim *claim;
    enum severity severity;
    double share;
};

/* Severity follows cost, except where a rule knows better than its estimate. */
static int compare_ranks(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;

    if (a->severity != b->severity)
        return a->severity > b->severity ? -1 : 1;
    if (a->share != b->share)
        return a->share > b->share ? -1 : 1;
    return a->claim < b->claim ? -1 : 1;
}

static int write_level(const struct claims *claims, const struct claim *sign,
                       struct finding **findings, size_t *count)
{
    struct study *study = claims->study;
    size_t level_count = 0;

    for (struct claim *cause = NULL; claims_next(claims, sign, &cause);)
        level_count++;
    struct ranked *ranks = arena_alloc(&study->scratch, level_count, sizeof(*ranks));
    if (!ranks)
        return -1;
    for (struct claim *cause = NULL; claims_next(claims, sign, &cause);)
        ranks[(*count)++] =
            (struct ranked){cause, judge(claims, cause),
                            fmax(cost_lost_s(cause), cause->lost_gpu_s / study->diagnosis->gpus)};
    qsort(ranks, *count, sizeof(*ranks), compare_ranks);
    if (!(*findings = arena_alloc(&study->diagnosis->arena, *count, sizeof(**findings))))
        return -1;
    for (size_t i = 0; i < *count; i++) {
        struct finding *finding = &(*findings)[i];
        finding->id = arena_text(&study->diagnosis->arena, ranks[i].claim->rule->id);
        finding->severity = ranks[i].severity;
        if (study->is_brief) {
            finding->title = finding->id;
            finding->evidence = finding->advice = "";
        } else {
            write_words(finding, ranks[i].claim);
        }
        write_cost(finding, ranks[i].claim);
        if (write_level(claims, ranks[i].claim, &finding->causes, &finding->cause_count) < 0)
            return -1;
        /* The deeper the cause, the more exact its advice. */
        if (finding_is_explained(finding) && finding->causes[0].advice[0])
            finding->advice = finding->causes[0].advice;
    }
    return 0;
}

int findings_write(const struct claims *claims)
{
    struct diagnosis *diagnosis = claims->study->diagnosis;

    return write_level(claims, NULL, &diagnosis->findings, &diagnosis->finding_count);
}
