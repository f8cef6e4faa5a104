#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/units.h"
#include "cli/command.h"
#include "cli/rule_files.h"
#include "cli/site/commands.h"
#include "server/service.h"

enum {
    OPTION_DB = 256,
    OPTION_LISTEN,
    OPTION_TOKEN_FILE,
    OPTION_CERTIFICATE,
    OPTION_KEY,
    OPTION_PROXY,
    OPTION_USER_HEADER,
    OPTION_OPERATORS,
    OPTION_MUNGE,
    OPTION_KEEP,
    OPTION_READ_RATE,
    OPTION_WRITE_RATE,
};

static const struct argp_option option_table[] = {
    {"db", OPTION_DB, "DB", 0, "The store: a file, made if need be, or a ClickHouse server's URL",
     0},
    {"listen", OPTION_LISTEN, "HOST:PORT", 0,
     "Default: 127.0.0.1:7663. Any address but loopback needs --token-file", 0},
    {"keep", OPTION_KEEP, "TIME", 0, "How long raw samples are kept, or `forever` (default: 30d)",
     0},
    {NULL, 0, NULL, 0, "Access:", 1},
    {"token-file", OPTION_TOKEN_FILE, "FILE", 0,
     "A token on each line, and after it operator, agent, metrics, or user NAME", 1},
    {"tls-cert", OPTION_CERTIFICATE, "FILE", 0, "Speak HTTPS, with this certificate...", 1},
    {"tls-key", OPTION_KEY, "FILE", 0, "...and this key, both in PEM", 1},
    {"munge", OPTION_MUNGE, "SOCKET", OPTION_ARG_OPTIONAL, "Know users by their munge credentials",
     1},
    {"proxy", OPTION_PROXY, "HOST,...", 0, "Believe these proxies about who a user is", 1},
    {"user-header", OPTION_USER_HEADER, "NAME", 0, "Their header for that (default: X-Remote-User)",
     1},
    {"operators", OPTION_OPERATORS, "USER,...", 0, "Users who see all jobs (default: root)", 1},
    {"read-rate", OPTION_READ_RATE, "NUMBER", 0, "Reads a second from one address (default: 100)",
     1},
    {"write-rate", OPTION_WRITE_RATE, "NUMBER", 0,
     "Deliveries a second from one address (default: 2000)", 1},
    {0},
};

static double parse_rate(const char *text, struct argp_state *state)
{
    char *end;
    double rate = strtod(text, &end);

    if (*end || !(rate > 0))
        argp_error(state, "a rate must be a number above 0");
    return rate;
}

static void check(const struct service_options *options, struct argp_state *state)
{
    if (!options->db)
        argp_error(state, "give --db DB");
    if (!options->certificate_file != !options->key_file)
        argp_error(state, "--tls-cert and --tls-key go together");
    if ((options->access.uses_munge || options->access.proxies) && !options->access.token_file)
        argp_error(state, "--munge and --proxy need --token-file: without it all are operators");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct service_options *options = state->input;
    struct access_options *access = &options->access;
    const char **texts[] = {
        &options->db,         &options->listen, &access->token_file,  &options->certificate_file,
        &options->key_file,   &access->proxies, &access->user_header, &access->operators,
        &access->munge_socket};

    access->uses_munge |= key == OPTION_MUNGE;
    if (key >= OPTION_DB && key <= OPTION_MUNGE)
        *texts[key - OPTION_DB] = argument;
    else if (key == OPTION_READ_RATE || key == OPTION_WRITE_RATE)
        *(key == OPTION_READ_RATE ? &options->reads_per_s : &options->writes_per_s) =
            parse_rate(argument, state);
    else if (key == OPTION_KEEP && strcmp(argument, "forever") == 0)
        options->keep_s = INFINITY;
    else if (key == OPTION_KEEP && (!argument[strspn(argument, "0123456789.")] ||
                                    units_parse_duration(argument, &options->keep_s) < 0))
        argp_error(state, "--keep takes a time with its unit, such as 30d, or `forever`");
    else if (key == ARGP_KEY_END)
        check(options, state);
    else if (key != OPTION_KEEP)
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static void warn_if_public(const char *path)
{
    struct stat status;

    if (path && stat(path, &status) == 0 && status.st_mode & S_IROTH)
        fprintf(stderr, "sonde: the mode of %s lets every user read it; use chmod o-r\n", path);
}

static int announce(const struct service_options *options, uint16_t port, struct error *error)
{
    int host_length = (int)(strrchr(options->listen, ':') - options->listen);

    warn_if_public(options->access.token_file);
    warn_if_public(options->key_file);
    printf("%s://%.*s%s:%u\n", options->key_file ? "https" : "http", host_length, options->listen,
           host_length ? "" : "0.0.0.0", port);
    if (fflush(stdout) != 0)
        return error_errno(error, "cannot write standard output");
    if (!options->access.token_file)
        fputs(
            "sonde: with no --token-file, every user of this machine can see and add to all jobs\n",
            stderr);
    else if (!options->key_file && http_is_loopback(options->listen, error) == 0)
        fputs("sonde: with no --tls-cert, tokens cross the network unencrypted\n", stderr);
    return 0;
}

int serve_main(int argc, char **argv)
{
    const struct argp parser = {
        .options = option_table,
        .parser = parse_option,
        .doc =
            "Stores what agents send, analyses each job when it ends, and serves the API and the "
            "site. It prints its address once it is ready.\v"
            "Example:\n  sonde serve --db centre.db --listen 0.0.0.0:7663 --token-file tokens",
        .children = input_rule_options,
    };
    struct service_options options = {
        .listen = "127.0.0.1:7663",
        .access = {.user_header = "X-Remote-User", .operators = "root"},
        .keep_s = 30 * 86400,
        .reads_per_s = 100,
        .writes_per_s = 2000,
    };
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &options);
    options.keep_s = fmin(options.keep_s, 1e10);
    endings_hold();
    struct service *service =
        (options.rules = rule_files_load(&error)) ? service_start(&options, &error) : NULL;
    int status = service ? announce(&options, service_port(service), &error) : -1;
    if (status == 0)
        endings_await();
    service_stop(service);
    return status < 0 ? command_fail(&error) : EXIT_SUCCESS;
}
