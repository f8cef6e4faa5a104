#include <math.h>
#include <stdlib.h>

#include "cli/input.h"
#include "cli/place.h"
#include "cli/view.h"
#include "formats/format.h"
#include "report/document.h"
#include "report/stages_text.h"

enum {
    OPTION_EACH = 256,
    OPTION_STAGED,
    OPTION_PERIODIC
};

struct settings {
    struct operands inputs;
    bool json, each, staged, periodic;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct settings *settings = state->input;

    (void)argument;
    if (key == JSON_KEY)
        settings->json = true;
    else if (key == OPTION_EACH)
        settings->each = true;
    else if (key == OPTION_STAGED)
        settings->staged = true;
    else if (key == OPTION_PERIODIC)
        settings->periodic = true;
    else if (key == ARGP_KEY_END && !settings->each && (settings->staged || settings->periodic))
        argp_error(state, "--staged and --periodic choose among jobs, so they need --each");
    else
        return command_parse_operands(key, state, &settings->inputs);
    return 0;
}

struct survey {
    const struct settings *settings;
    struct json json;
    size_t listed, failed;
};

static bool is_wanted(const struct settings *settings, const struct diagnosis *diagnosis)
{
    if (!settings->staged && !settings->periodic)
        return true;
    return (settings->staged && diagnosis_is_staged(diagnosis)) ||
           (settings->periodic && !isnan(diagnosis_period_s(diagnosis)));
}

static int list_job(struct survey *survey, const struct diagnosis *diagnosis, const char *path,
                    struct error *error)
{
    struct screen screen;

    if (survey->settings->json) {
        json_open_object(&survey->json, NULL);
        json_text(&survey->json, "input", path);
        document_write_job(&survey->json, "job", diagnosis->job);
        json_bool(&survey->json, "staged", diagnosis_is_staged(diagnosis));
        json_bool(&survey->json, "periodic", !isnan(diagnosis_period_s(diagnosis)));
        document_write_stages(&survey->json, diagnosis, DOCUMENT_DIGEST);
        json_close_object(&survey->json);
        return 0;
    }
    screen_start(&screen, stdout);
    if (!survey->listed++)
        stages_text_heading(&screen);
    stages_text_row(&screen, diagnosis, path);
    return screen_finish(&screen, error);
}

/* One bad job in an archive is reported, and does not hide the rest. */
static int visit_job(const char *path, void *context)
{
    struct survey *survey = context;
    struct error error;
    struct diagnosis *diagnosis = input_diagnose((struct operands){(char **)&path, 1}, &error);

    if (!diagnosis ||
        (is_wanted(survey->settings, diagnosis) && list_job(survey, diagnosis, path, &error) < 0)) {
        error_print(&error);
        survey->failed++;
    }
    input_close(diagnosis);
    return 0;
}

static int print_each(const struct settings *settings)
{
    struct survey survey = {.settings = settings};
    struct error error;

    if (!rule_files_load(&error))
        return command_fail(&error);
    if (settings->json) {
        json_start(&survey.json, stdout, JSON_INDENTED);
        json_open_object(&survey.json, NULL);
        json_integer(&survey.json, "schema", DOCUMENT_SCHEMA);
        json_open_array(&survey.json, "jobs");
    }
    for (size_t i = 0; i < settings->inputs.count; i++) {
        if (format_each_job(settings->inputs.items[i], visit_job, &survey, &error) < 0) {
            error_format_prefix(&error, "%s", settings->inputs.items[i]);
            error_print(&error);
            survey.failed++;
        }
    }
    if (settings->json) {
        json_close_array(&survey.json);
        json_close_object(&survey.json);
        if (json_finish(&survey.json, &error) < 0)
            return command_fail(&error);
    }
    return survey.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int stages_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        JSON_OPTION,
        {"each", OPTION_EACH, NULL, 0,
         "Take each input, and each job in a folder or archive, by itself", 0},
        {"staged", OPTION_STAGED, NULL, 0, "With --each: list the jobs that have distinct stages",
         0},
        {"periodic", OPTION_PERIODIC, NULL, 0, "With --each: list the jobs that have a cycle", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "INPUT...",
        .doc = "Prints a job's stages, with their cycles and each metric's figures and shapes.\v"
               "Examples:\n  sonde stages flow-48213.sonde\n"
               "  sonde stages --each --periodic job-archive/",
        .children = input_options,
    };
    static const struct view view = {.write_text = stages_text_full,
                                     .document_parts = DOCUMENT_STAGES | DOCUMENT_RANKS};
    struct settings settings = {0};

    argp_parse(&parser, argc, argv, 0, NULL, &settings);
    if (settings.each)
        return print_each(&settings);
    return view_print(&view, settings.inputs, settings.json);
}

const struct command stages_command = {"stages", "print a job's stages, or survey many jobs",
                                       stages_main};
