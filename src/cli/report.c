#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/input.h"
#include "cli/page_file.h"
#include "cli/place.h"
#include "report/page.h"
#include "report/timeline/timeline.h"

enum {
    MAX_SIZE_KEY = 0x7101
};

/* Browsers open little more than this. */
static const double most_page_bytes = 2e9;

struct options {
    struct operands inputs;
    const char *output;
    double most_bytes;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct options *options = state->input;

    if (key == MAX_SIZE_KEY) {
        if (units_parse_bytes(argument, &options->most_bytes) < 0 ||
            options->most_bytes > most_page_bytes)
            argp_error(state, "--max-size takes a size such as 50MB, up to 2GB");
        return 0;
    }
    if (key != 'o')
        return command_parse_operands(key, state, &options->inputs);
    if (!*argument)
        argp_error(state, "the output's name is empty");
    options->output = argument;
    return 0;
}

static void cut_suffix(char *name, const char *suffix)
{
    if (text_ends_with(name, suffix) && strlen(name) > strlen(suffix))
        name[strlen(name) - strlen(suffix)] = '\0';
}

/* "runs/app.sonde" gives "app.html". A folder, even ".", lends its whole name. NULL without memory.
 */
static char *default_output(const char *input)
{
    struct buffer output = {0};
    struct stat status;
    bool is_folder = stat(input, &status) == 0 && S_ISDIR(status.st_mode);
    char *path = is_folder ? realpath(input, NULL) : strdup(input);

    if (!path)
        return NULL;
    char *name = basename(path);
    cut_suffix(name, ".parts");
    cut_suffix(name, ".gz");
    const char *extension = is_folder ? ".sonde" : strrchr(name, '.');
    if (extension)
        cut_suffix(name, extension);
    buffer_printf(&output, "%s.html", *name ? name : "report");
    free(path);
    return buffer_take(&output);
}

static void explain_fit(enum page_fit fit, double most_bytes)
{
    if (fit == PAGE_COARSER)
        fprintf(stderr,
                "The timeline's finest detail did not fit in %s. `sonde view` shows all of it, and "
                "--max-size makes room.\n",
                units_bytes(most_bytes).text);
    if (fit == PAGE_TOO_LARGE)
        fprintf(stderr, "The page is larger than %s, even with no events in a timeline.\n",
                units_bytes(most_bytes).text);
}

static int write_report(const struct options *options, const char *path, struct error *error)
{
    struct operands inputs = options->inputs;
    struct output output;
    struct sheet *timeline;

    if (page_file_check(path, inputs, error) < 0)
        return -1;
    struct diagnosis *diagnosis = input_diagnose_and_draw(inputs, &timeline, error);
    if (!diagnosis)
        return -1;
    int status = output_open(&output, path, error);
    if (status == 0) {
        int fit =
            page_write(output.stream, diagnosis, timeline, (size_t)options->most_bytes, error);
        if (fit < 0)
            error_format_prefix(error, "%s", inputs.items[0]);
        status = output_close(&output, fit < 0 ? -1 : 0, error);
        if (status == 0)
            explain_fit((enum page_fit)fit, options->most_bytes);
    }
    timeline_destroy(timeline);
    input_close(diagnosis);
    return status;
}

static int report_main(int argc, char **argv)
{
    static const struct argp_option option_table[] = {
        {"output", 'o', "FILE.html", 0,
         "Where to write, or - for standard output (default: the first input's name with .html, "
         "in the working directory)",
         0},
        {"max-size", MAX_SIZE_KEY, "SIZE", 0,
         "Drop the timeline's finest detail to stay within this size (default: 20MB)", 0},
        {0},
    };
    const struct argp parser = {
        .options = option_table,
        .parser = parse_option,
        .args_doc = "INPUT...",
        .doc = "Writes a job's verdict, findings, charts and timeline as one HTML file that needs "
               "no network."
               "\vExample:\n  sonde report flow-48213.sonde -o flow.html",
        .children = input_options,
    };
    struct options options = {.most_bytes = PAGE_USUAL_BYTES};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &options);
    char *path = options.output ? strdup(options.output) : default_output(options.inputs.items[0]);
    int status = path ? write_report(&options, path, &error) : error_no_memory(&error);
    if (status == 0)
        page_file_announce(path);
    free(path);
    return status == 0 ? EXIT_SUCCESS : command_fail(&error);
}

const struct command report_command = {
    .name = "report",
    .summary = "write the findings, charts and timeline as one offline page",
    .main = report_main,
};
