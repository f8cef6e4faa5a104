#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/json.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/skip.h"
#include "collect/sampler.h"
#include "record/preload.h"

enum {
    LINE_COLUMNS = 80,
    TEXT_COLUMN = 26,
    PATIENCE_S = 15, /* for a driver that has to wake its GPUs */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != JSON_KEY)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

static const struct argp parser = {
    .options = (const struct argp_option[]){JSON_OPTION, {0}},
    .parser = parse_option,
    .doc = "Shows what a job started here would be given, what Sonde could measure of it, and how "
           "to get the rest.\v"
           "Example, on a compute node:\n  srun sonde doctor",
};

/* The probe, and then the sampler's sources. False past the last. */
static bool find_source(const struct sampler *sampler, size_t index, struct source_status *source)
{
    static struct source_status probe;
    static struct error error;

    if (index > 0)
        return sampler_source(sampler, index - 1, source);
    if (!probe.name) {
        probe.name = "File I/O probe";
        probe.gives[METRIC_IO_META] = probe.gives[METRIC_IO_TIME] = true;
        if (preload_try(&error) < 0) {
            probe.reason = error.text;
            probe.remedy = "Keep the library where it was installed, and if /dev/shm is of no use, "
                           "set SONDE_MEMORY_DIR to a node-local folder.";
        }
    }
    *source = probe;
    return true;
}

/* Prints the label, then the text, wrapped in a column of its own. Empties the text. */
static void print_row(const char *label, struct buffer *text)
{
    char *rest = NULL;
    int column = printf("  %-*s", TEXT_COLUMN - 3, label);

    if (text->data)
        text_make_printable(text->data);
    for (char *word = text->data ? strtok_r(text->data, " ", &rest) : NULL; word;
         word = strtok_r(NULL, " ", &rest)) {
        if (column > TEXT_COLUMN && column + 1 + (int)strlen(word) > LINE_COLUMNS)
            column = printf("\n%*s", TEXT_COLUMN - 1, "") - 1;
        column += printf(" %s", word);
    }
    putchar('\n');
    buffer_clear(text);
}

static void print_allocation(const struct node *node, const struct cgroup_status *cgroup,
                             struct buffer *text)
{
    puts("A job started here");
    buffer_add(text, units_number(node->cores).text);
    if (cgroup->quota_cores == node->cores)
        buffer_add(text, ", set by a CPU quota");
    if (node->threads_per_core > 1)
        buffer_printf(text, ", with %s hardware threads each",
                      units_number(node->threads_per_core).text);
    if (node->sockets > 1)
        buffer_printf(text, ", on %.0f sockets", node->sockets);
    print_row("Cores", text);

    buffer_printf(text, "%s; the node has %s",
                  isnan(node->memory_limit_bytes) ? "none"
                                                  : units_bytes(node->memory_limit_bytes).text,
                  units_bytes(node->memory_total_bytes).text);
    print_row("Memory limit", text);

    if (cgroup->path)
        buffer_printf(text, "%s (version %d)", cgroup->path, cgroup->version);
    else
        buffer_add(text, "none");
    print_row("Cgroup", text);

    if (cgroup->shared)
        buffer_printf(text,
                      "its processes, not the cgroup: %s. A batch job or `systemd-run --user "
                      "--scope` gives it one of its own, which counts shared memory exactly.",
                      cgroup->shared);
    else
        buffer_add(text, "its processes and the cgroup, which is its own");
    print_row("Measured through", text);
}

static void print_sources(const struct sampler *sampler, bool measured, struct buffer *text)
{
    struct source_status source;

    printf("\n%s\n", measured ? "Measured" : "Not measured");
    for (size_t i = 0; find_source(sampler, i, &source); i++) {
        if (measured != !source.reason)
            continue;
        for (int metric = 0; metric < METRIC_COUNT; metric++)
            if (source.gives[metric])
                buffer_printf(text, "%s%s", text->length ? ", " : "",
                              metric_catalogue[metric].name);
        if (source.reason)
            buffer_printf(text, ": %s. %s", source.reason, source.remedy);
        print_row(source.name, text);
    }
}

static int print_text(const struct sampler *sampler, const struct node *node, struct error *error)
{
    struct cgroup_status cgroup = sampler_cgroup(sampler);
    struct buffer text = {0};

    print_allocation(node, &cgroup, &text);
    print_sources(sampler, true, &text);
    print_sources(sampler, false, &text);

    int status = text.failed ? error_no_memory(error) : 0;
    buffer_release(&text);
    return status;
}

static void write_source(struct json *json, const struct source_status *source)
{
    json_open_object(json, NULL);
    json_text(json, "name", source->name);
    json_bool(json, "available", !source->reason);
    json_open_array(json, "metrics");
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        if (source->gives[metric])
            json_text(json, NULL, metric_catalogue[metric].name);
    json_close_array(json);
    json_text(json, "reason", source->reason);
    json_text(json, "remedy", source->remedy);
    json_close_object(json);
}

static int print_json(const struct sampler *sampler, const struct node *node, struct error *error)
{
    struct cgroup_status cgroup = sampler_cgroup(sampler);
    struct source_status source;
    struct json json;

    json_start(&json, stdout, JSON_INDENTED);
    json_open_object(&json, NULL);
    json_integer(&json, "schema", 1);
    json_number(&json, "cores", node->cores);
    json_number(&json, "threads_per_core", node->threads_per_core);
    json_number(&json, "sockets", node->sockets);
    json_number(&json, "cpu_quota_cores", cgroup.quota_cores);
    json_number(&json, "memory_limit_bytes", node->memory_limit_bytes);
    json_number(&json, "memory_total_bytes", node->memory_total_bytes);
    if (cgroup.path) {
        json_open_object(&json, "cgroup");
        json_integer(&json, "version", cgroup.version);
        json_text(&json, "path", cgroup.path);
        json_bool(&json, "own", !cgroup.shared);
        json_text(&json, "reason", cgroup.shared);
        json_close_object(&json);
    }
    json_open_array(&json, "sources");
    for (size_t i = 0; find_source(sampler, i, &source); i++)
        write_source(&json, &source);
    json_close_array(&json);
    json_close_object(&json);
    return json_finish(&json, error);
}

static int examine(const struct sampler *sampler, bool as_json, struct error *error)
{
    struct job *job = job_create();
    struct node *node = job ? job_node(job, "here") : NULL;
    int status;

    if (!node || sampler_describe(sampler, job, node) < 0)
        status = error_no_memory(error);
    else
        status = as_json ? print_json(sampler, node, error) : print_text(sampler, node, error);
    job_destroy(job);
    return status;
}

static int doctor_main(int argc, char **argv)
{
    struct error error;
    bool as_json = false;

    argp_parse(&parser, argc, argv, 0, NULL, &as_json);

    struct sampler *sampler =
        sampler_create(&(struct sampler_options){.root = "/",
                                                 .hardware_root = getenv(HARDWARE_ROOT_VARIABLE),
                                                 .skip = skip_from_environment(),
                                                 .ancestor = getpid()},
                       &error);
    int status = sampler && sampler_warm_up(sampler, PATIENCE_S, &error) == 0
                     ? examine(sampler, as_json, &error)
                     : -1;
    sampler_destroy(sampler);
    return status < 0 ? command_fail(&error) : EXIT_SUCCESS;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "show what this machine can measure, and how to get the rest",
    .main = doctor_main,
};
