#include "record/run.h"

#include "base/units.h"
#include "cli/input.h"
#include "cli/rule_files.h"

enum {
    OPTION_INTERVAL = 256,
    OPTION_FORCE,
    OPTION_NO_PROBE,
};

/* The kernel counts most CPU time in steps of 10 ms. */
static const double MIN_INTERVAL_S = 0.01, MAX_INTERVAL_S = 86400;

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write the record to FILE", 0},
    {"force", OPTION_FORCE, NULL, 0, "Replace FILE, once the new record is whole", 0},
    {"interval", OPTION_INTERVAL, "TIME", 0,
     "Sample every TIME (100ms, 2s, 1m), and not less often as the job ages", 0},
    {"no-probe", OPTION_NO_PROBE, NULL, 0, "Load nothing into the command", 0},
    {"quiet", 'q', NULL, 0, "Print no digest", 0},
    {0},
};

static void print_digest(const char *path)
{
    static char room[1 << 14]; /* so that other writers to a batch log do not cut into it */
    char *input = (char *)path;
    struct error error;

    setvbuf(stderr, room, _IOFBF, sizeof(room));
    if (input_print_digest((struct operands){&input, 1}, stderr, &error) < 0)
        error_print(&error);
    fflush(stderr);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct run_options *run = state->input;

    switch (key) {
    case 'o':
        if (!*argument || (argument[0] == '-' && !argument[1]))
            argp_error(state, "-o needs the name of a file");
        run->output = argument;
        return 0;
    case OPTION_FORCE:
        run->force = true;
        return 0;
    case OPTION_INTERVAL:
        if (units_parse_duration(argument, &run->interval_s) < 0 ||
            !(run->interval_s >= MIN_INTERVAL_S && run->interval_s <= MAX_INTERVAL_S))
            argp_error(state, "--interval takes a time from 10ms to 24h, such as 100ms, 2s or 1m");
        return 0;
    case OPTION_NO_PROBE:
        return 0;
    case 'q':
        run->report = NULL;
        return 0;
    case ARGP_KEY_ARG:
        run->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no command given");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int run_main(int argc, char **argv)
{
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[--] COMMAND...",
        .doc = "Runs a command, records what it uses, and prints a digest on stderr. Ends with the "
               "command's status.\vThe record is PROGRAM-JOBID.sonde under a scheduler, and "
               "otherwise PROGRAM-DATE-TIME.sonde.\n\n"
               "Example:\n  sonde run -o before.sonde -- ./app input.dat",
        .children = input_rule_options,
    };
    struct run_options run = {.report = print_digest};
    struct error error;

    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &run) != 0)
        return EXIT_USAGE;
    /* Better said now than after a week, but a site's broken rule must not stop a job. */
    if (run.report && !rule_files_load(&error)) {
        error_format(&error, "%s; the command is recorded without a digest", error.text);
        error_print(&error);
        run.report = NULL;
    }
    return run_and_record(&run);
}

const struct command run_command = {"run", "Run a command, record it and explain it", run_main};
