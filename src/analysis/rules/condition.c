#include "analysis/rules/condition.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"

int condition_feature(const char *name, struct arena *arena, struct feature_ref *feature,
                      struct error *error)
{
    if (!feature_find(name, arena, feature))
        return error_set(error, "there is no feature '%s'; `sonde rules --features` lists them",
                         name);
    if (feature_kind(feature) != FEATURE_NUMBER)
        return error_set(error, "'%s' is text, which only a rule's words can use", name);
    return 0;
}

static int parse_plain(const char *text, const char *suffix, double *value)
{
    char *rest;

    *value = strtod(text, &rest);
    if (rest == text || !isfinite(*value))
        return -1;
    rest += strspn(rest, " ");
    return !*rest || strcmp(rest, suffix) == 0 ? 0 : -1;
}

static int parse_value(char *text, const struct feature_ref *feature, double *value,
                       struct error *error)
{
    const char *unit = feature->unit, *example = "2.5";
    int status;

    if (text_ends_with(unit, "/s") && text_ends_with(text, "/s"))
        text[strlen(text) - 2] = '\0';
    if (strcmp(unit, "s") == 0) {
        status = units_parse_duration(text, value);
        example = "90s or 2h";
    } else if (unit[0] == 'B') {
        status = units_parse_bytes(text, value);
        example = unit[1] ? "100MB/s" : "100MB";
    } else if (strcmp(unit, "%") == 0) {
        status = parse_plain(text, unit, value);
        example = "25%";
        if (status == 0 && *value > 0 && *value <= 1 && !text_ends_with(text, "%"))
            return error_set(error, "%s is a percentage: write %g%% or %g%%", feature->name, *value,
                             100 * *value);
    } else {
        status = parse_plain(text, unit, value);
    }
    return status < 0 ? error_set(error, "'%s' is not a value of %s; write one like %s", text,
                                  feature->name, example)
                      : 0;
}

static char *trimmed_copy(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);

    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    return copy ? memcpy(copy, text, length) : NULL;
}

int condition_parse(const char *text, struct arena *arena, struct condition *condition,
                    struct error *error)
{
    static const struct {
        const char *symbol;
        enum relation relation;
    } operators[] = {{"<=", AT_MOST}, {">=", AT_LEAST}, {"==", EQUAL}, {"!=", UNEQUAL},
                     {"<", LESS},     {">", MORE},      {"=", EQUAL}};
    size_t name_length = strcspn(text, "<>=!");

    for (size_t i = 0; i < ARRAY_LENGTH(operators); i++) {
        if (!text_starts_with(text + name_length, operators[i].symbol))
            continue;
        const char *rest = text + name_length + strlen(operators[i].symbol);
        char *name = trimmed_copy(arena, text, name_length);
        char *value = trimmed_copy(arena, rest, strlen(rest));
        if (!name || !value)
            return error_no_memory(error);
        condition->text = arena_text(arena, text);
        condition->relation = operators[i].relation;
        if (condition_feature(name, arena, &condition->feature, error) < 0)
            return -1;
        return parse_value(value, &condition->feature, &condition->value, error);
    }
    return error_set(error, "'%s' is not a condition; write one like 'cpu_user < 50%%'", text);
}

static bool holds(const struct condition *condition, double value)
{
    switch (condition->relation) {
    case LESS:
        return value < condition->value;
    case AT_MOST:
        return value <= condition->value;
    case MORE:
        return value > condition->value;
    case AT_LEAST:
        return value >= condition->value;
    case EQUAL:
        return value == condition->value;
    case UNEQUAL:
        return value != condition->value;
    }
    return false;
}

enum truth conditions_test(const struct conditions *conditions, const struct scope *scope,
                           const struct feature_ref **unknown)
{
    enum truth truth = TRUTH_TRUE;

    for (size_t i = 0; i < conditions->count; i++) {
        const struct condition *condition = &conditions->items[i];
        double value = feature_number(&condition->feature, scope);
        if (!isnan(value) && !holds(condition, value))
            return TRUTH_FALSE;
        if (isnan(value)) {
            truth = TRUTH_UNKNOWN;
            if (unknown && !*unknown)
                *unknown = &condition->feature;
            unknown = NULL;
        }
    }
    return truth;
}
