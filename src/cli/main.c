#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "cli/command.h"
#include "cli/darshan_parser.h"
#include "cli/site.h"

extern const struct command run_command, digest_command, stages_command, io_command, mpi_command,
    report_command, compare_command, export_command, metrics_command, rules_command, doctor_command,
    agent_command;

#define SITE_COMMAND(name, summary) (&(const struct command){name, summary, site_main})

char **site_arguments;

static const struct command *const commands[] = {
    &run_command,
    &digest_command,
    &stages_command,
    &io_command,
    &mpi_command,
    &report_command,
    SITE_COMMAND("view", "serve that page on this machine, for traces of any size"),
    &compare_command,
    &export_command,
    &metrics_command,
    &rules_command,
    &doctor_command,
    &agent_command,
    SITE_COMMAND("serve", "store what the agents send, and serve the site"),
    SITE_COMMAND("import", "add accounting data and other history to a store"),
    SITE_COMMAND("upload", "send a record to the server, where it joins its job"),
    SITE_COMMAND("watch", "sample one running job closely for a while"),
    SITE_COMMAND("jobs", "list the stored jobs, and what they wasted"),
    SITE_COMMAND("partitions", "tell how well jobs suit their partitions"),
    SITE_COMMAND("system", "show the whole machine's waste, use and limits"),
    SITE_COMMAND("cases", "keep confirmed causes and fixes for the next person"),
    SITE_COMMAND("cluster", "print the description of a store's clusters, for editing"),
};

static void print_usage(FILE *out)
{
    fputs("Usage: sonde COMMAND [OPTION...]\n"
          "Tells why a job was slow, and what to change.\n\n",
          out);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExample:\n  sonde run -- ./app input.dat\n\n"
          "`sonde COMMAND --help` explains a command, and `sonde --version` gives the release.\n",
          out);
}

static int dispatch(int argc, char **argv)
{
    static char program[32];
    struct error error;

    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("sonde " SONDE_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (!strcmp(argv[1], commands[i]->name)) {
            snprintf(program, sizeof(program), "sonde %s", commands[i]->name);
            argv[1] = program;
            return commands[i]->main(argc - 1, argv + 1);
        }
    }
    error_format(&error, "'%s' is not a command; see `sonde --help`", argv[1]);
    error_print(&error);
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    struct error error;

    /* A copy, because argp changes the order of the arguments. */
    if (!(site_arguments = calloc((size_t)argc + 1, sizeof(*argv)))) {
        (void)error_no_memory(&error);
        return command_fail(&error);
    }
    memcpy(site_arguments, argv, (size_t)argc * sizeof(*argv));
    argp_err_exit_status = EXIT_USAGE;
    int status =
        darshan_parser_is_called(argv[0]) ? darshan_parser_main(argc, argv) : dispatch(argc, argv);

    if (status == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout))) {
        error_format_errno(&error, "cannot write standard output");
        return command_fail(&error);
    }
    return status;
}
