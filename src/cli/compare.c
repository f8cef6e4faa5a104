#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/compare.h"
#include "base/output.h"
#include "cli/input.h"
#include "cli/page_file.h"
#include "cli/place.h"
#include "report/comparison.h"
#include "report/page.h"

enum {
    OPTION_FAIL_SLOWER = 256
};

struct settings {
    struct operands inputs;
    bool json;
    const char *page;        /* NULL to print */
    double allowed_slowdown; /* NaN for any */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct settings *settings = state->input;
    char *rest;

    if (key == JSON_KEY) {
        settings->json = true;
    } else if (key == 'o') {
        if (!*argument)
            argp_error(state, "the output's name is empty");
        settings->page = argument;
    } else if (key == ARGP_KEY_END && settings->page && settings->json) {
        argp_error(state, "-o writes a page, and does not go with --json");
    } else if (key == OPTION_FAIL_SLOWER) {
        settings->allowed_slowdown = strtod(argument, &rest) / 100;
        if (rest == argument || (*rest && strcmp(rest, "%") != 0) ||
            !(settings->allowed_slowdown >= 0))
            argp_error(state, "--fail-slower takes a percentage, such as 10%%");
    } else if (key == ARGP_KEY_END && settings->inputs.count < 2) {
        argp_error(state, "it takes two or more runs to compare");
    } else {
        return command_parse_operands(key, state, &settings->inputs);
    }
    return 0;
}

static int print(const struct comparison *comparison, bool as_json, struct error *error)
{
    struct screen screen;
    struct json json;

    if (as_json) {
        json_start(&json, stdout, JSON_INDENTED);
        comparison_write_json(&json, NULL, comparison);
        return json_finish(&json, error);
    }
    screen_start(&screen, stdout);
    comparison_write_text(&screen, comparison);
    return screen_finish(&screen, error);
}

static int write_page(const struct comparison *comparison, const char *path, struct error *error)
{
    struct output output;

    if (output_open(&output, path, error) < 0 ||
        output_close(&output, page_write_comparison(output.stream, comparison, error), error) < 0)
        return -1;
    page_file_announce(path);
    return 0;
}

/* A run that crashed early is short, and must not pass for a fast one. */
static int check_speed(const struct comparison *comparison, double allowed, struct error *error)
{
    for (size_t i = 0; !isnan(allowed) && i < comparison->run_count; i++) {
        const struct compared_run *run = &comparison->runs[i];
        if (!run->finished)
            return error_set(error, "%s: did not finish, so its speed is unknown", run->input);
        if (run->slowdown > allowed + 1e-9)
            return error_set(error, "%s: took %.1f%% more time than %s, and %g%% is allowed",
                             run->input, 100 * run->slowdown, comparison->runs[0].input,
                             100 * allowed);
    }
    return 0;
}

static int compare(const struct settings *settings, struct diagnosis **diagnoses,
                   struct error *error)
{
    struct operands inputs = settings->inputs;
    struct comparison comparison;

    if (settings->page && page_file_check(settings->page, inputs, error) < 0)
        return -1;
    for (size_t i = 0; i < inputs.count; i++)
        if (!(diagnoses[i] = input_diagnose((struct operands){&inputs.items[i], 1}, error)))
            return -1;
    bool failed = compare_runs(&comparison, diagnoses, inputs.items, inputs.count, error) < 0 ||
                  (settings->page ? write_page(&comparison, settings->page, error)
                                  : print(&comparison, settings->json, error)) < 0 ||
                  check_speed(&comparison, settings->allowed_slowdown, error) < 0;
    arena_release(&comparison.arena);
    return failed ? -1 : 0;
}

static int compare_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        JSON_OPTION,
        {"output", 'o', "FILE.html", 0, "Write the runs side by side, as one offline page", 0},
        {"fail-slower", OPTION_FAIL_SLOWER, "PERCENT", 0,
         "End with status 1 if a run takes that much more time than the first, or did not finish",
         0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "INPUT INPUT...",
        .doc =
            "Shows what changed from the first run to the others. For runs of different sizes it "
            "gives speed-up, efficiency, core-hours and the size to choose.\v"
            "Examples:\n  sonde compare --fail-slower 10% before.sonde after.sonde\n"
            "  sonde compare -o scaling.html 1-node.sonde 2-nodes.sonde 4-nodes.sonde",
        .children = input_options,
    };
    struct settings settings = {.allowed_slowdown = NAN};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &settings);
    struct diagnosis **diagnoses = calloc(settings.inputs.count, sizeof(*diagnoses));
    int status = diagnoses ? compare(&settings, diagnoses, &error) : error_no_memory(&error);
    for (size_t i = 0; diagnoses && i < settings.inputs.count; i++)
        input_close(diagnoses[i]);
    free(diagnoses);
    return status < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

const struct command compare_command = {
    "compare", "compare runs: before and after, or different sizes", compare_main};
