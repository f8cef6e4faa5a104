/* `sonde agent`, a program of its own so that no other command loads libcurl. */
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/log.h"
#include "agent/moment.h"
#include "base/array.h"
#include "base/units.h"
#include "cli/command.h"
#include "collect/sampler.h"
#include "wire/batch.h"

enum option_key {
    OPTION_SPOOL = 0x100,
    OPTION_SPOOL_SIZE,
    OPTION_SERVER,
    OPTION_TOKEN_FILE,
    OPTION_CA_FILE,
    OPTION_SEND_EVERY,
    OPTION_INTERVAL,
    OPTION_BUDGET,
    OPTION_SKIP,
    OPTION_ROOT,
    OPTION_CLUSTER,
    OPTION_NODE,
    OPTION_HOOKS,
};

static const struct argp_option option_table[] = {
    {"spool", OPTION_SPOOL, "DIR", 0, "Keep samples here until a server has them (required)", 0},
    {"spool-size", OPTION_SPOOL_SIZE, "SIZE", 0, "Beyond this, drop the oldest (256MiB)", 0},
    {"server", OPTION_SERVER, "URL", 0, "Send to this server, or else to the next one given", 0},
    {"token-file", OPTION_TOKEN_FILE, "FILE", 0, "Show the first token in this file", 0},
    {"ca-file", OPTION_CA_FILE, "FILE", 0, "Trust these certificates instead of the system's", 0},
    {"send-every", OPTION_SEND_EVERY, "TIME", 0, "Spool and send this often (1m)", 0},
    {"interval", OPTION_INTERVAL, "TIME", 0, "Sample at this fixed interval, whatever it costs", 0},
    {"budget", OPTION_BUDGET, "PERCENT", 0, "Otherwise take this share of one core (0.1%)", 0},
    {"skip", OPTION_SKIP, "LIST", 0, "Leave these sources alone, of " SOURCE_KEYS, 0},
    {"root", OPTION_ROOT, "DIR", 0, "Read proc, sys and etc below this folder", 0},
    {"cluster", OPTION_CLUSTER, "NAME", 0, "Instead of the name in slurm.conf", 0},
    {"node", OPTION_NODE, "NAME", 0, "Instead of the host's name", 0},
    {"hooks", OPTION_HOOKS, NULL, 0, "On Slurm's controller: pass on what its hooks tell", 0},
    {0},
};

static int64_t parse_time_ns(struct argp_state *state, const char *text, double least_s,
                             double most_s)
{
    double time_s = 0;

    if (units_parse_duration(text, &time_s) < 0 || time_s < least_s || time_s > most_s)
        argp_error(state, "'%s' is not a time from %s to %s", text, units_duration(least_s).text,
                   units_duration(most_s).text);
    return (int64_t)(time_s * 1e6 + 0.5) * 1000;
}

static int64_t parse_spool_bytes(struct argp_state *state, const char *text)
{
    double bytes = 0;

    if (units_parse_bytes(text, &bytes) < 0 || bytes < SPOOL_LEAST_BYTES || bytes > 0x1p50)
        argp_error(state, "'%s' is not a size of 64KiB or more", text);
    return (int64_t)bytes;
}

/* The sign is required, because 0.01 could be meant as 1% or as 0.01%. */
static double parse_budget(struct argp_state *state, const char *text)
{
    char *end;
    double percent = strtod(text, &end);

    if (strcmp(end, "%") != 0 || !(percent > 0 && percent <= 100))
        argp_error(state, "'%s' is not a share of a core, such as 0.1%%", text);
    return percent / 100;
}

static const char *parse_name(struct argp_state *state, const char *text)
{
    if (!*text || strlen(text) >= BATCH_MAX_NAME_BYTES)
        argp_error(state, "a name takes 1 to %d bytes", BATCH_MAX_NAME_BYTES - 1);
    return text;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct agent_options *options = state->input;
    const char **server;

    switch (key) {
    case OPTION_SPOOL:
        options->spool = argument;
        return 0;
    case OPTION_SPOOL_SIZE:
        options->spool_bytes = parse_spool_bytes(state, argument);
        return 0;
    case OPTION_SERVER:
        if (!(server = ARRAY_APPEND(options->courier.servers, options->courier.server_count)))
            return ENOMEM;
        *server = argument;
        return 0;
    case OPTION_TOKEN_FILE:
        options->courier.token_file = argument;
        return 0;
    case OPTION_CA_FILE:
        options->courier.ca_file = argument;
        return 0;
    case OPTION_SEND_EVERY:
        options->send_every_ns = parse_time_ns(state, argument, 0.05, 600);
        return 0;
    case OPTION_INTERVAL:
        options->interval_ns = parse_time_ns(state, argument, 0.01, 600);
        return 0;
    case OPTION_BUDGET:
        options->budget_cores = parse_budget(state, argument);
        return 0;
    case OPTION_SKIP:
        options->skip = argument;
        return 0;
    case OPTION_ROOT:
        options->root = argument;
        return 0;
    case OPTION_CLUSTER:
        options->cluster = parse_name(state, argument);
        return 0;
    case OPTION_NODE:
        options->node = parse_name(state, argument);
        return 0;
    case OPTION_HOOKS:
        options->hooks = true;
        return 0;
    case ARGP_KEY_END:
        if (!options->spool)
            argp_error(state, "--spool is required");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Files that are read at every sample stay open, a dozen for each job. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

int main(int argc, char **argv)
{
    static const struct argp parser = {
        .options = option_table,
        .parser = parse_option,
        .doc = "Measures every Slurm job on this node, and sends the samples to a server.\v"
               "With no server, `sonde import --db FILE DIR` reads the spool.\n\n"
               "Example:\n"
               "  sonde agent --spool /var/spool/sonde --server https://sonde:7663 \\\n"
               "      --token-file /etc/sonde/agent.token",
    };
    struct agent_options options = {.root = "/",
                                    .send_every_ns = 60 * SECOND_NS,
                                    .spool_bytes = 256 << 20,
                                    .budget_cores = 0.001};
    struct error error;

    argp_err_exit_status = EXIT_USAGE;
    if (argp_parse(&parser, argc, argv, 0, NULL, &options) != 0)
        return EXIT_FAILURE;
    mallopt(M_ARENA_MAX, 1); /* the second thread is mostly asleep, and needs no heap of its own */
    raise_descriptor_limit();

    enum agent_ending ending = agent_run(&options, &error);
    free(options.courier.servers);
    if (ending == AGENT_OUTDATED) {
        log_line("the node has a new source, so the agent starts again");
        execv("/proc/self/exe", argv);
        error_format_errno(&error, "cannot start again");
    }
    return ending == AGENT_STOPPED ? EXIT_SUCCESS : command_fail(&error);
}
