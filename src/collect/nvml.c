/* The calls and layouts are those of the NVML API reference. A name with a version never changes
 * its layout, so no header of NVIDIA's is needed. */
#include "collect/nvml.h"

#include <dlfcn.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>

enum {
    SUCCESS = 0,
    MAX_LISTED_PROCESSES = 512,
};

struct utilization {
    unsigned gpu_percent, memory_percent;
};

struct memory_v1 {
    unsigned long long total_bytes, free_bytes, used_bytes;
};

/* Unlike the first version, it does not count the driver's own memory as used. */
struct memory_v2 {
    unsigned version;
    unsigned long long total_bytes, reserved_bytes, free_bytes, used_bytes;
};

/* Of the unversioned call, which every driver has. */
struct process_v1 {
    unsigned pid;
    unsigned long long memory_bytes;
};

static struct {
    void *library;
    int (*init)(void);
    const char *(*error_text)(int status);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, struct nvml_handle **handle);
    int (*minor)(struct nvml_handle *handle, unsigned *minor);
    int (*uuid)(struct nvml_handle *handle, char *text, unsigned bytes);
    int (*utilization)(struct nvml_handle *handle, struct utilization *utilization);
    int (*memory_v1)(struct nvml_handle *handle, struct memory_v1 *memory);
    int (*memory_v2)(struct nvml_handle *handle, struct memory_v2 *memory);
    int (*power)(struct nvml_handle *handle, unsigned *milliwatts);
    int (*processes)(struct nvml_handle *handle, unsigned *count, struct process_v1 *processes);
} nvml;

#define FIND(member, name) (nvml.member = (__typeof__(nvml.member))dlsym(nvml.library, name))

const char *nvml_start(void)
{
    static char reason[128];

    if (!nvml.library && !(nvml.library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL)))
        return "libnvidia-ml.so.1 cannot be loaded";
    if (!FIND(init, "nvmlInit_v2") || !FIND(count, "nvmlDeviceGetCount_v2") ||
        !FIND(handle, "nvmlDeviceGetHandleByIndex_v2") ||
        !FIND(utilization, "nvmlDeviceGetUtilizationRates"))
        return "libnvidia-ml.so.1 lacks a call that is needed";
    FIND(error_text, "nvmlErrorString");
    FIND(minor, "nvmlDeviceGetMinorNumber");
    FIND(uuid, "nvmlDeviceGetUUID");
    FIND(memory_v1, "nvmlDeviceGetMemoryInfo");
    FIND(memory_v2, "nvmlDeviceGetMemoryInfo_v2");
    FIND(power, "nvmlDeviceGetPowerUsage");
    FIND(processes, "nvmlDeviceGetComputeRunningProcesses");

    int status = nvml.init();
    if (status == SUCCESS)
        return NULL;
    snprintf(reason, sizeof(reason), "NVML does not start (%s)",
             nvml.error_text ? nvml.error_text(status) : "no reason given");
    return reason;
}

size_t nvml_list(struct nvml_device *devices, size_t room)
{
    unsigned count = 0;
    size_t listed = 0;

    if (nvml.count(&count) != SUCCESS)
        return 0;
    for (unsigned index = 0; index < count && listed < room; index++) {
        struct nvml_device *device = &devices[listed];

        if (nvml.handle(index, &device->handle) != SUCCESS)
            continue;
        if (!nvml.minor || nvml.minor(device->handle, &device->minor) != SUCCESS)
            device->minor = index;
        if (!nvml.uuid || nvml.uuid(device->handle, device->uuid, NVML_UUID_BYTES) != SUCCESS)
            device->uuid[0] = '\0';
        listed++;
    }
    return listed;
}

struct nvml_reading nvml_read(const struct nvml_device *device)
{
    struct nvml_reading reading = {NAN, NAN, NAN};
    struct utilization utilization;
    struct memory_v2 memory = {.version = sizeof(memory) | 2U << 24};
    struct memory_v1 old_memory;
    unsigned milliwatts;

    if (nvml.utilization(device->handle, &utilization) == SUCCESS)
        reading.busy_percent = utilization.gpu_percent;
    if (nvml.memory_v2 && nvml.memory_v2(device->handle, &memory) == SUCCESS)
        reading.memory_bytes = (double)memory.used_bytes;
    else if (nvml.memory_v1 && nvml.memory_v1(device->handle, &old_memory) == SUCCESS)
        reading.memory_bytes = (double)old_memory.used_bytes;
    if (nvml.power && nvml.power(device->handle, &milliwatts) == SUCCESS)
        reading.power_w = milliwatts / 1e3;
    return reading;
}

size_t nvml_processes(const struct nvml_device *device, pid_t *pids, size_t room)
{
    struct process_v1 processes[MAX_LISTED_PROCESSES];
    unsigned count = MAX_LISTED_PROCESSES;
    size_t listed = 0;

    if (!nvml.processes || nvml.processes(device->handle, &count, processes) != SUCCESS)
        return 0;
    for (; listed < count && listed < MAX_LISTED_PROCESSES && listed < room; listed++)
        pids[listed] = (pid_t)processes[listed].pid;
    return listed;
}
