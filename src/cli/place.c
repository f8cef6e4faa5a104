#include "cli/place.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/shell.h"
#include "cli/rule_files.h"
#include "store/parts.h"

enum {
    OPTION_DB = 0x7100,
    OPTION_SERVER,
    OPTION_TOKEN_FILE,
    OPTION_CA_FILE,
    OPTION_CLUSTER,
    OPTION_AT,
};

struct place place;

static const char *or_variable(const char *value, const char *name)
{
    const char *set = getenv(name);

    return value ? value : set && *set ? set : NULL;
}

static error_t parse_place(int key, char *argument, struct argp_state *state)
{
    const char **values[] = {&place.db, &place.server, &place.token_file, &place.ca_file};

    if (key == ARGP_KEY_END && place.db && place.server)
        argp_error(state, "give --db or --server, not both");
    if (key == ARGP_KEY_END && !place.db) {
        place.server = or_variable(place.server, "SONDE_SERVER");
        place.token_file = or_variable(place.token_file, "SONDE_TOKEN_FILE");
        place.ca_file = or_variable(place.ca_file, "SONDE_CA_FILE");
    }
    if (key < OPTION_DB || key > OPTION_CA_FILE)
        return ARGP_ERR_UNKNOWN;
    *values[key - OPTION_DB] = argument;
    return 0;
}

static const struct argp_option place_options[] = {
    {"db", OPTION_DB, "DB", 0, "The store: a file, or the URL of a ClickHouse server", 0},
    {"server", OPTION_SERVER, "URL", 0, "Ask this server instead (default: $SONDE_SERVER)", 0},
    {"token-file", OPTION_TOKEN_FILE, "FILE", 0,
     "Show it this file's first token (default: $SONDE_TOKEN_FILE, or else use munge)", 0},
    {"ca-file", OPTION_CA_FILE, "FILE", 0, "Trust this certificate (default: $SONDE_CA_FILE)", 0},
    {0},
};
const struct argp place_parser = {.options = place_options, .parser = parse_place};

static error_t parse_choice(int key, char *argument, struct argp_state *state)
{
    (void)state;
    if (key != OPTION_CLUSTER && key != OPTION_AT)
        return ARGP_ERR_UNKNOWN;
    *(key == OPTION_CLUSTER ? &place.cluster : &place.at) = argument;
    return 0;
}

static const struct argp_option choice_options[] = {
    {"cluster", OPTION_CLUSTER, "NAME", 0, "The cluster whose job is meant", 0},
    {"at", OPTION_AT, "WHEN", 0, "The run that went on at this date (default: the latest)", 0},
    {0},
};
static const struct argp choice_parser = {.options = choice_options, .parser = parse_choice};

const struct argp_child input_options[] = {
    {.argp = &rule_files_parser},
    {.argp = &place_parser, .header = "An INPUT that is no file is a job id:", .group = 1},
    {.argp = &choice_parser, .group = 1},
    {0},
};

bool place_has_job(const char *input)
{
    if ((!place.db && !place.server) || !*input || strchr(input, '/') || !strcmp(input, "-") ||
        access(input, F_OK) == 0)
        return false;

    char *parts = parts_folder(input);
    bool has_parts = parts && access(parts, F_OK) == 0;
    free(parts);
    return !has_parts;
}

void place_add_options(struct buffer *words)
{
    const struct {
        const char *name, *value, *variable;
    } options[] = {
        {"db", place.db && strstr(place.db, "://") && strpbrk(place.db, "@?") ? "URL" : place.db,
         NULL},
        {"server", place.server, "SONDE_SERVER"},
        {"token-file", place.token_file, "SONDE_TOKEN_FILE"},
        {"ca-file", place.ca_file, "SONDE_CA_FILE"},
        {"cluster", place.cluster, NULL},
        {"at", place.at, NULL},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
        if (options[i].value &&
            !(options[i].variable && options[i].value == getenv(options[i].variable))) {
            buffer_printf(words, " --%s ", options[i].name);
            shell_quote(words, options[i].value);
        }
    }
}

void place_require(struct argp_state *state)
{
    if (!place.db && !place.server)
        argp_error(state, "give --db DB or --server URL");
}
