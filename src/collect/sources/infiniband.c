/* The traffic of the node's InfiniBand, Omni-Path, RoCE and EFA ports. Reading a counter can mean a
 * call into the adapter's firmware. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "collect/scan.h"
#include "collect/source.h"

enum {
    MAX_PORTS = 32,
    PORT_ACTIVE = 4,
    FETCHES_PER_SURVEY = 64, /* of the links, which may come up late */
};

/* The first that a port has is used. */
static const struct counter_files {
    const char *names[2]; /* received and sent */
    int unit_bytes;       /* InfiniBand counts words of four octets, whatever the link's width */
} COUNTER_FILES[] = {
    {{"counters_ext/port_rcv_data_64", "counters_ext/port_xmit_data_64"}, 4},
    {{"counters/port_rcv_data", "counters/port_xmit_data"}, 4},
    {{"hw_counters/rx_bytes", "hw_counters/tx_bytes"}, 1},
};

struct infiniband {
    struct fabric_report {
        double bytes[2], link_bytes_per_s;
    } report;

    struct port {
        char folder[128];
        const struct counter_files *counters; /* NULL while it is down */
        struct kept_file files[2];
        int64_t last[2];
    } ports[MAX_PORTS];
    size_t port_count;
    int64_t fetches;
};

static void add_ports(struct infiniband *fabric, const struct root *root, const char *adapter)
{
    struct listing listing;

    listing_open(&listing, root, "sys/class/infiniband/%s/ports", adapter);
    for (const char *name; fabric->port_count < MAX_PORTS && (name = listing_next(&listing));) {
        struct port *port = &fabric->ports[fabric->port_count];

        port->last[0] = port->last[1] = -1;
        if (snprintf(port->folder, sizeof(port->folder), "sys/class/infiniband/%s/ports/%s",
                     adapter, name) < (int)sizeof(port->folder))
            fabric->port_count++;
    }
    listing_close(&listing);
}

static const char *infiniband_open(void *state, struct survey *survey)
{
    struct infiniband *fabric = state;
    struct listing listing;

    listing_open(&listing, survey->hardware, "sys/class/infiniband");
    for (const char *adapter; (adapter = listing_next(&listing));)
        add_ports(fabric, survey->hardware, adapter);
    listing_close(&listing);
    return fabric->port_count > 0 ? NULL : "this node has no InfiniBand or RDMA adapter";
}

static const struct counter_files *find_counters(const struct port *port, const struct root *root)
{
    for (size_t i = 0; i < ARRAY_LENGTH(COUNTER_FILES); i++)
        if (root_has(root, "%s/%s", port->folder, COUNTER_FILES[i].names[0]))
            return &COUNTER_FILES[i];
    return NULL;
}

/* From a text such as "100 Gb/sec (4X EDR)". Up to QDR, InfiniBand sends ten bits for a byte. */
static double read_link_bytes_per_s(const struct port *port, struct root *root)
{
    const char *text = root_read(root, NULL, "%s/link_layer", port->folder);
    bool is_ethernet = scan_after(text, "Ethernet");

    if (!(text = root_read(root, NULL, "%s/rate", port->folder)))
        return NAN;
    bool is_old =
        strstr(text, "SDR") || strstr(text, "DDR") || strstr(text, "QDR") || strstr(text, "X)");
    return strtod(text, NULL) * 1e9 / (is_old && !is_ethernet ? 10 : 8);
}

static void survey_links(struct infiniband *fabric, struct root *root)
{
    fabric->report.link_bytes_per_s = 0;
    for (struct port *port = fabric->ports; port < fabric->ports + fabric->port_count; port++) {
        bool active = scan_field(root_read(root, NULL, "%s/state", port->folder), 0) == PORT_ACTIVE;

        if (active && !port->counters)
            port->counters = find_counters(port, root);
        if (active && port->counters)
            fabric->report.link_bytes_per_s += read_link_bytes_per_s(port, root);
    }
}

static const char *infiniband_fetch(void *state, struct root *root)
{
    struct infiniband *fabric = state;
    bool any = false, full = false;

    if (fabric->fetches++ % FETCHES_PER_SURVEY == 0)
        survey_links(fabric, root);
    for (struct port *port = fabric->ports; port < fabric->ports + fabric->port_count; port++) {
        for (int way = 0; port->counters && way < 2; way++) {
            int64_t count = scan_field(root_read(root, &port->files[way], "%s/%s", port->folder,
                                                 port->counters->names[way]),
                                       0);
            if (count < 0) { /* the adapter may have been reset, with new files */
                root_release(root, &port->files[way]);
                continue;
            }
            if (port->last[way] >= 0)
                fabric->report.bytes[way] +=
                    (double)larger(count - port->last[way], 0) * port->counters->unit_bytes;
            port->last[way] = count;
            any = true;
            full |= count == UINT32_MAX;
        }
    }
    if (full)
        return "a port's 32-bit counter is full, and stays so until it is reset";
    return any ? NULL : "no port is active and has counters that can be read";
}

static void infiniband_read(void *state, struct survey *survey, double *values)
{
    const struct fabric_report *report = state;

    (void)survey;
    values[0] = report->bytes[0];
    values[1] = report->bytes[1];
}

static int infiniband_describe(const void *state, const struct survey *survey, struct job *job,
                               struct node *node)
{
    const struct fabric_report *report = state;

    (void)survey;
    (void)job;
    node->fabric_link_bytes_per_s = report->link_bytes_per_s > 0 ? report->link_bytes_per_s : NAN;
    return 0;
}

static void infiniband_close(void *state, struct survey *survey)
{
    struct infiniband *fabric = state;

    for (size_t i = 0; i < fabric->port_count; i++)
        for (int way = 0; way < 2; way++)
            root_release(survey->hardware, &fabric->ports[i].files[way]);
}

const struct source infiniband_source = {
    .name = "InfiniBand",
    .key = "infiniband",
    .remedy = "Without a fabric nothing is missing. Otherwise check that ibstat shows an active "
              "port, and that /sys/class/infiniband can be seen.",
    .channels = {{METRIC_FABRIC_RECEIVE, SERIES_NODE, SERIES_COUNTER, .quantum = 1024},
                 {METRIC_FABRIC_SEND, SERIES_NODE, SERIES_COUNTER, .quantum = 1024}},
    .channel_count = 2,
    .state_bytes = sizeof(struct infiniband),
    .open = infiniband_open,
    .read = infiniband_read,
    .describe = infiniband_describe,
    .close = infiniband_close,
    .fetch = infiniband_fetch,
    .report_bytes = sizeof(struct fabric_report),
};
