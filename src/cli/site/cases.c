#include "centre/cases.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/json.h"
#include "cli/command.h"
#include "cli/place.h"
#include "cli/rule_files.h"
#include "cli/site/client.h"
#include "cli/site/commands.h"

enum {
    OPTION_SIGN = 256,
    OPTION_CAUSE,
    OPTION_FIX,
    OPTION_CSV,
};

struct order {
    const char *action, *operand, *format;
    const char *sign, *cause, *fix;
};

static bool is(const struct order *order, const char *action)
{
    return strcmp(order->action, action) == 0;
}

static void check_order(const struct order *order, struct argp_state *state)
{
    bool only_reads = is(order, "list") || is(order, "export");

    if (!only_reads && !is(order, "save") && !is(order, "remove") && !is(order, "import"))
        argp_error(state, "'%s' is none of list, save, remove, export and import", order->action);
    if (only_reads == (order->operand != NULL))
        argp_error(state, only_reads ? "%s takes no argument" : "say what to %s", order->action);
    if (is(order, "save") ? !order->cause || !order->fix
                          : order->sign || order->cause || order->fix)
        argp_error(state, "save needs --cause and --fix, and nothing else takes them or --sign");
    place_require(state);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct order *order = state->input;
    const char **texts[] = {&order->sign, &order->cause, &order->fix};

    if (key >= OPTION_SIGN && key <= OPTION_FIX)
        *texts[key - OPTION_SIGN] = argument;
    else if (key == JSON_KEY || key == OPTION_CSV)
        order->format = key == JSON_KEY ? "json" : "csv";
    else if (key == ARGP_KEY_ARG && state->arg_num < 2)
        *(state->arg_num ? &order->operand : &order->action) = argument;
    else if (key == ARGP_KEY_SUCCESS)
        check_order(order, state);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static int write_request(const struct order *order, struct buffer *document, struct error *error)
{
    if (is(order, "import"))
        return file_read(strcmp(order->operand, "-") ? order->operand : "/dev/stdin",
                         CASES_MAX_FILE_BYTES, document, error);

    FILE *memory = open_memstream(&document->data, &document->length);
    struct json json;
    if (!memory)
        return error_no_memory(error);
    json_start(&json, memory, JSON_COMPACT);
    json_open_object(&json, NULL);
    json_text(&json, is(order, "save") ? "job" : "id", order->operand);
    json_text(&json, "cluster", place.cluster);
    json_text(&json, "at", place.at);
    json_text(&json, "sign", order->sign);
    json_text(&json, "cause", order->cause);
    json_text(&json, "fix", order->fix);
    json_close_object(&json);
    int status = json_finish(&json, error);
    return fclose(memory) != 0 ? error_no_memory(error) : status;
}

static int send_request(const struct order *order, const struct buffer *document,
                        struct error *error)
{
    if (!place.db) {
        struct client_request request = {.is_post = true, .body = bytes_of(document)};
        client_add_segment(&request, "cases");
        client_add_segment(&request, order->action);
        return client_send(&request, stdout, error);
    }
    const struct rules *rules = rule_files_load(error);
    struct centre *centre =
        rules ? centre_open(place.db, is(order, "import") ? DB_CREATE : DB_EXISTING, rules, error)
              : NULL;
    bool is_done = centre && cases_change(centre, rules, order->action, buffer_text(document),
                                          stdout, error) == CASES_DONE;
    centre_close(centre);
    return is_done ? 0 : -1;
}

static int change(const struct order *order, struct error *error)
{
    struct buffer document = {0};
    bool failed =
        write_request(order, &document, error) < 0 || send_request(order, &document, error) < 0;

    buffer_release(&document);
    return failed && is(order, "import") ? error_prefix(error, "%s", order->operand) : -failed;
}

int cases_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"cause", OPTION_CAUSE, "TEXT", 0, "What turned out to be wrong; all users can read it", 0},
        {"fix", OPTION_FIX, "TEXT", 0, "What put it right; all users can read it", 0},
        {"sign", OPTION_SIGN, "ID", 0, "The job's finding that showed it (default: its first)", 0},
        JSON_OPTION,
        {"csv", OPTION_CSV, NULL, 0, "Print CSV, for spreadsheets", 0},
        {0},
    };
    const struct question *question = question_find("cases");
    const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[list]\nsave JOB --cause TEXT --fix TEXT\nremove CASE\nexport\nimport FILE",
        .doc = question->help,
        .children = input_options,
    };
    struct order order = {.action = "list", .format = "text"};
    struct filter filter = {0};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &order);
    filter_set(&filter, PARAMETER_FORMAT, is(&order, "export") ? "json" : order.format, &error);
    int status = order.operand ? change(&order, &error) : ask_question(question, &filter, &error);
    return status < 0 ? command_fail(&error) : EXIT_SUCCESS;
}
