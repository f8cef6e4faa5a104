#include "analysis/fleet/likeness.h"

#include <string.h>

enum {
    MOST_MATCHES = 3
};

/* The same findings with two in five of the shapes, or all the shapes with nearly half of the
 * findings. */
static const double LEAST_LIKENESS = 0.7;

static const struct finding *find(const struct finding *findings, size_t count, const char *id)
{
    const struct finding *found = NULL;

    for (size_t i = 0; !found && i < count; i++)
        found = strcmp(findings[i].id, id) == 0
                    ? &findings[i]
                    : find(findings[i].causes, findings[i].cause_count, id);
    return found;
}

static void add_ids(struct buffer *traits, const struct finding *finding)
{
    buffer_printf(traits, "%s%s", traits->length ? " " : "", finding->id);
    for (size_t i = 0; i < finding->cause_count; i++)
        add_ids(traits, &finding->causes[i]);
}

static void add_trait(struct buffer *traits, const char *metric, const char *word)
{
    buffer_printf(traits, " %s:", metric);
    for (; *word; word++)
        buffer_append(traits, *word == ' ' ? "-" : word, 1);
}

/* The longest in which the finding holds. */
static const struct stage *stage_of(const struct diagnosis *diagnosis,
                                    const struct finding *finding)
{
    const struct stage *longest = NULL;

    for (size_t i = 0; i < finding->stage_count && finding->stages[i] < diagnosis->stage_count;
         i++) {
        const struct stage *stage = &diagnosis->stages[finding->stages[i]];
        if (!longest || stage->end_s - stage->start_s > longest->end_s - longest->start_s)
            longest = stage;
    }
    return longest ? longest : &diagnosis->whole;
}

bool likeness_describe(const struct diagnosis *diagnosis, const char *sign, struct buffer *traits)
{
    const struct finding *finding = find(diagnosis->findings, diagnosis->finding_count, sign);

    if (!finding)
        return false;
    add_ids(traits, finding);
    const struct figures *figures = stage_of(diagnosis, finding)->figures;
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        /* All that lies idle would make any two jobs alike. */
        if (curve->metric == METRIC_FOREIGN || curve->bystander ||
            !(figures[i].avg > metric_catalogue[curve->metric].negligible))
            continue;
        if (figures[i].band)
            add_trait(traits, curve->name, figures[i].band);
        for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
            if (figures[i].shapes >> shape & 1 && shape != SHAPE_PLATEAU && shape != SHAPE_NOISE)
                add_trait(traits, curve->name, shape_name(shape));
    }
    return true;
}

/* With `is_whole` unset, any word that starts so. */
static bool has_word(const char *words, const char *word, size_t length, bool is_whole)
{
    for (; *(words += strspn(words, " ")); words += strcspn(words, " "))
        if (!strncmp(words, word, length) && (!is_whole || strcspn(words, " ") == length))
            return true;
    return false;
}

struct overlap {
    double shared, all;
};

/* A metric that only one of the two jobs has says nothing. */
static void count_words(const char *words, const char *others, struct overlap *findings,
                        struct overlap *shapes)
{
    for (; *(words += strspn(words, " ")); words += strcspn(words, " ")) {
        size_t length = strcspn(words, " "), metric_length = strcspn(words, ": ");
        struct overlap *overlap = metric_length < length ? shapes : findings;
        bool is_shared = has_word(others, words, length, true);
        if (overlap == shapes && !has_word(others, words, metric_length + 1, false))
            continue;
        overlap->shared += is_shared ? 0.5 : 0; /* it is met from both sides */
        overlap->all += is_shared ? 0.5 : 1;
    }
}

static double compare_traits(const char *first, const char *second)
{
    struct overlap findings = {0}, shapes = {0};

    count_words(first, second, &findings, &shapes);
    count_words(second, first, &findings, &shapes);
    double likeness = findings.shared / findings.all;
    return shapes.all > 0 ? (likeness + shapes.shared / shapes.all) / 2 : likeness;
}

void likeness_find_cases(struct diagnosis *diagnosis)
{
    const struct job *job = diagnosis->job;
    struct buffer traits = {0};

    if (job->case_count)
        diagnosis->cases =
            arena_alloc(&diagnosis->arena, MOST_MATCHES + 1, sizeof(struct case_match));
    for (size_t i = 0; diagnosis->cases && i < job->case_count; i++) {
        buffer_clear(&traits);
        if (!likeness_describe(diagnosis, job->cases[i].sign, &traits))
            continue;
        const struct case_match match = {
            &job->cases[i], compare_traits(buffer_text(&traits), job->cases[i].traits)};
        size_t place = diagnosis->case_count;
        if (!(match.likeness >= LEAST_LIKENESS))
            continue;
        for (; place && match.likeness > diagnosis->cases[place - 1].likeness; place--)
            diagnosis->cases[place] = diagnosis->cases[place - 1];
        diagnosis->cases[place] = match;
        diagnosis->case_count += diagnosis->case_count < MOST_MATCHES;
    }
    diagnosis->arena.failed |= traits.failed;
    buffer_release(&traits);
}
