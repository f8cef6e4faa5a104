#include "centre/import.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "centre/copy.h"
#include "cli/command.h"
#include "cli/rule_files.h"
#include "cli/site/commands.h"

enum {
    OPTION_DB = 256,
    OPTION_FIELDS,
    OPTION_CLUSTER,
    OPTION_REANALYSE,
    /* A file of the wrong shape has a complaint for every line. */
    MOST_COMPLAINTS = 100,
};

struct order {
    const char *db;
    bool reanalyses;
    struct operands inputs;
    struct import_options options;
    size_t complaints, losses, stores, copied_rows;
    bool is_terminal, has_bar;
    int64_t next_report_ns;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct order *order = state->input;

    if (key == OPTION_DB)
        order->db = argument;
    else if (key == OPTION_FIELDS)
        order->options.fields = argument;
    else if (key == OPTION_CLUSTER)
        order->options.cluster = argument;
    else if (key == OPTION_REANALYSE)
        order->reanalyses = true;
    else if (key == ARGP_KEY_END && !order->db)
        argp_error(state, "give --db DB");
    else if (key != ARGP_KEY_NO_ARGS || !order->reanalyses)
        return command_parse_operands(key, state, &order->inputs);
    return 0;
}

static void clear_bar(struct order *order)
{
    if (order->has_bar)
        fputs("\r\033[K", stderr);
    order->has_bar = false;
}

static void complain_cb(void *context, const struct error *error, bool is_loss)
{
    struct order *order = context;

    order->losses += is_loss;
    clear_bar(order);
    if (++order->complaints <= MOST_COMPLAINTS)
        error_print(error);
    else if (order->complaints == MOST_COMPLAINTS + 1)
        fputs("sonde: further complaints are counted, but not shown\n", stderr);
}

/* A terminal gets one line that changes, and a log a line every ten seconds. */
static void progress_cb(void *context, const char *what, double share)
{
    struct order *order = context;
    int64_t now_ns = clock_monotonic_ns();
    char line[80];

    if (now_ns < order->next_report_ns)
        return;
    order->next_report_ns = now_ns + (order->is_terminal ? 200000000 : INT64_C(10000000000));
    if (isnan(share))
        snprintf(line, sizeof(line), "%s", what);
    else
        snprintf(line, sizeof(line), "%3.0f%% %s", share * 100, what);
    text_make_printable(line);
    clear_bar(order);
    fprintf(stderr, order->is_terminal ? "%s" : "sonde: %s\n", line);
    order->has_bar = order->is_terminal;
}

static void print_counts(const struct order *order, const struct import_counts *counts)
{
    if (order->stores)
        printf("Copied %zu rows of another store.\n", order->copied_rows);
    if (order->inputs.count > order->stores) {
        /* A spool's jobs are not counted, so "0 jobs" would be untrue of it. */
        bool has_only_samples = counts->samples && !counts->jobs && !counts->clusters;
        if (has_only_samples)
            printf("Read %zu samples", counts->samples);
        else
            printf("Read %zu job%s", counts->jobs, counts->jobs == 1 ? "" : "s");
        if (counts->clusters)
            printf(", %zu description%s of a cluster", counts->clusters,
                   counts->clusters == 1 ? "" : "s");
        if (counts->samples && !has_only_samples)
            printf(" and %zu samples of nodes", counts->samples);
        if (counts->others)
            printf("; %zu other file%s passed over", counts->others,
                   counts->others == 1 ? " was" : "s were");
        if (order->losses)
            printf("; %zu row%s left out", order->losses,
                   order->losses == 1 ? " or input was" : "s or inputs were");
        puts(".");
    }
    if (order->reanalyses)
        printf("Analysed %zu job id%s again.\n", counts->reanalysed,
               counts->reanalysed == 1 ? "" : "s");
}

static int import_input(struct order *order, struct centre *centre, const char *input,
                        struct import_counts *counts, struct error *error)
{
    int status = copy_store(centre, input, &order->options, &order->copied_rows, error);

    order->stores += status > 0;
    if (status == 0)
        return import_path(centre, input, &order->options, counts, error);
    return status < 0 ? -1 : 0;
}

static int import(struct order *order, struct import_counts *counts, struct error *error)
{
    const struct rules *rules = rule_files_load(error);
    /* With nothing to add, a mistyped name must not become a new, empty store. */
    enum db_mode mode = order->inputs.count ? DB_CREATE : DB_EXISTING;
    struct centre *centre = rules ? centre_open(order->db, mode, rules, error) : NULL;
    int status = centre ? 0 : -1;

    for (size_t i = 0; status == 0 && i < order->inputs.count; i++)
        status = import_input(order, centre, order->inputs.items[i], counts, error);
    order->reanalyses |= counts->has_outdated_jobs;
    if (status == 0 && order->reanalyses)
        status = import_reanalyse(centre, &order->options, counts, error);
    if (status == 0)
        status = import_finish(centre, &order->options, error);
    centre_close(centre);
    clear_bar(order);
    return status;
}

int import_main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"db", OPTION_DB, "DB", 0,
         "The store: a file, made if need be, or a ClickHouse server's URL", 0},
        {"fields", OPTION_FIELDS, "LIST", 0,
         "The columns of a table that has no header, as `sacct --format` takes them", 0},
        {"cluster", OPTION_CLUSTER, "NAME", 0, "The cluster of whatever does not name its own", 0},
        {"reanalyse", OPTION_REANALYSE, NULL, 0, "Apply the present rules to all stored jobs", 0},
        {0},
    };
    const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "INPUT...",
        .doc =
            "Adds history to a store: accounting data, records, logs, other monitors' archives and "
            "tables, agents' spools, and whole other stores. What is known of one job from several "
            "is joined, and "
            "importing twice changes nothing. The exit status is 1 if anything was left out.\v"
            "Example:\n  sacct -a -P -D -S 2026-01-01 -o ALL | sonde import --db centre.db -",
        .children = input_rule_options,
    };
    struct order order = {.is_terminal = isatty(STDERR_FILENO)};
    struct import_counts counts = {0};
    struct error error;

    order.options = (struct import_options){
        .complain = complain_cb, .progress = progress_cb, .context = &order};
    order.next_report_ns = clock_monotonic_ns() + (order.is_terminal ? 1 : 5) * INT64_C(1000000000);
    argp_parse(&parser, argc, argv, 0, NULL, &order);
    if (import(&order, &counts, &error) < 0)
        return command_fail(&error);
    print_counts(&order, &counts);
    return order.losses ? EXIT_FAILURE : EXIT_SUCCESS;
}
