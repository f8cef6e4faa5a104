#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "cli/command.h"
#include "cli/rule_files.h"
#include "report/screen.h"

enum {
    OPTION_FEATURES = 256,
    MARGIN = 10,
    ID_WIDTH = 24
};

struct settings {
    struct lookup lookup;
    bool features;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct settings *settings = state->input;

    if (key != OPTION_FEATURES)
        return command_parse_lookup(key, argument, &settings->lookup);
    settings->features = true;
    return 0;
}

static const char *title_of(const struct rule *rule)
{
    return rule->base.title.sentences.count ? rule->base.title.sentences.items[0] : rule->id;
}

static void write_conditions(struct screen *screen, const char *label,
                             const struct conditions *conditions)
{
    for (size_t i = 0; i < conditions->count; i++)
        screen_add(screen, "%s%s", i ? " and " : "", conditions->items[i].text);
    if (conditions->count)
        screen_end(screen, label, MARGIN);
}

static void write_words(struct screen *screen, const char *label, const struct words *words)
{
    for (size_t i = 0; i < words->sentences.count; i++)
        screen_add(screen, "%s ", words->sentences.items[i]);
    if (words->sentences.count)
        screen_end(screen, label, MARGIN);
}

static void write_refs(struct screen *screen, const char *label, const struct rule_refs *refs)
{
    for (size_t i = 0; i < refs->count; i++)
        screen_add(screen, "%s%s", i ? ", " : "", refs->items[i].id);
    if (refs->count)
        screen_end(screen, label, MARGIN);
}

static void write_causes(struct screen *screen, const struct rules *rules, const struct rule *sign)
{
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++)
        for (size_t i = 0; i < rule->explains.count; i++)
            if (&rules->items[rule->explains.items[i].index] == sign)
                screen_add(screen, "%s%s", screen->line.length ? ", " : "", rule->id);
    if (screen->line.length)
        screen_end(screen, "Causes", MARGIN);
}

static void write_cost(struct screen *screen, const char *kind, const struct feature_ref *feature)
{
    if (feature->name)
        screen_say(screen, "Cost", MARGIN, "%s, as %s", feature->name, kind);
}

static void write_case(struct screen *screen, const struct rule_case *rule_case)
{
    if (rule_case->has_severity)
        screen_say(screen, "Severity", MARGIN, "%s", severity_name(rule_case->severity));
    write_words(screen, "Seen", &rule_case->evidence);
    write_words(screen, "Do", &rule_case->advice);
}

static void explain(struct screen *screen, const struct rules *rules, const struct rule *rule)
{
    screen->emphasis = EMPHASIS_BOLD;
    screen_say(screen, "", 0, "%s: %s%s", rule->id, title_of(rule),
               rule->enabled ? "" : " (switched off)");
    if (rule->meaning)
        screen_say(screen, "Meaning", MARGIN, "%s", rule->meaning);
    screen_say(screen, "Tried on", MARGIN, rule->whole_job ? "the whole job" : "each stage");
    write_conditions(screen, "Jobs", &rule->applies);
    write_conditions(screen, "When", &rule->base.when);
    write_conditions(screen, "Overall", &rule->overall);
    write_refs(screen, "Unless", &rule->unless);
    write_refs(screen, "Part of", &rule->part_of);
    write_refs(screen, "Explains", &rule->explains);
    write_conditions(screen, "  if", &rule->explains_when);
    write_causes(screen, rules, rule);
    write_cost(screen, "time lost", &rule->loss);
    write_cost(screen, "a share of the allocation", &rule->waste);
    write_cost(screen, "a share of the GPUs' time", &rule->gpu_waste);
    write_case(screen, &rule->base);
    screen_say(screen, "From", MARGIN, "%s", rule->origin ? rule->origin : "built in");
    for (const struct rule_case *rule_case = rule->cases;
         rule_case < rule->cases + rule->case_count; rule_case++) {
        screen_gap(screen);
        if (!rule_case->when.count)
            screen_say(screen, "Otherwise", MARGIN, "as above%s",
                       rule_case->has_severity ? ", but:" : "");
        write_conditions(screen, "Case", &rule_case->when);
        write_case(screen, rule_case);
    }
}

static void list(struct screen *screen, const struct rules *rules)
{
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        screen_add(screen, "%s%s", title_of(rule), rule->enabled ? "" : " (switched off)");
        if (rule->origin)
            screen_add(screen, " [%s]", rule->origin);
        char label[64];
        snprintf(label, sizeof(label), "%-*s ", ID_WIDTH, rule->id);
        screen_end(screen, label, strlen(label));
    }
    screen_gap(screen);
    screen_say(
        screen, "", 0,
        "`sonde rules ID` explains one, and `sonde rules --features` lists what they can test.");
}

static void list_features(struct screen *screen)
{
    for (const struct feature *const *table = feature_tables; *table; table++) {
        for (const struct feature *feature = *table; feature->name; feature++) {
            char label[64];
            snprintf(label, sizeof(label), "%-26s %s", feature->name,
                     feature->kind == FEATURE_NUMBER ? feature->unit : "text");
            screen_say(screen, label, 34, "%s", feature->meaning);
        }
        screen_gap(screen);
    }
    screen_say(
        screen, "", 0,
        "Each metric is a feature too: its name gives its mean, and NAME.min, NAME.max and "
        "NAME.of_limit what they say. NAME.growth, like the other shapes, gives the share of "
        "the time with that shape. A metric outside the catalogue is other.NAME.");
}

/* `only` is NULL for all. */
static int print_json(const struct rules *rules, const struct rule *only, struct error *error)
{
    struct json json;

    json_start(&json, stdout, JSON_INDENTED);
    json_open_object(&json, NULL);
    json_open_array(&json, "rules");
    for (const struct rule *rule = rules->items; rule < rules->items + rules->count; rule++) {
        if (only && rule != only)
            continue;
        json_open_object(&json, NULL);
        json_text(&json, "id", rule->id);
        json_text(&json, "title", title_of(rule));
        json_text(&json, "meaning", rule->meaning);
        json_bool(&json, "enabled", rule->enabled);
        json_text(&json, "origin", rule->origin);
        json_open_array(&json, "explains");
        for (size_t i = 0; i < rule->explains.count; i++)
            json_text(&json, NULL, rule->explains.items[i].id);
        json_close_array(&json);
        json_close_object(&json);
    }
    json_close_array(&json);
    json_close_object(&json);
    return json_finish(&json, error);
}

static int print(const struct settings *settings, struct error *error)
{
    const struct rules *rules = rule_files_load(error);
    const struct rule *only = NULL;
    struct screen screen;

    if (!rules)
        return -1;
    if (settings->lookup.name && !(only = rules_find(rules, settings->lookup.name)))
        return error_set(error, "%s: no such rule; `sonde rules` lists them",
                         settings->lookup.name);
    if (settings->lookup.json)
        return print_json(rules, only, error);
    screen_start(&screen, stdout);
    if (settings->features)
        list_features(&screen);
    else if (only)
        explain(&screen, rules, only);
    else
        list(&screen, rules);
    return screen_finish(&screen, error);
}

static int rules_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        JSON_OPTION,
        {"features", OPTION_FEATURES, NULL, 0, "List the features that rules are written in", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[ID]",
        .doc = "Lists the findings that Sonde can make, or explains one.\v"
               "Rules are also read from /etc/sonde/rules.yaml, ~/.config/sonde/rules.yaml and the "
               "files that SONDE_RULES lists. Such a file looks like this:\n\n"
               "  rules:\n"
               "    - id: cores-unused\n"
               "      enabled: false\n"
               "    - id: hungry\n"
               "      when: memory_used.max > 100GB\n"
               "      title: Belongs on a large-memory node\n"
               "      advice: Use --partition=bigmem.\n\n"
               "Examples:\n  sonde rules io-bound\n  sonde rules --rules mine.yaml",
        .children = input_rule_options,
    };
    struct settings settings = {0};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &settings);
    return print(&settings, &error) < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

const struct command rules_command = {"rules", "explain what a finding means", rules_main};
