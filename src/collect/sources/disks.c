/* How busy the node's busiest local disk is. */
#include <stdlib.h>

#include "base/array.h"
#include "base/text.h"
#include "collect/devices.h"
#include "collect/scan.h"
#include "collect/source.h"

/* Devices in memory, in files, on the network or for removable media. Partitions and volumes need
 * no sorting out, since only the busiest device counts. */
static const char *const NOT_DISKS[] = {"loop", "ram", "zram", "nbd", "rbd", "sr", "fd"};

enum {
    FIELDS_BEFORE_BUSY_MS = 9
};

struct disks {
    struct kept_file file;
    struct devices devices;
    int64_t busy_ms;
};

static bool is_disk(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(NOT_DISKS); i++)
        if (text_starts_with(name, NOT_DISKS[i]))
            return false;
    return true;
}

/* False if there is no disk. */
static bool update(struct disks *disks, struct root *root)
{
    int64_t most_ms = 0;

    for (const char *line = root_read(root, &disks->file, "proc/diskstats"); line;
         line = scan_next_line(line)) {
        char name[DEVICE_NAME_BYTES];

        scan_number(&line); /* the device's major and minor numbers */
        scan_number(&line);
        if (!scan_word(&line, "", name, sizeof(name)) || !is_disk(name))
            continue;
        struct device *device = devices_find(&disks->devices, name);
        if (device)
            most_ms =
                larger(most_ms, device_advance(device, 0, scan_field(line, FIELDS_BEFORE_BUSY_MS)));
    }
    devices_finish(&disks->devices);
    add_bounded(&disks->busy_ms, most_ms);
    return disks->devices.count > 0;
}

static const char *disks_open(void *state, struct survey *survey)
{
    return update(state, &survey->root) ? NULL : "/proc/diskstats shows no local disk";
}

static void disks_read(void *state, struct survey *survey, double *values)
{
    struct disks *disks = state;

    if (update(disks, &survey->root))
        values[0] = (double)disks->busy_ms / 10; /* seconds times percent */
}

static void disks_close(void *state, struct survey *survey)
{
    struct disks *disks = state;

    root_release(&survey->root, &disks->file);
    free(disks->devices.items);
}

const struct source disks_source = {
    .name = "Local disks",
    .remedy = "On a node without disks nothing is missing. In a container, show /proc/diskstats.",
    .channels = {{METRIC_DISK_BUSY, SERIES_NODE, SERIES_COUNTER, .quantum = 0.1}},
    .channel_count = 1,
    .state_bytes = sizeof(struct disks),
    .open = disks_open,
    .read = disks_read,
    .close = disks_close,
};
