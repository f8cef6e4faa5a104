#include "formats/lines/meaning.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/clustercockpit/archive.h"
#include "formats/unit.h"
#include "formats/virtual_devices.h"

enum {
    KIB = 1024,
    MIB = 1024 * 1024,
};

static const char NODE_TAGS[] = "host hostname node cluster unit";
static const char DEVICE_TAGS[] = "device gpu interface disk port cpu core socket";
static const char COCKPIT_DEVICE_TAGS[] = "type-id stype-id device port";

/* A row with no fields is for all that the rows before it have not named. */
static const struct telegraf_row {
    const char *measurement, *fields, *device_tags;
    enum metric_id metric;
    enum series_kind kind;
    double factor;
    const char *added_fields[2];
} telegraf_rows[] = {
    {"cpu", "usage_user", "cpu", METRIC_CPU_USER, SERIES_TRAILING, 1, {"usage_nice"}},
    {"cpu",
     "usage_system",
     "cpu",
     METRIC_CPU_SYSTEM,
     SERIES_TRAILING,
     1,
     {"usage_irq", "usage_softirq"}},
    {"cpu", "usage_iowait", "cpu", METRIC_CPU_IOWAIT, SERIES_TRAILING, 1, {0}},
    {"cpu",
     "time_user time_system time_idle time_nice time_iowait time_irq time_softirq "
     "time_steal time_guest time_guest_nice time_active",
     "cpu",
     METRIC_FOREIGN,
     SERIES_COUNTER,
     1,
     {0}},
    {"cpu", NULL, "cpu", METRIC_FOREIGN, SERIES_TRAILING, 1, {0}},
    {"system", "load1", "", METRIC_LOAD, SERIES_TRAILING, 1, {0}},
    {"system", "uptime", "", METRIC_FOREIGN, SERIES_COUNTER, 1, {0}},
    {"processes", "total_threads", "", METRIC_THREADS, SERIES_TRAILING, 1, {0}},
    {"kernel", "context_switches", "", METRIC_CONTEXT_SWITCHES, SERIES_COUNTER, 1, {0}},
    {"kernel",
     "interrupts processes_forked disk_pages_in disk_pages_out",
     "",
     METRIC_FOREIGN,
     SERIES_COUNTER,
     1,
     {0}},
    {"mem", "used", "", METRIC_MEMORY_USED, SERIES_TRAILING, 1, {0}},
    {"mem", "available", "", METRIC_MEMORY_FREE, SERIES_TRAILING, 1, {0}},
    {"swap", "used", "", METRIC_SWAP, SERIES_TRAILING, 1, {0}},
    {"swap", "in out", "", METRIC_FOREIGN, SERIES_COUNTER, 1, {0}},
    {"net", "bytes_recv", "interface", METRIC_NET_RECEIVE, SERIES_COUNTER, 1, {0}},
    {"net", "bytes_sent", "interface", METRIC_NET_SEND, SERIES_COUNTER, 1, {0}},
    {"net",
     "packets_recv packets_sent err_in err_out drop_in drop_out",
     "interface",
     METRIC_FOREIGN,
     SERIES_COUNTER,
     1,
     {0}},
    {"diskio", "read_bytes", "name", METRIC_DISK_READ, SERIES_COUNTER, 1, {0}},
    {"diskio", "write_bytes", "name", METRIC_DISK_WRITE, SERIES_COUNTER, 1, {0}},
    {"diskio",
     "reads writes read_time write_time io_time weighted_io_time merged_reads merged_writes",
     "name",
     METRIC_FOREIGN,
     SERIES_COUNTER,
     1,
     {0}},
    {"diskio", NULL, "name", METRIC_FOREIGN, SERIES_TRAILING, 1, {0}},
    /* An adapter counts its data in words of four bytes. */
    {"infiniband", "port_rcv_data", "device port", METRIC_FABRIC_RECEIVE, SERIES_COUNTER, 4, {0}},
    {"infiniband", "port_xmit_data", "device port", METRIC_FABRIC_SEND, SERIES_COUNTER, 4, {0}},
    {"infiniband", NULL, "device port", METRIC_FOREIGN, SERIES_COUNTER, 1, {0}},
    {"nvidia_smi", "utilization_gpu", "index", METRIC_GPU_UTIL, SERIES_TRAILING, 1, {0}},
    {"nvidia_smi", "memory_used", "index", METRIC_GPU_MEMORY, SERIES_TRAILING, MIB, {0}},
    {"nvidia_smi", "power_draw", "index", METRIC_GPU_POWER, SERIES_TRAILING, 1, {0}},
    /* These have the names of Sonde's metrics, and mean something else. */
    {"nvidia_smi", "memory_free", "index", METRIC_FOREIGN, SERIES_TRAILING, 1, {0}},
    {"amd_rocm_smi", "memory_used memory_free", "name", METRIC_FOREIGN, SERIES_TRAILING, 1, {0}},
    {"memcached", "threads", "server", METRIC_FOREIGN, SERIES_TRAILING, 1, {0}},
    {"nvidia_smi", NULL, "index", METRIC_FOREIGN, SERIES_TRAILING, 1, {0}},
};

/* Each is named by its plugin, type, type instance and data source. A jiffy a second is 1%. */
static const struct collectd_row {
    const char *name;
    enum metric_id metric;
    bool counts;
} collectd_rows[] = {
    {"cpu_percent_user", METRIC_CPU_USER, false},
    {"cpu_percent_system", METRIC_CPU_SYSTEM, false},
    {"cpu_percent_wait", METRIC_CPU_IOWAIT, false},
    {"cpu_user", METRIC_CPU_USER, true},
    {"cpu_system", METRIC_CPU_SYSTEM, true},
    {"cpu_wait", METRIC_CPU_IOWAIT, true},
    {"load_shortterm", METRIC_LOAD, false},
    {"contextswitch", METRIC_CONTEXT_SWITCHES, true},
    {"memory_used", METRIC_MEMORY_USED, false},
    {"swap_used", METRIC_SWAP, false},
    {"interface_if_octets_rx", METRIC_NET_RECEIVE, true},
    {"interface_if_octets_tx", METRIC_NET_SEND, true},
    {"disk_disk_octets_read", METRIC_DISK_READ, true},
    {"disk_disk_octets_write", METRIC_DISK_WRITE, true},
};

/* What cc-metric-collector measures in, where that is not the site's choice. Its kB and MByte are
 * binary. The names that archives have as well take their metric from there. */
static const struct cockpit_row {
    const char *names, *unit;
    double factor;
    enum metric_id metric;
} cockpit_rows[] = {
    {"mem_used mem_available mem_total", "kB", KIB, METRIC_FOREIGN},
    {"nv_fb_mem_used", "MByte", MIB, METRIC_FOREIGN},
    {"net_bytes_in net_bytes_out ib_recv ib_xmit lustre_read_bw lustre_write_bw", "bytes/sec", 1,
     METRIC_FOREIGN},
    {"net_bytes_in_bw", "bytes/sec", 1, METRIC_NET_RECEIVE},
    {"net_bytes_out_bw", "bytes/sec", 1, METRIC_NET_SEND},
    {"ib_recv_bw", "bytes/sec", 1, METRIC_FABRIC_RECEIVE},
    {"ib_xmit_bw", "bytes/sec", 1, METRIC_FABRIC_SEND},
    {"nv_power_usage", "watts", 1, METRIC_GPU_POWER},
};
static const char COCKPIT_COUNTERS[] =
    "net_bytes_in net_bytes_out net_pkts_in net_pkts_out ib_recv ib_xmit ib_recv_pkts "
    "ib_xmit_pkts ib_total ib_total_pkts lustre_read_bytes lustre_write_bytes "
    "lustre_read_requests lustre_write_requests lustre_open lustre_close lustre_setattr "
    "lustre_getattr lustre_statfs lustre_inode_permission";

const char *meaning_host(const struct line *line)
{
    return line_tag(line, "host") ?: line_tag(line, "hostname") ?: line_tag(line, "node");
}

static void add_word(struct buffer *text, char separator, const char *word)
{
    buffer_repeat(text, separator, text->length > 0);
    buffer_add(text, word);
}

/* From the tags of a list or, with none, from all that do not describe the node. */
static void name_device(const struct line *line, const char *tags, struct meaning *meaning)
{
    for (size_t i = 0; i < line->tag_count; i++) {
        const struct line_tag *tag = &line->tags[i];
        if (tags ? line_word_in(tag->key, tags) : !line_word_in(tag->key, NODE_TAGS))
            add_word(&meaning->device, '/', tag->value);
    }
}

static void name_plainly(const struct line *line, const struct line_field *field,
                         struct meaning *meaning)
{
    buffer_add(&meaning->name, line->measurement);
    if (strcmp(field->key, "value") != 0)
        add_word(&meaning->name, '_', field->key);
}

/* A figure in a unit that does not fit its metric stays, but under a name that no rule knows. */
static void take_unit(const char *text, struct meaning *meaning)
{
    struct unit unit;

    if (meaning->metric != METRIC_FOREIGN) {
        if (!isnan(meaning->factor = unit_factor_to_metric(text, meaning->metric)))
            return;
        meaning->metric = METRIC_FOREIGN;
        buffer_printf(&meaning->name, " (%s)", text);
    }
    bool is_known = meaning->kind != SERIES_COUNTER && unit_parse(text, &unit);
    meaning->unit = is_known ? unit.base : "";
    meaning->factor = is_known ? unit.factor : 1;
}

static const struct telegraf_row *find_telegraf_row(const struct line *line, const char *field)
{
    for (size_t i = 0; i < ARRAY_LENGTH(telegraf_rows); i++) {
        const struct telegraf_row *row = &telegraf_rows[i];
        if (strcmp(row->measurement, line->measurement) == 0 &&
            (row->fields ? line_word_in(field, row->fields) : metric_find(field) == METRIC_FOREIGN))
            return row;
    }
    return NULL;
}

static bool of_telegraf(const struct line *line, const struct telegraf_row *row,
                        struct meaning *meaning)
{
    meaning->metric = row->metric;
    meaning->kind = row->kind;
    meaning->factor = row->factor;
    for (size_t i = 0; i < ARRAY_LENGTH(row->added_fields) && row->added_fields[i]; i++)
        meaning->value += fmax(line_field(line, row->added_fields[i]), 0);
    name_device(line, row->device_tags, meaning);
    if (strcmp(buffer_text(&meaning->device), "cpu-total") == 0)
        buffer_clear(&meaning->device);
    if (meaning->device.length && strcmp(row->measurement, "cpu") == 0) {
        meaning->part = PART_CORE;
        return row->metric != METRIC_FOREIGN;
    }
    return !line_word_in(row->measurement, "net diskio") ||
           !device_is_virtual(buffer_text(&meaning->device));
}

static bool is_of_collectd(const struct line *line, const struct line_field *field)
{
    /* The plugins that use the name of a metric of Sonde's for something else. */
    static const char namesakes[] = "load swap disk disk_read disk_write processes";

    for (size_t i = 0; i < line->tag_count; i++)
        if (!line_word_in(line->tags[i].key, "host cluster instance type type_instance"))
            return false;
    return line_tag(line, "type") && (line_word_in(line->measurement, namesakes) ||
                                      (metric_find(field->key) == METRIC_FOREIGN &&
                                       metric_find(line->measurement) == METRIC_FOREIGN));
}

/* collectd writes a counter as an integer, and its rate as a fraction. Where Telegraf or InfluxDB
 * has read collectd's own protocol, the measurement is PLUGIN_SOURCE and counters are raw. */
static bool of_collectd(const struct line *line, const struct line_field *field,
                        struct meaning *meaning)
{
    const char *type = line_tag(line, "type"), *type_instance = line_tag(line, "type_instance");
    const char *joint = strcmp(field->key, "value") ? NULL : strrchr(line->measurement, '_');
    const char *source = joint ? joint + 1 : field->key;
    struct buffer *name = &meaning->name;

    buffer_append(name, line->measurement,
                  joint ? (size_t)(joint - line->measurement) : strlen(line->measurement));
    bool of_cpu = strcmp(buffer_text(name), "cpu") == 0;
    bool of_traffic = line_word_in(buffer_text(name), "interface disk");
    if (strcmp(buffer_text(name), type) != 0)
        add_word(name, '_', type);
    if (type_instance)
        add_word(name, '_', type_instance);
    if (strcmp(source, "value") != 0)
        add_word(name, '_', source);
    meaning->kind = field->is_integer ? SERIES_COUNTER : SERIES_TRAILING;
    for (size_t i = 0; i < ARRAY_LENGTH(collectd_rows); i++) {
        if (strcmp(collectd_rows[i].name, buffer_text(name)) != 0)
            continue;
        meaning->metric = collectd_rows[i].metric;
        meaning->kind = collectd_rows[i].counts && (field->is_integer || joint) ? SERIES_COUNTER
                                                                                : SERIES_TRAILING;
    }
    name_device(line, "instance", meaning);
    if (of_cpu && meaning->device.length) {
        meaning->part = PART_CORE;
        return meaning->metric != METRIC_FOREIGN;
    }
    return !of_traffic || !device_is_virtual(buffer_text(&meaning->device));
}

/* "cpu" is the older name of "hwthread", and a type of collectd's too. */
static bool is_of_cockpit(const struct line *line)
{
    const char *type = line_tag(line, "type") ?: "";

    return line_word_in(type, "node socket die memoryDomain core hwthread accelerator") ||
           (strcmp(type, "cpu") == 0 && line_tag(line, "type-id"));
}

static const struct cockpit_row *find_cockpit_row(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(cockpit_rows); i++)
        if (line_word_in(name, cockpit_rows[i].names))
            return &cockpit_rows[i];
    return NULL;
}

static void take_cockpit_unit(const struct line *line, const struct cockpit_row *row,
                              struct meaning *meaning)
{
    const char *unit = line_tag(line, "unit");

    if (meaning->metric != METRIC_FOREIGN && row &&
        (!unit || !strcmp(unit, row->unit) ||
         (meaning->kind == SERIES_COUNTER && !strcmp(unit, "bytes"))))
        meaning->factor = row->factor;
    else if (unit)
        take_unit(unit, meaning);
    else if (meaning->metric != METRIC_FOREIGN &&
             metric_find(line->measurement) == METRIC_FOREIGN &&
             *metric_catalogue[meaning->metric].unit &&
             strcmp(metric_catalogue[meaning->metric].unit, "%") != 0)
        meaning->metric = METRIC_FOREIGN; /* flops_any may be in any power of ten */
}

static bool of_cockpit(const struct line *line, const struct line_field *field,
                       struct meaning *meaning)
{
    const char *name = line->measurement, *type = line_tag(line, "type");
    const struct cockpit_row *row = find_cockpit_row(name);

    buffer_add(&meaning->name, name);
    meaning->metric =
        row && row->metric != METRIC_FOREIGN ? row->metric : archive_find_metric(name);
    /* Sites give these names to the rates too, which are never integers. */
    meaning->kind = field->is_integer && line_word_in(name, COCKPIT_COUNTERS) ? SERIES_COUNTER
                                                                              : SERIES_TRAILING;
    take_cockpit_unit(line, row, meaning);
    name_device(line, COCKPIT_DEVICE_TAGS, meaning);
    if (strcmp(type, "node") == 0) {
        if (!line_tag(line, "stype-id") && !line_tag(line, "device"))
            buffer_clear(&meaning->device);
        return !text_starts_with(name, "net_") ||
               !device_is_virtual(line_tag(line, "stype-id") ?: "");
    }
    if (strcmp(type, "accelerator") != 0)
        meaning->part = PART_CORE;
    if (!text_starts_with(name, "cpu_") || !line_word_in(type, "hwthread cpu"))
        return true;
    /* The collector's figure for the node is the sum over its threads, and not their mean. */
    meaning->part = PART_THREAD;
    return meaning->metric != METRIC_FOREIGN;
}

static void of_anyone(const struct line *line, const struct line_field *field,
                      struct meaning *meaning)
{
    meaning->metric = metric_find(strcmp(field->key, "value") ? field->key : line->measurement);
    name_plainly(line, field, meaning);
    if (line_tag(line, "unit"))
        take_unit(line_tag(line, "unit"), meaning);
    name_device(line, meaning->metric == METRIC_FOREIGN ? NULL : DEVICE_TAGS, meaning);
    if (line_word_in(buffer_text(&meaning->device), "cpu-total all total"))
        buffer_clear(&meaning->device);
    if (meaning->device.length && (line_tag(line, "cpu") || line_tag(line, "core")))
        meaning->part = PART_CORE;
}

bool meaning_find(const struct line *line, const struct line_field *field, struct meaning *meaning)
{
    buffer_clear(&meaning->name);
    buffer_clear(&meaning->device);
    *meaning = (struct meaning){METRIC_FOREIGN,  meaning->name,
                                meaning->device, PART_DEVICE,
                                SERIES_LEADING,  "",
                                field->value,    1};
    bool is_value = strcmp(field->key, "value") == 0;
    if (is_value && is_of_cockpit(line))
        return of_cockpit(line, field, meaning);
    if (is_of_collectd(line, field))
        return of_collectd(line, field, meaning);

    const struct telegraf_row *row = find_telegraf_row(line, field->key);
    if (!row) {
        of_anyone(line, field, meaning);
        return true;
    }
    name_plainly(line, field, meaning);
    return of_telegraf(line, row, meaning);
}

static void take_figure(double *figure, double value)
{
    if (value > 0 && value < 1e18)
        *figure = value;
}

void meaning_describe_node(const struct line *line, struct node *node)
{
    const char *name = line->measurement, *unit = line_tag(line, "unit") ?: "kB";

    if (strcmp(name, "system") == 0)
        take_figure(&node->cores, line_field(line, "n_cpus"));
    else if (strcmp(name, "mem") == 0)
        take_figure(&node->memory_total_bytes, line_field(line, "total"));
    else if (strcmp(name, "num_cpus") == 0)
        take_figure(&node->cores, line_field(line, "value"));
    else if (strcmp(name, "mem_total") == 0 && !strcmp(line_tag(line, "type") ?: "", "node"))
        take_figure(
            &node->memory_total_bytes,
            line_field(line, "value") *
                (strcmp(unit, "kB") ? unit_factor_to_metric(unit, METRIC_MEMORY_USED) : KIB));
}
