#include "collect/devices.h"

#include <string.h>

#include "base/array.h"
#include "collect/scan.h"

struct device *devices_find(struct devices *devices, const char *name)
{
    /* The order seldom changes, so the first try is nearly always right. */
    for (size_t tries = 0; tries < devices->count; tries++) {
        struct device *device = &devices->items[devices->next++ % devices->count];
        if (strcmp(device->name, name) == 0) {
            device->present = true;
            return device;
        }
    }

    struct device *device = ARRAY_APPEND(devices->items, devices->count);
    if (device) {
        memcpy(device->name, name, strnlen(name, sizeof(device->name) - 1));
        device->is_new = device->present = true;
    }
    return device;
}

void devices_finish(struct devices *devices)
{
    size_t kept = 0;

    for (size_t i = 0; i < devices->count; i++) {
        struct device *device = &devices->items[i];
        if (device->present) {
            device->is_new = device->present = false;
            devices->items[kept++] = *device;
        }
    }
    devices->count = kept;
    devices->next = 0;
}

int64_t device_advance(struct device *device, int counter, int64_t value)
{
    int64_t last = device->counters[counter];

    device->counters[counter] = value;
    return device->is_new || last < 0 ? 0 : larger(value - last, 0);
}
