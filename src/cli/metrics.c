#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/units.h"
#include "cli/command.h"
#include "model/metric.h"
#include "report/screen.h"

enum {
    MARGIN = 11
};

static const char *const scale_names[] = {
    [SCALE_PERCENT] = "100%",
    [SCALE_CORE_PERCENT] = "100%",
    [SCALE_CORES] = "the job's cores",
    [SCALE_MEMORY_LIMIT] = "the job's memory limit",
    [SCALE_MEMORY_TOTAL] = "the node's memory",
    [SCALE_PEAK_FLOPS] = "the peak flop rate",
    [SCALE_PEAK_BANDWIDTH] = "the peak bandwidth",
    [SCALE_NET_LINK] = "the link's speed",
    [SCALE_FABRIC_LINK] = "the link's speed",
};

static void add_bound(struct screen *screen, const struct metric *metric,
                      const struct metric_band *band)
{
    if (metric->scale == SCALE_NONE)
        screen_add(screen, "%s", units_value(band->upper, metric->unit).text);
    else
        screen_add(screen, "%s", units_percent(band->upper).text);
    if (metric->scale > SCALE_CORE_PERCENT)
        screen_add(screen, " of %s%s", scale_names[metric->scale],
                   band->less_sockets ? ", less one for each socket" : "");
}

static void explain(struct screen *screen, const struct metric *metric)
{
    screen->emphasis = EMPHASIS_BOLD;
    screen_say(screen, "", 0, "%s: %s", metric->name, metric->title);
    screen_say(screen, "Meaning", MARGIN, "%s", metric->meaning);
    screen_say(screen, "Unit", MARGIN, "%s, for each node",
               *metric->unit ? metric->unit : "a number");
    screen_say(screen, "Source", MARGIN, "%s", metric->source);
    screen_say(screen, "Available", MARGIN, "%s", metric->availability);
    screen_say(screen, "Range", MARGIN, "0 to %s%s. Values outside it are dropped and counted.",
               units_value(metric->highest, metric->unit).text,
               metric->scale == SCALE_CORE_PERCENT ? " for each hardware thread of a core" : "");
    for (const struct metric_band *band = metric->bands; band->name; band++) {
        screen_add(screen, "%-18s %s", band->name, isinf(band->upper) ? "above that" : "up to ");
        if (!isinf(band->upper))
            add_bound(screen, metric, band);
        screen_end(screen, band == metric->bands ? "Bands" : "", MARGIN);
    }
}

static void list(struct screen *screen)
{
    for (const struct metric *metric = metric_catalogue; metric < metric_catalogue + METRIC_COUNT;
         metric++) {
        bool new_group = metric == metric_catalogue || strcmp(metric->group, metric[-1].group) != 0;
        screen_say(screen, new_group ? metric->group : "", MARGIN, "%-17s %-7s %s", metric->name,
                   metric->unit, metric->title);
    }
    screen_gap(screen);
    screen_say(screen, "", 0, "`sonde metrics NAME` explains one. Values are for each node.");
}

static void write_json(struct json *json, const struct metric *metric)
{
    json_open_object(json, metric->name);
    json_text(json, "title", metric->title);
    json_text(json, "group", metric->group);
    json_text(json, "unit", metric->unit);
    json_text(json, "meaning", metric->meaning);
    json_text(json, "source", metric->source);
    json_text(json, "availability", metric->availability);
    json_number(json, "lowest", 0);
    json_number(json, "highest", metric->highest);
    json_text(json, "bands_are_shares_of", scale_names[metric->scale]);
    json_open_array(json, "bands");
    for (const struct metric_band *band = metric->bands; band->name; band++) {
        json_open_object(json, NULL);
        json_text(json, "name", band->name);
        json_number(json, "up_to", band->upper);
        json_bool(json, "less_sockets", band->less_sockets);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

/* `only` is NULL for all. */
static int print_json(const struct metric *only, struct error *error)
{
    struct json json;

    json_start(&json, stdout, JSON_INDENTED);
    json_open_object(&json, NULL);
    json_open_object(&json, "metrics");
    for (const struct metric *metric = metric_catalogue; metric < metric_catalogue + METRIC_COUNT;
         metric++)
        if (!only || metric == only)
            write_json(&json, metric);
    json_close_object(&json);
    json_close_object(&json);
    return json_finish(&json, error);
}

static int print(const struct lookup *lookup, struct error *error)
{
    enum metric_id id = lookup->name ? metric_find(lookup->name) : METRIC_FOREIGN;
    const struct metric *only = id == METRIC_FOREIGN ? NULL : &metric_catalogue[id];
    struct screen screen;

    if (lookup->name && !only)
        return error_set(error, "%s: no such metric; `sonde metrics` lists them", lookup->name);
    if (lookup->json)
        return print_json(only, error);
    screen_start(&screen, stdout);
    if (only)
        explain(&screen, only);
    else
        list(&screen);
    return screen_finish(&screen, error);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    return command_parse_lookup(key, argument, state->input);
}

static int metrics_main(int argc, char **argv)
{
    static const struct argp_option options[] = {JSON_OPTION, {0}};
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[NAME]",
        .doc = "Lists the metrics, or gives one's meaning, unit, source, range and bands.\v"
               "Example:\n  sonde metrics load",
    };
    struct lookup lookup = {0};
    struct error error;

    argp_parse(&parser, argc, argv, 0, NULL, &lookup);
    return print(&lookup, &error) < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

const struct command metrics_command = {"metrics", "explain what a metric means", metrics_main};
