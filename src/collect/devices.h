/* The counters of devices that come and go, such as disks and network interfaces. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    DEVICE_NAME_BYTES = 32,
    DEVICE_COUNTERS = 3,
};

struct device {
    char name[DEVICE_NAME_BYTES];
    bool is_new, present;
    bool counted; /* for the caller to decide when it is new */
    int64_t counters[DEVICE_COUNTERS];
};

struct devices {
    struct device *items;
    size_t count, next;
};

/* Finds or adds a device of this sample. NULL when out of memory. */
struct device *devices_find(struct devices *devices, const char *name);
/* Ends a sample, and forgets the devices that it did not have. */
void devices_finish(struct devices *devices);

/* How far a counter has risen: 0 for a new device, and where it has wrapped or restarted. */
int64_t device_advance(struct device *device, int counter, int64_t value);
