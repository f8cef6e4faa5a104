/* sonde export: writes a job in another tool's format. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/place.h"
#include "formats/format.h"
#include "store/store.h"

struct export_request {
    struct operands inputs;
    const struct format *format;
    const char *path; /* NULL for standard output */
    bool reduce;
};

static void fail_format(struct argp_state *state, const char *problem)
{
    struct buffer names = {0};
    struct error error;

    format_list_writers(&names);
    error_format(&error, "%s; the formats are %s", problem, buffer_text(&names));
    buffer_release(&names);
    argp_error(state, "%s", error.text);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct export_request *request = state->input;

    switch (key) {
    case 't':
        if (!(request->format = format_find_writer(argument)))
            fail_format(state, "--to names no format that Sonde writes");
        return 0;
    case 'o':
        request->path = strcmp(argument, "-") == 0 ? NULL : argument;
        return 0;
    case 'r':
        request->reduce = true;
        return 0;
    case ARGP_KEY_END:
        if (!request->format)
            fail_format(state, "--to FORMAT is missing");
        else if (request->format->needs_path && !request->path)
            argp_error(state, "%s is not text, so it needs -o PATH", request->format->name);
        else if (request->reduce && !request->format->write_reduced)
            argp_error(state, "--reduce is for Darshan's formats");
        return 0;
    default:
        return command_parse_operands(key, state, &request->inputs);
    }
}

/* Whether an existing file is the input, lies in it, or could have been read along with it. */
static bool is_read_with(const char *real_path, const struct stat *file, const char *input)
{
    static const char *const companions[] = {"/meta.json", "/data.json", "/data.json.gz",
                                             "/cluster.json"};
    char real_input[PATH_MAX];
    struct stat status;

    for (size_t i = 0; i < ARRAY_LENGTH(companions); i++)
        if (text_ends_with(real_path, companions[i]))
            return true;
    if (stat(input, &status) == 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino)
        return true;
    return realpath(input, real_input) && text_starts_with(real_path, real_input) &&
           real_path[strlen(real_input)] == '/';
}

static int check_output(const struct export_request *request, struct error *error)
{
    char real_path[PATH_MAX];
    struct stat status;
    struct job *record = NULL;

    if (text_ends_with(request->path, ".sonde") || strstr(request->path, ".sonde.parts"))
        return error_set(error, "%s is a name for records; choose another", request->path);
    if (stat(request->path, &status) < 0 || !S_ISREG(status.st_mode) ||
        !realpath(request->path, real_path))
        return 0;
    for (size_t i = 0; i < request->inputs.count; i++)
        if (is_read_with(real_path, &status, request->inputs.items[i]))
            return error_set(error, "%s is an input, or part of one; choose another name",
                             request->path);
    int is_record = store_open(request->path, &record, error);
    job_destroy(record);
    return is_record ? error_set(error, "%s is a record; choose another name", request->path) : 0;
}

static int export_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"to", 't', "FORMAT", 0,
         "csv, clustercockpit, darshan, darshan-text, clog2, otf2 or perfetto", 0},
        {"output", 'o', "PATH", 0, "Where to write; text goes to standard output without it", 0},
        {"reduce", 'r', NULL, 0, "Give a file that all ranks opened one Darshan record, of rank -1",
         0},
        {0},
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "INPUT... --to FORMAT",
        .doc = "Writes a job in another tool's format. Several inputs are parts of one job."
               "\vExample:\n  sonde export app.sonde --to csv -o app.csv",
        .children = input_options,
    };
    struct export_request request = {0};
    struct error error;

    argp_parse(&argp, argc, argv, 0, NULL, &request);
    if (request.path && check_output(&request, &error) < 0)
        return command_fail(&error);
    struct job *job = input_open(request.inputs, &error);
    __auto_type write = request.reduce ? request.format->write_reduced : request.format->write;
    int status = job ? write(job, request.path, &error) : -1;
    for (size_t i = 0; status == 0 && i < job->warning_count; i++) {
        error_format(&error, "%s", job->warnings[i]);
        error_print(&error);
    }
    job_destroy(job);
    return status < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

const struct command export_command = {
    .name = "export",
    .summary = "write a job as CSV or in another tool's format",
    .main = export_main,
};
