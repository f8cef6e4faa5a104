#include "cli/darshan_parser.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cli/command.h"
#include "formats/darshan/encode.h"
#include "formats/darshan/listing.h"
#include "formats/source.h"
#include "store/store.h"

enum {
    ALL_LISTS = DARSHAN_LIST_BASE | DARSHAN_LIST_TOTAL | DARSHAN_LIST_FILE | DARSHAN_LIST_PERF,
    LISTS_KEY = 0x1000, /* an option's key is this plus the lists that it asks for */
    KEY_MASK = ~0xff,
};

struct parser_request {
    const char *path;
    unsigned lists;
};

static bool is_dxt_parser(const char *program)
{
    return strcmp(basename(program), "darshan-dxt-parser") == 0;
}

bool darshan_parser_is_called(const char *program)
{
    return is_dxt_parser(program) || strcmp(basename(program), "darshan-parser") == 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct parser_request *request = state->input;

    if ((key & KEY_MASK) == LISTS_KEY)
        request->lists |= (unsigned)(key - LISTS_KEY);
    else if (key == ARGP_KEY_ARG && !request->path)
        request->path = argument;
    else if (key == ARGP_KEY_NO_ARGS)
        argp_error(state, "the log is missing");
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static struct darshan_log *open_log(const char *path, struct error *error)
{
    struct darshan_log *log = NULL;
    struct buffer bytes = {0};
    struct job *record = NULL;
    struct source source;

    if (store_open(path, &record, error) != 0) {
        if (record && darshan_encode(record, false, &bytes, error) == 0)
            log = darshan_log_parse(&bytes, error);
        job_destroy(record);
    } else if (source_open(&source, path, error) == 0) {
        log = darshan_log_read(&source, error);
        source_close(&source);
    }
    return log;
}

int darshan_parser_main(int argc, char **argv)
{
    /* darshan-dxt-parser has only the last. */
    static const struct argp_option options[] = {
        {"base", LISTS_KEY + DARSHAN_LIST_BASE, NULL, 0, "Every counter of every record (default)",
         0},
        {"total", LISTS_KEY + DARSHAN_LIST_TOTAL, NULL, 0, "Each counter over all records", 0},
        {"file", LISTS_KEY + DARSHAN_LIST_FILE, NULL, 0, "Files and bytes by kind of use", 0},
        {"perf", LISTS_KEY + DARSHAN_LIST_PERF, NULL, 0, "The slowest rank's time, and the rate",
         0},
        {"all", LISTS_KEY + ALL_LISTS, NULL, 0, "All four listings", 0},
        {"show-incomplete", LISTS_KEY + DARSHAN_LIST_INCOMPLETE, NULL, 0,
         "List a module that lost records, rather than stop at it", 0},
        {0},
    };
    bool traces = is_dxt_parser(argv[0]);
    const struct argp argp = {
        .options = traces ? &options[ARRAY_LENGTH(options) - 2] : options,
        .parser = parse_option,
        .args_doc = "LOG",
        .doc = "Prints a Darshan log, or a Sonde record, as Darshan's tool of this name does."
               "\vExample:\n  darshan-parser --total app.darshan",
    };
    struct parser_request request = {.lists = traces ? DARSHAN_LIST_TRACE : 0};
    struct error error;

    argp_parse(&argp, argc, argv, 0, NULL, &request);
    if (!traces && !(request.lists & ALL_LISTS))
        request.lists |= DARSHAN_LIST_BASE;
    struct darshan_log *log = open_log(request.path, &error);
    int status = log ? darshan_print(log, request.lists, stdout, &error) : -1;
    darshan_log_destroy(log);
    if (fflush(stdout) != 0 || ferror(stdout))
        status = error_errno(&error, "cannot write standard output");
    if (status == 0)
        return EXIT_SUCCESS;
    error_format_prefix(&error, "%s", request.path);
    return command_fail(&error);
}
