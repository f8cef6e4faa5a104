/* The node's network traffic, counted at the one interface where it enters or leaves. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "collect/devices.h"
#include "collect/scan.h"
#include "collect/source.h"

enum {
    FIELDS_BEFORE_SENT_BYTES = 8,
    /* A driver may ask its hardware for the speed, which the shortest jobs should not wait for. */
    SAMPLES_BEFORE_SPEED = 2,
};

struct network {
    struct kept_file file;
    struct devices devices;
    bool has_hardware;
    int64_t samples;
    double received_bytes, sent_bytes, link_bytes_per_s;
};

static bool is_hardware(const struct root *root, const char *name)
{
    return root_has(root, "sys/class/net/%s/device", name);
}

/* A bond, a bridge or a VLAN links to the interfaces that carry its traffic. */
static bool is_stacked(const struct root *root, const char *name)
{
    struct listing listing;
    bool found = false;

    listing_open(&listing, root, "sys/class/net/%s", name);
    for (const char *entry; !found && (entry = listing_next(&listing));)
        found = text_starts_with(entry, "lower_");
    listing_close(&listing);
    return found;
}

/* A container has only virtual interfaces, and then those count. */
static bool is_counted(const struct network *network, const struct root *root, const char *name)
{
    return strcmp(name, "lo") != 0 && (!network->has_hardware || is_hardware(root, name)) &&
           !is_stacked(root, name);
}

/* Takes the name that starts the line of an interface, and moves past its colon. */
static bool scan_interface(const char **line, char name[DEVICE_NAME_BYTES])
{
    if (!scan_word(line, ":", name, DEVICE_NAME_BYTES) || **line != ':')
        return false;
    ++*line;
    return true;
}

static const char *network_open(void *state, struct survey *survey)
{
    struct network *network = state;
    const char *line = root_read(&survey->root, &network->file, "proc/net/dev");
    char name[DEVICE_NAME_BYTES];

    if (!line)
        return "/proc/net/dev cannot be read";
    for (; line && !network->has_hardware; line = scan_next_line(line))
        network->has_hardware = scan_interface(&line, name) && is_hardware(&survey->root, name);
    return NULL;
}

/* A link that is down gives no speed, and neither do most virtual ones. */
static double read_link_bytes_per_s(const struct network *network, struct root *root)
{
    double megabits = 0;

    for (size_t i = 0; network->has_hardware && i < network->devices.count; i++) {
        const struct device *device = &network->devices.items[i];
        if (!device->counted)
            continue;
        int64_t speed =
            scan_field(root_read(root, NULL, "sys/class/net/%s/speed", device->name), 0);
        megabits += (double)larger(speed, 0);
    }
    return megabits * 1e6 / 8;
}

static void network_read(void *state, struct survey *survey, double *values)
{
    struct network *network = state;
    const char *line = root_read(&survey->root, &network->file, "proc/net/dev");
    char name[DEVICE_NAME_BYTES];

    if (!line)
        return;
    for (; line; line = scan_next_line(line)) {
        struct device *device =
            scan_interface(&line, name) ? devices_find(&network->devices, name) : NULL;

        if (device && device->is_new)
            device->counted = is_counted(network, &survey->root, name);
        if (device && device->counted) {
            int64_t received = scan_field(line, 0),
                    sent = scan_field(line, FIELDS_BEFORE_SENT_BYTES);
            network->received_bytes += (double)device_advance(device, 0, received);
            network->sent_bytes += (double)device_advance(device, 1, sent);
        }
    }
    devices_finish(&network->devices);
    if (network->samples++ == SAMPLES_BEFORE_SPEED)
        network->link_bytes_per_s = read_link_bytes_per_s(network, &survey->root);
    values[0] = network->received_bytes;
    values[1] = network->sent_bytes;
}

static int network_describe(const void *state, const struct survey *survey, struct job *job,
                            struct node *node)
{
    const struct network *network = state;

    (void)survey;
    (void)job;
    node->net_link_bytes_per_s = network->link_bytes_per_s > 0 ? network->link_bytes_per_s : NAN;
    return 0;
}

static void network_close(void *state, struct survey *survey)
{
    struct network *network = state;

    root_release(&survey->root, &network->file);
    free(network->devices.items);
}

const struct source network_source = {
    .name = "Network",
    .remedy = "Mount /proc without subset=pid.",
    .channels = {{METRIC_NET_RECEIVE, SERIES_NODE, SERIES_COUNTER, .quantum = 1},
                 {METRIC_NET_SEND, SERIES_NODE, SERIES_COUNTER, .quantum = 1}},
    .channel_count = 2,
    .state_bytes = sizeof(struct network),
    .open = network_open,
    .read = network_read,
    .describe = network_describe,
    .close = network_close,
};
