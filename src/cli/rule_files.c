#include "cli/rule_files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/file.h"

enum {
    OPTION_RULES = 0x7000
};

static const char SITE_FILE[] = "/etc/sonde/rules.yaml";

static struct text_list given_files;

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)state;
    if (key != OPTION_RULES)
        return ARGP_ERR_UNKNOWN;
    const char **slot = ARRAY_APPEND(given_files.items, given_files.count);
    if (!slot)
        return ENOMEM;
    *slot = argument;
    return 0;
}

static const struct argp_option options[] = {
    {"rules", OPTION_RULES, "FILE", 0, "Add, change or switch off rules as this YAML file says", 0},
    {0},
};
const struct argp rule_files_parser = {.options = options, .parser = parse_option};
const struct argp_child input_rule_options[] = {{.argp = &rule_files_parser}, {0}};

static int add_file(struct rules *rules, const char *path, bool optional, struct error *error)
{
    struct buffer text = {0};
    int status = file_read(path, RULES_MAX_FILE_BYTES, &text, error);

    if (status == 0)
        status = rules_add(rules, path, text.data, text.length, error);
    else if (optional && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        status = 0;
    else if (errno == EFBIG)
        error_format(error, "%s: a file of rules can hold at most 1 MiB", path);
    else
        error_format_errno(error, "%s", path);
    buffer_release(&text);
    return status;
}

static int add_user_file(struct rules *rules, struct error *error)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

    if (config && *config)
        return add_file(rules, arena_printf(&rules->arena, "%s/sonde/rules.yaml", config), true,
                        error);
    if (home)
        return add_file(rules, arena_printf(&rules->arena, "%s/.config/sonde/rules.yaml", home),
                        true, error);
    return 0;
}

static int add_files(struct rules *rules, struct error *error)
{
    if (add_file(rules, SITE_FILE, true, error) < 0 || add_user_file(rules, error) < 0)
        return -1;
    for (const char *list = getenv("SONDE_RULES"); list && *list; list += strspn(list, ":")) {
        int length = (int)strcspn(list, ":");
        if (length &&
            add_file(rules, arena_printf(&rules->arena, "%.*s", length, list), false, error) < 0)
            return -1;
        list += length;
    }
    for (size_t i = 0; i < given_files.count; i++)
        if (add_file(rules, given_files.items[i], false, error) < 0)
            return -1;
    return 0;
}

const struct rules *rule_files_load(struct error *error)
{
    static struct rules *rules;

    if (!rules && (rules = rules_create(error)) && add_files(rules, error) < 0) {
        rules_destroy(rules);
        rules = NULL;
    }
    return rules;
}
