/* The form of a cluster's description that people edit. docs/importing.md shows it. */
#include <math.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "base/units.h"
#include "formats/bounds.h"
#include "formats/cluster/readers.h"
#include "formats/number.h"
#include "formats/unit.h"
#include "model/slurm_words.h"

bool cluster_yaml_recognises(const char *text)
{
    while (*(text += strspn(text, " \t\r\n")) == '#' || text_starts_with(text, "---"))
        text += strcspn(text, "\r\n");
    return text_starts_with(text, "cluster:") || text_starts_with(text, "partitions:");
}

struct reader {
    yaml_document_t document;
    struct cluster *cluster;
    struct error *error;
};

#define FAIL(reader, node, ...)                  \
    (error_format((reader)->error, __VA_ARGS__), \
     error_prefix((reader)->error, "line %zu", (node)->start_mark.line + 1))

static const char *text_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static bool parse_figure(const char *text, const char *base, double *value)
{
    struct unit unit;

    if (strcmp(base, "s") == 0) {
        const char *end = slurm_scan_duration(text, value);
        return end ? !*end : units_parse_duration(text, value) == 0 && strpbrk(text, "smhd");
    }
    const char *suffix = number_scan(text, value);
    if (suffix == text || !(*value >= 0 && *value < 1e30))
        return false;
    suffix += strspn(suffix, " ");
    if (!*base || !*suffix) /* "memory: 256" is far more likely a slip than 256 bytes */
        return !*suffix && (*base ? *value == 0 : *value == floor(*value));
    if (strcmp(base, "B") == 0 && units_parse_bytes(text, value) == 0)
        return true;
    if (!unit_parse(suffix, &unit) || strcmp(unit.base, base) != 0)
        return false;
    number_scan(text, value);
    *value *= unit.factor;
    return true;
}

static const char *example_of(const char *unit)
{
    static const char *const examples[][2] = {
        {"s", "24h"}, {"B", "256 GiB"}, {"B/s", "100 Gbit/s"}, {"flop/s", "9.2 Tflop/s"}};

    for (size_t i = 0; i < ARRAY_LENGTH(examples); i++)
        if (strcmp(examples[i][0], unit) == 0)
            return examples[i][1];
    return "64";
}

static int take_special(struct reader *reader, const yaml_node_t *value,
                        struct partition *partition)
{
    for (enum special_resource special = SPECIAL_NONE; special < SPECIAL_COUNT; special++) {
        if (strcasecmp(text_of(value), special_resource_name(special)) == 0) {
            partition->special = special;
            return 0;
        }
    }
    return FAIL(reader, value, "special is one of none, gpu, memory and disk");
}

/* As a list of nodes, that is more likely meant as their count. */
static bool is_number(const char *text)
{
    return !text[strspn(text, "0123456789")];
}

static int take_setting(struct reader *reader, const char *key, const yaml_node_t *value,
                        struct partition *partition)
{
    const char *text = text_of(value);

    if (!text)
        return FAIL(reader, value, "%s takes one value; put a list of nodes in quotes", key);
    if (strcmp(key, "name") == 0 || !*text)
        return 0;
    if (strcmp(key, "special") == 0)
        return take_special(reader, value, partition);
    if (strcmp(key, "nodes") == 0) {
        partition->node_list = arena_text(&reader->cluster->arena, text);
        return hostlist_count(text) > 0 && !is_number(text)
                   ? 0
                   : FAIL(reader, value, "'%s' is not a list of nodes such as n[01-64]", text);
    }
    if (strcmp(key, "node_type") == 0) {
        partition->is_node_type = strcasecmp(text, "true") == 0;
        return partition->is_node_type || strcasecmp(text, "false") == 0
                   ? 0
                   : FAIL(reader, value, "node_type is true or false");
    }
    for (size_t i = 0; i < partition_figure_count; i++) {
        const struct partition_figure *figure = &partition_figures[i];
        if (strcmp(key, figure->name) != 0)
            continue;
        if (!parse_figure(text, figure->unit, &PARTITION_FIGURE(partition, i)))
            return FAIL(reader, value, "'%s' is not a value of %s; write one like %s", text, key,
                        example_of(figure->unit));
        return 0;
    }
    return FAIL(reader, value, "a partition has no setting '%s'", key);
}

static const char *key_of(struct reader *reader, const yaml_node_pair_t *pair)
{
    const char *key = text_of(yaml_document_get_node(&reader->document, pair->key));

    return key ? key : "";
}

static yaml_node_t *value_of(struct reader *reader, const yaml_node_pair_t *pair)
{
    return yaml_document_get_node(&reader->document, pair->value);
}

static const yaml_node_pair_t *first_pair(const yaml_node_t *mapping)
{
    return mapping->data.mapping.pairs.start;
}

static const yaml_node_pair_t *pairs_end(const yaml_node_t *mapping)
{
    return mapping->data.mapping.pairs.top;
}

static int check_no_repeats(struct reader *reader, const yaml_node_t *node)
{
    for (const yaml_node_pair_t *pair = first_pair(node); pair < pairs_end(node); pair++)
        for (const yaml_node_pair_t *earlier = first_pair(node); earlier < pair; earlier++)
            if (strcmp(key_of(reader, earlier), key_of(reader, pair)) == 0)
                return FAIL(reader, value_of(reader, pair), "%s is given twice",
                            key_of(reader, pair));
    return 0;
}

static int take_partition(struct reader *reader, const yaml_node_t *node)
{
    size_t count_before = reader->cluster->partition_count;
    const char *name = NULL;

    if (node->type == YAML_MAPPING_NODE) {
        for (const yaml_node_pair_t *pair = first_pair(node); pair < pairs_end(node); pair++)
            if (strcmp(key_of(reader, pair), "name") == 0)
                name = text_of(value_of(reader, pair));
    }
    if (!name || !*name)
        return FAIL(reader, node, "a partition starts with \"- name: NAME\"");
    struct partition *partition = cluster_partition(reader->cluster, name);
    if (!partition)
        return error_no_memory(reader->error);
    if (cluster_check_partitions(reader->cluster->partition_count, reader->error) < 0)
        return -1;
    if (reader->cluster->partition_count == count_before)
        return FAIL(reader, node, "partition %s is described twice", name);
    for (const yaml_node_pair_t *pair = first_pair(node); pair < pairs_end(node); pair++)
        if (take_setting(reader, key_of(reader, pair), value_of(reader, pair), partition) < 0)
            return -1;
    return check_no_repeats(reader, node);
}

static int take_partitions(struct reader *reader, const yaml_node_t *list)
{
    if (text_of(list) && !*text_of(list))
        return 0;
    if (list->type != YAML_SEQUENCE_NODE)
        return FAIL(reader, list, "partitions takes a list, each item starting with \"- name:\"");
    for (const yaml_node_item_t *item = list->data.sequence.items.start;
         item < list->data.sequence.items.top; item++)
        if (take_partition(reader, yaml_document_get_node(&reader->document, *item)) < 0)
            return -1;
    return 0;
}

static int take_root(struct reader *reader)
{
    const yaml_node_t *root = yaml_document_get_root_node(&reader->document);

    if (!root || root->type != YAML_MAPPING_NODE)
        return error_set(reader->error, "write \"cluster: NAME\" and \"partitions:\", with blanks");
    for (const yaml_node_pair_t *pair = first_pair(root); pair < pairs_end(root); pair++) {
        const char *key = key_of(reader, pair);
        const yaml_node_t *value = value_of(reader, pair);
        if (strcmp(key, "cluster") == 0 && text_of(value))
            reader->cluster->name =
                *text_of(value) ? arena_text(&reader->cluster->arena, text_of(value)) : NULL;
        else if (strcmp(key, "partitions") != 0)
            return FAIL(reader, value, "expected \"cluster: NAME\" or \"partitions:\", not %s",
                        key);
        else if (take_partitions(reader, value) < 0)
            return -1;
    }
    return check_no_repeats(reader, root);
}

static int fail_syntax(const yaml_parser_t *parser, struct error *error)
{
    return error_set(error, "line %zu: %s", parser->problem_mark.line + 1,
                     parser->problem ? parser->problem : "not YAML");
}

/* libyaml loads a document of any size, in a time that grows with the square of its depth. */
static int check_size(yaml_parser_t *parser, struct reader *reader)
{
    enum {
        MAX_EVENTS = 64 * MAX_PARTITIONS
    };
    yaml_event_type_t type = YAML_NO_EVENT;

    for (int depth = 0, events = 0; type != YAML_STREAM_END_EVENT; events++) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event))
            return fail_syntax(parser, reader->error);
        type = event.type;
        yaml_event_delete(&event);
        depth += type == YAML_SEQUENCE_START_EVENT || type == YAML_MAPPING_START_EVENT;
        depth -= type == YAML_SEQUENCE_END_EVENT || type == YAML_MAPPING_END_EVENT;
        if (depth > MAX_NESTING)
            return error_set(reader->error, "the YAML is nested deeper than the limit of %d",
                             MAX_NESTING);
        if (events > MAX_EVENTS)
            return error_set(reader->error,
                             "the YAML has more than the limit of %d keys and values", MAX_EVENTS);
    }
    return 0;
}

static int load(yaml_parser_t *parser, struct reader *reader)
{
    return yaml_parser_load(parser, &reader->document) ? 0 : fail_syntax(parser, reader->error);
}

static int take_documents(yaml_parser_t *parser, struct reader *reader)
{
    int status = load(parser, reader);

    if (status == 0) {
        status = take_root(reader);
        yaml_document_delete(&reader->document);
    }
    if (status == 0 && (status = load(parser, reader)) == 0) {
        const yaml_node_t *more = yaml_document_get_root_node(&reader->document);
        if (more && !(text_of(more) && !*text_of(more)))
            status = FAIL(reader, more, "a file describes one cluster");
        yaml_document_delete(&reader->document);
    }
    return status;
}

static int parse(const char *text, int (*pass)(yaml_parser_t *, struct reader *),
                 struct reader *reader)
{
    yaml_parser_t parser;

    if (!yaml_parser_initialize(&parser))
        return error_no_memory(reader->error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, strlen(text));
    int status = pass(&parser, reader);
    yaml_parser_delete(&parser);
    return status;
}

int cluster_yaml_read(const char *text, struct cluster *cluster, struct error *error)
{
    struct reader reader = {.cluster = cluster, .error = error};

    return parse(text, check_size, &reader) < 0 ? -1 : parse(text, take_documents, &reader);
}

static void write_text(struct buffer *out, const char *label, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-[],";
    bool quoted = !*text || text[strspn(text, plain)] || strchr("-[],", *text);

    buffer_printf(out, "%s: %s", label, quoted ? "\"" : "");
    for (size_t bytes; *text; text += bytes ? bytes : 1) {
        /* YAML allows neither the second range of control characters nor U+FFFE and U+FFFF. */
        bool is_barred = (text[0] == '\xc2' && (unsigned char)text[1] < 0xa0) ||
                         text_starts_with(text, "\xef\xbf\xbe") ||
                         text_starts_with(text, "\xef\xbf\xbf");
        bytes = is_barred ? 0 : text_character_bytes(text);
        if (!bytes || (unsigned char)*text < ' ' || strchr("\"\\\x7f", *text))
            buffer_printf(out, "\\x%02x", (unsigned char)*text);
        else
            buffer_append(out, text, bytes);
    }
    buffer_add(out, quoted ? "\"\n" : "\n");
}

static void write_figure(struct buffer *out, const struct partition_figure *figure, double value)
{
    /* The first of a unit's steps that divides the value is used, and otherwise the last. */
    static const struct {
        const char *unit, *name;
        double size;
    } steps[] = {{"s", "h", 3600},
                 {"s", "m", 60},
                 {"s", "s", 1},
                 {"B", " GiB", 0x1p30},
                 {"B", " MiB", 0x1p20},
                 {"B", " GB", 1e9},
                 {"B", " KiB", 0x1p10},
                 {"B", " B", 1},
                 {"B/s", " GB/s", 1e9},
                 {"flop/s", " Gflop/s", 1e9},
                 {"", "", 1}};
    size_t chosen = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(steps); i++) {
        if (strcmp(steps[i].unit, figure->unit) != 0)
            continue;
        chosen = i;
        if (fmod(value, steps[i].size) == 0)
            break;
    }
    buffer_printf(out, "    %s: %.15g%s\n", figure->name, value / steps[chosen].size,
                  steps[chosen].name);
}

void cluster_write(const struct cluster *cluster, struct buffer *out)
{
    if (cluster->name)
        write_text(out, "cluster", cluster->name);
    buffer_add(out, "partitions:  # the figures are those of one node\n");
    for (size_t i = 0; i < cluster->partition_count; i++) {
        const struct partition *partition = &cluster->partitions[i];
        write_text(out, "  - name", partition->name);
        if (partition->is_node_type)
            buffer_add(out, "    node_type: true\n");
        if (partition->node_list && is_number(partition->node_list))
            buffer_printf(out, "    nodes: \"[%s]\"\n", partition->node_list);
        else if (partition->node_list)
            write_text(out, "    nodes", partition->node_list);
        for (size_t j = 0; j < partition_figure_count; j++)
            if (!isnan(PARTITION_FIGURE(partition, j)))
                write_figure(out, &partition_figures[j], PARTITION_FIGURE(partition, j));
        buffer_printf(out, partition->special ? "    special: %s\n" : "    # special: %s\n",
                      special_resource_name(cluster_special(cluster, partition)));
    }
}
