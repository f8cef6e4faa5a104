/* Stands in for libnvidia-ml.so.1. At every call it reads the file that MOCK_NVML names, which has
 * a line for each GPU:
 *
 *     MINOR BUSY_PERCENT USED_MIB [PID]      -1 percent for a GPU that MIG has split
 *
 * or else one word: "hang" until the file changes, "crash", or "mismatch". */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    SUCCESS = 0,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    INSUFFICIENT_SIZE = 7,
    VERSION_MISMATCH = 18,
    MAX_GPUS = 8,
};

struct gpu {
    long minor, busy_percent, used_mib, pid;
};

static struct gpu gpus[MAX_GPUS];
static unsigned gpu_count;

static int load(void)
{
    for (;; usleep(10000)) {
        const char *path = getenv("MOCK_NVML");
        FILE *file = path ? fopen(path, "r") : NULL;
        char line[128] = "";
        unsigned count = 0;

        while (file && count < MAX_GPUS && fgets(line, sizeof(line), file) && line[0] <= '9') {
            char *cursor = line;
            gpus[count].minor = strtol(cursor, &cursor, 10);
            gpus[count].busy_percent = strtol(cursor, &cursor, 10);
            gpus[count].used_mib = strtol(cursor, &cursor, 10);
            gpus[count++].pid = strtol(cursor, &cursor, 10);
        }
        if (file)
            fclose(file);
        if (strncmp(line, "crash", 5) == 0)
            raise(SIGKILL);
        if (strncmp(line, "mismatch", 8) == 0)
            return VERSION_MISMATCH;
        if (count > 0) { /* an empty file is being rewritten */
            gpu_count = count;
            return SUCCESS;
        }
    }
}

int nvmlInit_v2(void)
{
    return load();
}

const char *nvmlErrorString(int status)
{
    return status == VERSION_MISMATCH ? "Driver/library version mismatch" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = gpu_count;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, struct gpu **gpu)
{
    if (index >= gpu_count)
        return INVALID_ARGUMENT;
    *gpu = &gpus[index];
    return SUCCESS;
}

int nvmlDeviceGetMinorNumber(const struct gpu *gpu, unsigned *minor)
{
    *minor = (unsigned)gpu->minor;
    return SUCCESS;
}

int nvmlDeviceGetUUID(const struct gpu *gpu, char *text, unsigned bytes)
{
    int length = snprintf(text, bytes, "GPU-%ldabcdef0-1111-2222-3333-444455556666", gpu->minor);

    return length < (int)bytes ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetUtilizationRates(const struct gpu *gpu, unsigned gpu_and_memory_percent[2])
{
    int status = load();

    gpu_and_memory_percent[0] = (unsigned)gpu->busy_percent;
    gpu_and_memory_percent[1] = 7;
    return status ? status : gpu->busy_percent < 0 ? NOT_SUPPORTED : SUCCESS;
}

/* The version, and then the total, reserved, free and used bytes. */
int nvmlDeviceGetMemoryInfo_v2(const struct gpu *gpu, uint64_t memory[5])
{
    if ((uint32_t)memory[0] != 0x02000028)
        return INVALID_ARGUMENT;
    memory[1] = UINT64_C(80) << 30;
    memory[2] = UINT64_C(500) << 20;
    memory[4] = (uint64_t)gpu->used_mib << 20;
    memory[3] = memory[1] - memory[2] - memory[4];
    return SUCCESS;
}

int nvmlDeviceGetPowerUsage(const struct gpu *gpu, unsigned *milliwatts)
{
    *milliwatts = (unsigned)(50000 + 3000 * gpu->busy_percent);
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses(const struct gpu *gpu, unsigned *count,
                                         uint64_t pid_and_bytes[2])
{
    unsigned room = *count;

    *count = gpu->pid > 0;
    if (*count > room)
        return INSUFFICIENT_SIZE;
    if (*count) {
        pid_and_bytes[0] = (uint64_t)gpu->pid;
        pid_and_bytes[1] = (uint64_t)gpu->used_mib << 20;
    }
    return SUCCESS;
}
