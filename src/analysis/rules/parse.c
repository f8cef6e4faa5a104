#include "analysis/rules/parse.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "analysis/rules/condition.h"
#include "analysis/rules/words.h"
#include "base/array.h"

enum {
    /* Rules nest six deep. libyaml's time grows with the square of each of these two. */
    MAX_DEPTH = 16,
    MAX_ANCHORS = 256, /* with the %TAG directives */
    MAX_LIST_ITEMS = 32,
    MAX_RULES = 1000,
    MAX_TEXT_BYTES = 2000
};

struct parser {
    struct rules *rules;
    const char *file_name;
    yaml_document_t document;
    size_t text_bytes; /* read so far: aliases can make a small file stand for a huge one */
    struct error *error;
};

static const char *place(struct parser *parser, const yaml_node_t *node)
{
    return arena_printf(&parser->rules->arena, "%s:%zu", parser->file_name,
                        node->start_mark.line + 1);
}

/* Puts the node's place before the error that has been set. */
static int at(struct parser *parser, const yaml_node_t *node)
{
    return error_prefix(parser->error, "%s", place(parser, node));
}

#define fail(parser, node, ...) (error_format((parser)->error, __VA_ARGS__), at(parser, node))

static yaml_node_t *node_at(struct parser *parser, int index)
{
    return yaml_document_get_node(&parser->document, index);
}

/* NULL also for text with a NUL in it, which would be cut short. */
static const char *scalar(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE &&
                   !memchr(node->data.scalar.value, 0, node->data.scalar.length)
               ? (const char *)node->data.scalar.value
               : NULL;
}

static bool is_empty(const yaml_node_t *node)
{
    return scalar(node) &&
           (!*scalar(node) || !strcmp(scalar(node), "~") || !strcmp(scalar(node), "null"));
}

/* A single value stands for a list of one, and an empty value for an empty list. */
static size_t list_length(const yaml_node_t *node)
{
    if (node->type == YAML_SEQUENCE_NODE)
        return (size_t)(node->data.sequence.items.top - node->data.sequence.items.start);
    return !is_empty(node);
}

static yaml_node_t *list_item(struct parser *parser, yaml_node_t *node, size_t index)
{
    return node->type == YAML_SEQUENCE_NODE
               ? node_at(parser, node->data.sequence.items.start[index])
               : node;
}

static void *allocate_list(struct parser *parser, const yaml_node_t *node, size_t item_bytes,
                           size_t *count)
{
    void *items = NULL;

    if ((*count = list_length(node)) > MAX_LIST_ITEMS)
        fail(parser, node, "a list can hold at most %d items", MAX_LIST_ITEMS);
    else if (!(items = arena_alloc(&parser->rules->arena, *count, item_bytes)))
        error_format(parser->error, "out of memory");
    return items;
}

static int read_text(struct parser *parser, yaml_node_t *node, void *field)
{
    const char *text = scalar(node);

    if (!text)
        return fail(parser, node,
                    "expected text; put it in quotes if it starts with a bracket or holds ': '");
    size_t length = strlen(text);
    if ((parser->text_bytes += length + 1) > RULES_MAX_FILE_BYTES)
        return fail(parser, node, "with its aliases written out, the file holds more than 1 MiB");
    while (length && strchr(" \n", text[length - 1]))
        length--;
    if (!length || length > MAX_TEXT_BYTES)
        return fail(parser, node, "expected text of 1 to %d bytes", MAX_TEXT_BYTES);
    *(const char **)field = arena_printf(&parser->rules->arena, "%.*s", (int)length, text);
    return 0;
}

/* The index of the node's text among the choices, in any letter case, or -1. */
static int choose(const yaml_node_t *node, const char *const *choices, int count)
{
    for (int i = 0; scalar(node) && i < count; i++)
        if (strcasecmp(scalar(node), choices[i]) == 0)
            return i;
    return -1;
}

static int read_bool(struct parser *parser, yaml_node_t *node, void *field)
{
    static const char *const choices[] = {"false", "true", "no", "yes", "off", "on"};
    int choice = choose(node, choices, ARRAY_LENGTH(choices));

    *(bool *)field = choice % 2 == 1;
    return choice < 0 ? fail(parser, node, "expected true or false") : 0;
}

static int read_scope(struct parser *parser, yaml_node_t *node, void *field)
{
    int choice = choose(node, (const char *const[]){"stage", "job"}, 2);

    *(bool *)field = choice == 1;
    return choice < 0 ? fail(parser, node, "the scope is stage or job") : 0;
}

static int read_severity(struct parser *parser, yaml_node_t *node, void *field)
{
    const char *const choices[] = {severity_name(SEVERITY_NOTE), severity_name(SEVERITY_WARNING),
                                   severity_name(SEVERITY_CRITICAL), "by cost"};
    int choice = choose(node, choices, ARRAY_LENGTH(choices));
    struct rule_case *rule_case = field;

    if (choice < 0)
        return fail(parser, node, "the severity is note, warning, critical or 'by cost'");
    rule_case->has_severity = choice < SEVERITY_COUNT;
    rule_case->severity = rule_case->has_severity ? (enum severity)choice : SEVERITY_NOTE;
    return 0;
}

static int read_conditions(struct parser *parser, yaml_node_t *node, void *field)
{
    struct conditions *conditions = field;

    if (!(conditions->items =
              allocate_list(parser, node, sizeof(*conditions->items), &conditions->count)))
        return -1;
    for (size_t i = 0; i < conditions->count; i++) {
        yaml_node_t *item = list_item(parser, node, i);
        const char *text;
        if (!scalar(item))
            return fail(parser, item, "expected a condition, like 'cpu_user < 50%%'");
        if (read_text(parser, item, &text) < 0)
            return -1;
        if (condition_parse(text, &parser->rules->arena, &conditions->items[i], parser->error) < 0)
            return at(parser, item);
    }
    return 0;
}

static int read_words(struct parser *parser, yaml_node_t *node, void *field)
{
    struct text_list *list = &((struct words *)field)->sentences;

    if (!(list->items = allocate_list(parser, node, sizeof(*list->items), &list->count)))
        return -1;
    for (size_t i = 0; i < list->count; i++) {
        yaml_node_t *item = list_item(parser, node, i);
        if (read_text(parser, item, &list->items[i]) < 0)
            return -1;
        if (words_check(list->items[i], &parser->rules->arena, parser->error) < 0)
            return at(parser, item);
    }
    return 0;
}

static int read_refs(struct parser *parser, yaml_node_t *node, void *field)
{
    struct rule_refs *refs = field;

    if (!(refs->items = allocate_list(parser, node, sizeof(*refs->items), &refs->count)))
        return -1;
    for (size_t i = 0; i < refs->count; i++) {
        refs->items[i].origin = place(parser, list_item(parser, node, i));
        if (read_text(parser, list_item(parser, node, i), &refs->items[i].id) < 0)
            return -1;
    }
    return 0;
}

static int read_feature(struct parser *parser, yaml_node_t *node, struct feature_ref *feature,
                        const char *unit, const char *example)
{
    const char *name;

    *feature = (struct feature_ref){0};
    if (is_empty(node))
        return 0;
    if (read_text(parser, node, &name) < 0)
        return -1;
    if (condition_feature(name, &parser->rules->arena, feature, parser->error) < 0)
        return at(parser, node);
    if (strcmp(feature->unit, unit) != 0)
        return fail(parser, node, "expected a feature in %s, such as %s", unit, example);
    return 0;
}

static int read_loss(struct parser *parser, yaml_node_t *node, void *field)
{
    return read_feature(parser, node, field, "s", "waiting_time");
}

static int read_waste(struct parser *parser, yaml_node_t *node, void *field)
{
    return read_feature(parser, node, field, "%", "unused_cores");
}

static int read_cases(struct parser *parser, yaml_node_t *node, void *field);

struct key {
    const char *name;
    int (*read)(struct parser *parser, yaml_node_t *node, void *field);
    size_t offset;
    bool of_case; /* the offset is in a rule_case, and not in the rule */
};

static const struct key keys[] = {
    {"id", read_text, offsetof(struct rule, id), false},
    {"meaning", read_text, offsetof(struct rule, meaning), false},
    {"topic", read_text, offsetof(struct rule, topic), false},
    {"enabled", read_bool, offsetof(struct rule, enabled), false},
    {"scope", read_scope, offsetof(struct rule, whole_job), false},
    {"applies", read_conditions, offsetof(struct rule, applies), false},
    {"overall", read_conditions, offsetof(struct rule, overall), false},
    {"explains", read_refs, offsetof(struct rule, explains), false},
    {"part_of", read_refs, offsetof(struct rule, part_of), false},
    {"explains_when", read_conditions, offsetof(struct rule, explains_when), false},
    {"unless", read_refs, offsetof(struct rule, unless), false},
    {"loss", read_loss, offsetof(struct rule, loss), false},
    {"waste", read_waste, offsetof(struct rule, waste), false},
    {"gpu_waste", read_waste, offsetof(struct rule, gpu_waste), false},
    {"cases", read_cases, 0, false},
    {"when", read_conditions, offsetof(struct rule_case, when), true},
    {"title", read_words, offsetof(struct rule_case, title), true},
    {"evidence", read_words, offsetof(struct rule_case, evidence), true},
    {"advice", read_words, offsetof(struct rule_case, advice), true},
    {"blame", read_words, offsetof(struct rule_case, blame), true},
    {"verdict", read_words, offsetof(struct rule_case, verdict), true},
    {"severity", read_severity, 0, true},
};

static int fail_unknown_key(struct parser *parser, const yaml_node_t *name, bool in_rule)
{
    struct buffer known = {0};

    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (in_rule || keys[i].of_case)
            buffer_printf(&known, "%s%s", known.length ? ", " : "", keys[i].name);
    fail(parser, name, "a %s has no key '%s'; it can have %s", in_rule ? "rule" : "case",
         scalar(name) ? scalar(name) : "", buffer_text(&known));
    buffer_release(&known);
    return -1;
}

/* What a site says of a whole rule must not be hidden by what its built-in cases say. */
static void yield_cases(struct rule *rule, const struct key *key)
{
    for (struct rule_case *old = rule->cases; old < rule->cases + rule->case_count; old++) {
        if (key->read == read_severity)
            old->has_severity = false;
        else if (key->read == read_words)
            *(struct words *)((char *)old + key->offset) = (struct words){0};
    }
}

static yaml_node_t *value_of(struct parser *parser, const yaml_node_t *node, const char *key)
{
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         node->type == YAML_MAPPING_NODE && pair < node->data.mapping.pairs.top; pair++)
        if (choose(node_at(parser, pair->key), &key, 1) == 0)
            return node_at(parser, pair->value);
    return NULL;
}

/* `rule` is NULL for one of a rule's cases. */
static int read_keys(struct parser *parser, yaml_node_t *node, struct rule *rule,
                     struct rule_case *rule_case)
{
    bool seen[ARRAY_LENGTH(keys)] = {0};

    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = node_at(parser, pair->key);
        size_t i = 0;
        while (i < ARRAY_LENGTH(keys) && choose(name, &keys[i].name, 1) < 0)
            i++;
        if (i == ARRAY_LENGTH(keys) || (!rule && !keys[i].of_case))
            return fail_unknown_key(parser, name, rule != NULL);
        if (seen[i])
            return fail(parser, name, "'%s' is given twice", keys[i].name);
        seen[i] = true;
        if (rule && keys[i].of_case && !value_of(parser, node, "cases"))
            yield_cases(rule, &keys[i]);
        char *owner = keys[i].of_case ? (char *)rule_case : (char *)rule;
        if (keys[i].read(parser, node_at(parser, pair->value), owner + keys[i].offset) < 0)
            return -1;
    }
    return 0;
}

static int read_cases(struct parser *parser, yaml_node_t *node, void *field)
{
    struct rule *rule = field;

    if (!(rule->cases = allocate_list(parser, node, sizeof(*rule->cases), &rule->case_count)))
        return -1;
    for (size_t i = 0; i < rule->case_count; i++) {
        yaml_node_t *item = list_item(parser, node, i);
        if (item->type != YAML_MAPPING_NODE)
            return fail(parser, item, "expected a case, with keys such as 'when' and 'advice'");
        if (read_keys(parser, item, NULL, &rule->cases[i]) < 0)
            return -1;
    }
    return 0;
}

static bool is_id(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-_");

    return length > 0 && length <= 40 && !text[length];
}

/* `changed` marks the rules that this file has already named. */
static int read_rule(struct parser *parser, yaml_node_t *node, bool *changed)
{
    struct rules *rules = parser->rules;
    const yaml_node_t *id = value_of(parser, node, "id");

    if (!id)
        return fail(parser, node, "expected a rule, which starts like '- id: my-rule'");
    if (!scalar(id) || !is_id(scalar(id)))
        return fail(parser, id, "an id is up to 40 lower-case letters, digits and dashes");

    struct rule *rule = rules_find(rules, scalar(id));
    if (!rule) {
        if (rules->count == MAX_RULES)
            return fail(parser, node, "there can be at most %d rules", MAX_RULES);
        if (!(rule = ARRAY_APPEND(rules->items, rules->count)))
            return error_no_memory(parser->error);
        *rule = (struct rule){.id = "", .enabled = true};
    }
    if (changed[rule - rules->items])
        return fail(parser, id, "'%s' is already given at %s", rule->id, rule->origin);
    changed[rule - rules->items] = true;
    rule->origin = place(parser, node);
    if (read_keys(parser, node, rule, &rule->base) < 0)
        return -1;
    if (!rule->base.when.count && !rule->case_count)
        return fail(parser, node,
                    "'%s' has no 'when'; a new rule needs one, and `sonde rules` lists those that "
                    "can be changed",
                    rule->id);
    return 0;
}

static int read_document(struct parser *parser, yaml_node_t *root, bool *changed)
{
    yaml_node_t *list = value_of(parser, root, "rules");

    if (list && root->data.mapping.pairs.top - root->data.mapping.pairs.start > 1)
        return fail(parser, root, "'rules' must be the only key at the top; check the indentation");
    list = list ? list : root;
    for (size_t i = 0; i < list_length(list); i++)
        if (read_rule(parser, list_item(parser, list, i), changed) < 0)
            return -1;
    return 0;
}

static int fail_syntax(const yaml_parser_t *yaml, const char *file_name, const char *text,
                       struct error *error)
{
    size_t line = yaml->problem_mark.line + 1;

    for (size_t i = 0; yaml->error == YAML_READER_ERROR && i < yaml->problem_offset; i++)
        line += text[i] == '\n';
    if (yaml->context)
        return error_set(error, "%s:%zu: %s %s that starts on line %zu", file_name, line,
                         yaml->problem, yaml->context, yaml->context_mark.line + 1);
    return error_set(error, "%s:%zu: %s", file_name, line,
                     yaml->problem ? yaml->problem : "out of memory");
}

/* Mistakes of syntax are left to the next pass. */
static int check_limits(yaml_parser_t *yaml, const char *file_name, struct error *error)
{
    yaml_token_t token;

    for (int depth = 0, anchors = 0; yaml_parser_scan(yaml, &token);) {
        yaml_token_type_t type = token.type;
        size_t line = token.start_mark.line + 1;
        yaml_token_delete(&token);
        depth += type == YAML_BLOCK_SEQUENCE_START_TOKEN ||
                 type == YAML_BLOCK_MAPPING_START_TOKEN || type == YAML_FLOW_SEQUENCE_START_TOKEN ||
                 type == YAML_FLOW_MAPPING_START_TOKEN;
        depth -= type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_SEQUENCE_END_TOKEN ||
                 type == YAML_FLOW_MAPPING_END_TOKEN;
        anchors += type == YAML_ANCHOR_TOKEN || type == YAML_TAG_DIRECTIVE_TOKEN;
        if (depth > MAX_DEPTH)
            return error_set(error, "%s:%zu: nested more than %d deep", file_name, line, MAX_DEPTH);
        if (anchors > MAX_ANCHORS)
            return error_set(error, "%s:%zu: a file can have at most %d anchors and %%TAG lines",
                             file_name, line, MAX_ANCHORS);
        if (depth < 0 || type == YAML_STREAM_END_TOKEN)
            break;
    }
    return 0;
}

static int read_documents(yaml_parser_t *yaml, struct parser *parser, const char *text)
{
    bool changed[MAX_RULES] = {0};

    for (;;) {
        if (!yaml_parser_load(yaml, &parser->document))
            return fail_syntax(yaml, parser->file_name, text, parser->error);
        yaml_node_t *root = yaml_document_get_root_node(&parser->document);
        int status = root ? read_document(parser, root, changed) : 0;
        yaml_document_delete(&parser->document);
        if (!root || status < 0)
            return status;
    }
}

/* Adds to the error what cannot be seen on its line or the one before, and is its likely cause. */
static void point_out_blanks(const char *file_name, const char *text, size_t length,
                             struct error *error)
{
    size_t used = strlen(error->text), name_bytes = strlen(file_name);
    long blamed = used > name_bytes ? strtol(error->text + name_bytes + 1, NULL, 10) : 0, line = 1;
    char *hint = error->text + used;
    bool in_indent = true;

    for (size_t i = 0; i < length && line <= blamed; i++) {
        if (line == blamed && in_indent && text[i] == '\t')
            snprintf(hint, sizeof(error->text) - used, "; indent with spaces, not tabs");
        if (line >= blamed - 1 && i + 1 < length && memcmp(text + i, "\xc2\xa0", 2) == 0)
            snprintf(hint, sizeof(error->text) - used, "; line %ld has a no-break space", line);
        in_indent = text[i] == '\n' || (in_indent && text[i] == ' ');
        line += text[i] == '\n';
    }
}

int parse_rules(struct rules *rules, const char *file_name, const char *yaml, size_t length,
                struct error *error)
{
    struct parser parser = {.rules = rules, .file_name = file_name, .error = error};
    int status = 0;

    for (int pass = 0; pass < 2 && status == 0; pass++) {
        yaml_parser_t reader;
        if (!yaml_parser_initialize(&reader))
            return error_no_memory(error);
        yaml_parser_set_input_string(&reader, (const unsigned char *)yaml, length);
        status = pass == 0 ? check_limits(&reader, file_name, error)
                           : read_documents(&reader, &parser, yaml);
        yaml_parser_delete(&reader);
    }
    if (status < 0)
        point_out_blanks(file_name, yaml, length, error);
    return status;
}
