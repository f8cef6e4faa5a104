#include "record/run.h"

#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "cli/input.h"
#include "cli/rule_files.h"
#include "cli/skip.h"
#include "collect/sampler.h"
#include "formats/format.h"
#include "record/companion.h"
#include "record/outpost.h"
#include "trace/clocks.h"

enum {
    OPTION_INTERVAL = 256,
    OPTION_FORCE,
    OPTION_NO_PROBE,
    OPTION_SKIP,
    OPTION_TRACE,
    OPTION_TRACE_LIMIT,
    OPTION_COMPANION,
    OPTION_NODE_RECORDER,
};

struct run_request {
    struct run_options run;
    const char *companion; /* what it is asked for, or NULL */
    bool is_outpost;
};

/* The kernel counts most CPU time in steps of 10 ms. */
static const double MIN_INTERVAL_S = 0.01, MAX_INTERVAL_S = 86400;

/* Hundreds of millions of calls. */
static const int64_t DEFAULT_TRACE_LIMIT_BYTES = 1000000000;

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "Write the record to FILE", 0},
    {"force", OPTION_FORCE, NULL, 0, "Replace FILE, once the new record is whole", 0},
    {"interval", OPTION_INTERVAL, "TIME", 0,
     "Sample every TIME (100ms, 2s, 1m), and not less often as the job ages", 0},
    {"no-probe", OPTION_NO_PROBE, NULL, 0, "Load nothing into the command", 0},
    {"skip", OPTION_SKIP, "LIST", 0,
     "Leave these sources alone, with commas between them: " SOURCE_KEYS, 0},
    {"trace", OPTION_TRACE, NULL, 0, "Keep every file operation, and not just counters", 0},
    {"trace-limit", OPTION_TRACE_LIMIT, "SIZE", 0, "Trace until it takes SIZE on a node (1GB)", 0},
    {"quiet", 'q', NULL, 0, "Print no digest", 0},
    {COMPANION_OPTION, OPTION_COMPANION, "REQUEST", OPTION_HIDDEN, NULL, 0},
    {DOOR_OPTION, OPTION_NODE_RECORDER, NULL, OPTION_HIDDEN, NULL, 0},
    {0},
};

/* Leaves out the closing line, which would ask for charts of a file that is about to vanish. */
static int print_last_digest(struct operands inputs, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);

    if (!memory)
        return error_no_memory(error);
    int status = input_print_digest(inputs, memory, error);
    fclose(memory);
    const char *end = length ? memrchr(text, '\n', length - 1) : NULL;
    if (end)
        fwrite(text, 1, (size_t)(end + 1 - text), stderr);
    free(text);
    return status;
}

static void print_digest(const char *path, bool saved)
{
    static char room[1 << 14]; /* so that other writers to a batch log do not cut into it */
    struct operands inputs = {&(char *){(char *)path}, 1};
    struct error error;

    setvbuf(stderr, room, _IOFBF, sizeof(room));
    if ((saved ? input_print_digest(inputs, stderr, &error) : print_last_digest(inputs, &error)) <
        0)
        error_print(&error);
    fflush(stderr);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct run_request *request = state->input;
    struct run_options *run = &request->run;
    struct error error;
    double bytes = 0;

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
        run->probe = false;
        return 0;
    case OPTION_SKIP:
        if (sampler_check_skip(argument, &error) < 0)
            argp_error(state, "%s", error.text);
        run->skip = argument;
        return 0;
    case OPTION_TRACE:
        run->trace = true;
        return 0;
    case OPTION_TRACE_LIMIT:
        if (units_parse_bytes(argument, &bytes) < 0 || !(bytes >= 1 && bytes <= 1e18))
            argp_error(state, "--trace-limit takes a size, such as 200MB or 4G");
        run->trace = true;
        run->trace_limit_bytes = (int64_t)bytes;
        return 0;
    case OPTION_COMPANION:
        request->companion = argument;
        return 0;
    case OPTION_NODE_RECORDER:
        request->is_outpost = true;
        return 0;
    case 'q':
        run->report = NULL;
        return 0;
    case ARGP_KEY_ARG:
        if (run->trace && !run->probe)
            argp_error(state, "a trace needs the probe, which --no-probe leaves out");
        run->command = &state->argv[state->next - 1];
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        if (!request->is_outpost)
            argp_error(state, "no command given");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static int write_log(struct job *job, enum log_format kind, const char *path, struct error *error)
{
    const struct format *format = format_find_writer(kind == LOG_CLOG2 ? "clog2" : "darshan");

    if (!format)
        return error_set(error, "this build cannot write one");
    if (kind == LOG_CLOG2 && clocks_align(job, error) < 0)
        return -1;
    return (kind == LOG_DARSHAN_REDUCED ? format->write_reduced : format->write)(job, path, error);
}

static int accompany(const struct run_request *request)
{
    return companion_run(&(struct companion_options){
        .request = request->companion,
        .command = request->run.command,
        .trace = request->run.trace,
        .trace_limit_bytes = request->run.trace_limit_bytes,
        .write_log = write_log,
    });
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
    struct run_request request = {.run = {.report = print_digest,
                                          .probe = true,
                                          .trace_limit_bytes = DEFAULT_TRACE_LIMIT_BYTES}};
    struct run_options *run = &request.run;
    struct error error;

    if (argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request) != 0)
        return EXIT_USAGE;
    if (request.is_outpost)
        return outpost_main();
    if (request.companion)
        return accompany(&request);
    /* Better said now than after a week, but a site's broken rule must not stop a job. */
    if (run->report && !rule_files_load(&error)) {
        error_format(&error, "%s; the command is recorded without a digest", error.text);
        error_print(&error);
        run->report = NULL;
    }
    if (!run->skip)
        run->skip = skip_from_environment();
    return run_and_record(run);
}

const struct command run_command = {"run", "run a command, record it and explain it", run_main};
