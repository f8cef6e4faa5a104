#include "cli/view.h"

#include <stdlib.h>

#include "cli/input.h"
#include "cli/place.h"
#include "cli/site.h"
#include "report/document.h"

static int print_document(const struct view *view, const struct diagnosis *diagnosis,
                          struct error *error)
{
    struct json json;
    struct error ignored;

    json_start(&json, stdout, JSON_INDENTED);
    int status = document_write_long(&json, diagnosis, view->document_parts, error);
    return json_finish(&json, status < 0 ? &ignored : error) < 0 ? -1 : status;
}

static int print_text(const struct view *view, const struct diagnosis *diagnosis,
                      struct error *error)
{
    struct screen screen;

    screen_start(&screen, stdout);
    view->write_text(&screen, diagnosis);
    return screen_finish(&screen, error);
}

/* Gives 1 once it is printed, 0 if the job has to be analysed, or -1. */
static int print_kept_digest(const char *id, bool as_json, struct error *error)
{
    struct buffer digest = {0};
    int found = place_has_job(id) ? site_read_kept_digest(id, as_json, &digest, error) : 0;

    fputs(buffer_text(&digest), stdout);
    buffer_release(&digest);
    return found < 0 ? error_prefix(error, "%s", id) : found;
}

int view_print(const struct view *view, struct operands inputs, bool as_json)
{
    struct error error;
    int kept = view->write_text || inputs.count > 1
                   ? 0
                   : print_kept_digest(inputs.items[0], as_json, &error);

    if (kept)
        return kept < 0 ? command_fail(&error) : EXIT_SUCCESS;
    if (!as_json && !view->write_text)
        return input_print_digest(inputs, stdout, &error) < 0 ? command_fail(&error) : EXIT_SUCCESS;

    struct diagnosis *diagnosis = input_diagnose(inputs, &error);
    bool failed =
        !diagnosis || (as_json ? print_document : print_text)(view, diagnosis, &error) < 0;
    input_close(diagnosis);
    return failed ? command_fail(&error) : EXIT_SUCCESS;
}

struct settings {
    struct operands inputs;
    bool json;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct settings *settings = state->input;

    (void)argument;
    if (key != JSON_KEY)
        return command_parse_operands(key, state, &settings->inputs);
    settings->json = true;
    return 0;
}

int view_main(const struct view *view, int argc, char **argv)
{
    static const struct argp_option options[] = {JSON_OPTION, {0}};
    const struct argp parser = {.options = options,
                                .parser = parse_option,
                                .args_doc = "INPUT...",
                                .doc = view->help,
                                .children = input_options};
    struct settings settings = {0};

    argp_parse(&parser, argc, argv, 0, NULL, &settings);
    return view_print(view, settings.inputs, settings.json);
}
