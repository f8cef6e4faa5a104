#include <stdlib.h>

#include "cli/input.h"
#include "report/document.h"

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

static int digest_main(int argc, char **argv)
{
    static const struct argp_option options[] = {JSON_OPTION, {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "INPUT...",
        .doc = "Prints a job's verdict, stages and findings on one screen.\v"
               "An INPUT is a record, also of a job that is still running, or a file or folder of "
               "any format that Sonde reads. Several inputs are parts of one job.\n\n"
               "Example:\n  sonde digest flow-48213.sonde",
        .children = input_rule_options,
    };
    struct settings settings = {0};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &settings);
    int status = settings.json ? input_print_document(settings.inputs, DOCUMENT_DIGEST, &error)
                               : input_print_digest(settings.inputs, stdout, &error);
    return status < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

const struct command digest_command = {"digest", "print a job's verdict, stages and findings",
                                       digest_main};
