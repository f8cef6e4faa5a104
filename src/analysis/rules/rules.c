#include "analysis/rules/rules.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/rules/parse.h"
#include "base/array.h"

extern const char rules_processor[], rules_memory[], rules_files[], rules_network[],
    rules_allocation[];

struct rule *rules_find(const struct rules *rules, const char *id)
{
    for (size_t i = 0; i < rules->count; i++)
        if (strcmp(rules->items[i].id, id) == 0)
            return &rules->items[i];
    return NULL;
}

static int resolve(const struct rules *rules, struct rule_refs *refs, struct error *error)
{
    for (struct rule_ref *ref = refs->items; ref < refs->items + refs->count; ref++) {
        const struct rule *rule = rules_find(rules, ref->id);
        if (!rule)
            return error_set(error, "%s: there is no rule '%s'", ref->origin, ref->id);
        ref->index = (size_t)(rule - rules->items);
    }
    return 0;
}

enum visit {
    UNSEEN,
    ON_PATH,
    DONE
};

struct walk {
    const struct rules *rules;
    const char *file_name;
    enum visit *visits;
};

/* The earlier files had no circle, so it holds the last step on the way that this file gave:
 * `cause` explains `blamed`. */
static int check_no_circle(const struct walk *walk, size_t index, const struct rule *cause,
                           const struct rule_ref *blamed, struct error *error)
{
    const struct rule *rule = &walk->rules->items[index];
    size_t length = strlen(walk->file_name);

    if (walk->visits[index] == DONE)
        return 0;
    if (blamed && walk->visits[index] == ON_PATH)
        return error_set(error, "%s: '%s' cannot explain '%s': it would be its own cause",
                         blamed->origin, cause->id, blamed->id);
    walk->visits[index] = ON_PATH;
    for (size_t i = 0; i < rule->explains.count; i++) {
        const struct rule_ref *sign = &rule->explains.items[i];
        bool is_new = !blamed || (strncmp(sign->origin, walk->file_name, length) == 0 &&
                                  sign->origin[length] == ':');
        if (check_no_circle(walk, sign->index, is_new ? rule : cause, is_new ? sign : blamed,
                            error) < 0)
            return -1;
    }
    walk->visits[index] = DONE;
    return 0;
}

static int link_rules(struct rules *rules, const char *file_name, struct error *error)
{
    struct walk walk = {rules, file_name,
                        arena_alloc(&rules->arena, rules->count, sizeof(*walk.visits))};

    if (rules->arena.failed)
        return error_no_memory(error);
    for (size_t i = 0; i < rules->count; i++)
        if (resolve(rules, &rules->items[i].explains, error) < 0 ||
            resolve(rules, &rules->items[i].part_of, error) < 0 ||
            resolve(rules, &rules->items[i].unless, error) < 0)
            return -1;
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].origin && check_no_circle(&walk, i, NULL, NULL, error) < 0)
            return -1;
    return 0;
}

int rules_add(struct rules *rules, const char *file_name, const char *yaml, size_t length,
              struct error *error)
{
    return parse_rules(rules, file_name, yaml, length, error) < 0
               ? -1
               : link_rules(rules, file_name, error);
}

struct rules *rules_create(struct error *error)
{
    static const char built_in[] = "built-in rules";
    const char *const files[] = {rules_processor, rules_memory, rules_files, rules_network,
                                 rules_allocation};
    struct rules *rules = calloc(1, sizeof(*rules));
    int status = rules ? 0 : error_no_memory(error);

    for (size_t i = 0; status == 0 && i < ARRAY_LENGTH(files); i++)
        status = parse_rules(rules, built_in, files[i], strlen(files[i]), error);
    if (status < 0 || link_rules(rules, built_in, error) < 0) {
        rules_destroy(rules);
        return NULL;
    }
    for (size_t i = 0; i < rules->count; i++)
        rules->items[i].origin = NULL;
    return rules;
}

void rules_destroy(struct rules *rules)
{
    if (rules) {
        free(rules->items);
        arena_release(&rules->arena);
    }
    free(rules);
}
