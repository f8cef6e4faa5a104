/* NVIDIA's management library, loaded at run time. Any call here can block in the driver. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum {
    NVML_UUID_BYTES = 96
};

struct nvml_device {
    struct nvml_handle *handle;
    unsigned minor; /* the N of /dev/nvidiaN */
    char uuid[NVML_UUID_BYTES];
};

/* NaN for what the device does not tell. */
struct nvml_reading {
    double busy_percent, memory_bytes, power_w;
};

/* Gives NULL, or why it cannot be used. It may be called again after a failure. */
const char *nvml_start(void);
/* The devices that this process may use, in the order of their PCI addresses. */
size_t nvml_list(struct nvml_device *devices, size_t room);
struct nvml_reading nvml_read(const struct nvml_device *device);
/* The processes that compute on it, by their ids in the host's namespace. */
size_t nvml_processes(const struct nvml_device *device, pid_t *pids, size_t room);
