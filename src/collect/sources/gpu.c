/* NVIDIA GPUs. Their number comes from the device files, since the driver may take seconds to
 * answer. Under a job, those that it was not given and does not use have no values. */
#include "collect/sources/gpu.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "collect/nvml.h"
#include "collect/ranks.h"
#include "collect/scan.h"

enum {
    MAX_GPUS = 32,
    MAX_MINOR = 254, /* 255 is the control device */
    MAX_PROCESSES_PER_GPU = 16,
    GPU_CHANNELS = 3,
};

struct gpus {
    struct gpu_report {
        size_t count; /* in the driver's order */
        struct nvml_device devices[MAX_GPUS];
        struct gpu_sample {
            struct nvml_reading reading;
            size_t process_count;
            pid_t pids[MAX_PROCESSES_PER_GPU];
        } samples[MAX_GPUS];
    } report;

    struct gpu_file {
        unsigned minor;
        char name[16];
    } files[MAX_GPUS]; /* in the order of the channels */
    size_t file_count;
    uint64_t owned;
    bool knows_given;
    bool has_given[GPU_CHANNELS];
};

static void add_file(struct gpus *gpus, unsigned minor)
{
    if (gpus->file_count == MAX_GPUS)
        return;
    struct gpu_file *file = &gpus->files[gpus->file_count++];
    file->minor = minor;
    snprintf(file->name, sizeof(file->name), "nvidia%u", minor);
}

static const char *gpu_open(void *state, struct survey *survey)
{
    struct gpus *gpus = state;
    bool has_minor[MAX_MINOR + 1] = {false};
    struct listing listing;

    if (root_has(survey->hardware, "dev/nvidiactl")) {
        listing_open(&listing, survey->hardware, "dev");
        for (const char *name; (name = listing_next(&listing));) {
            int64_t minor =
                text_starts_with(name, "nvidia") ? scan_field(name + strlen("nvidia"), 0) : -1;
            if (minor >= 0 && minor <= MAX_MINOR)
                has_minor[minor] = true;
        }
        listing_close(&listing);
    }
    for (unsigned minor = 0; minor <= MAX_MINOR; minor++)
        if (has_minor[minor])
            add_file(gpus, minor);
    if (gpus->file_count > 0)
        return NULL;

    /* On some nodes the first program to use a GPU makes the files. */
    listing_open(&listing, survey->hardware, "proc/driver/nvidia/gpus");
    for (unsigned minor = 0; listing_next(&listing); minor++)
        add_file(gpus, minor);
    listing_close(&listing);
    return gpus->file_count > 0 ? NULL : "this node has no NVIDIA GPU";
}

static const char *gpu_device(const void *state, size_t index)
{
    const struct gpus *gpus = state;

    return index < gpus->file_count ? gpus->files[index].name : NULL;
}

static const char *gpu_fetch(void *state, struct root *root)
{
    struct gpu_report *report = &((struct gpus *)state)->report;
    static bool started;

    (void)root;
    const char *reason = started ? NULL : nvml_start();
    if (reason)
        return reason;
    started = true;
    if (report->count == 0 && (report->count = nvml_list(report->devices, MAX_GPUS)) == 0)
        return "NVML shows no GPU that may be used from here";

    bool any = false;
    for (size_t i = 0; i < report->count; i++) {
        struct gpu_sample *sample = &report->samples[i];

        sample->reading = nvml_read(&report->devices[i]);
        sample->process_count =
            nvml_processes(&report->devices[i], sample->pids, MAX_PROCESSES_PER_GPU);
        any |= !isnan(sample->reading.busy_percent) || !isnan(sample->reading.memory_bytes);
    }
    return any ? NULL : "NVML gives no readings";
}

/* The set of the one device at this place in the driver's order. Empty if it has no file. */
static uint64_t bit_of(const struct gpus *gpus, size_t place)
{
    for (size_t i = 0; place < gpus->report.count && i < gpus->file_count; i++)
        if (gpus->files[i].minor == gpus->report.devices[place].minor)
            return UINT64_C(1) << i;
    return 0;
}

uint64_t gpus_seen(const struct gpus *gpus)
{
    uint64_t set = 0;

    for (size_t place = 0; place < gpus->report.count; place++)
        set |= bit_of(gpus, place);
    return set;
}

/* Slurm's numbers are those of the device files, whatever the job's cgroup hides. */
static uint64_t named_by_slurm(const struct gpus *gpus, const char *list)
{
    uint64_t set = 0;

    for (int64_t minor; (minor = scan_number(&list)) >= 0; list++) {
        for (size_t i = 0; i < gpus->file_count; i++)
            if (gpus->files[i].minor == minor)
                set |= UINT64_C(1) << i;
        if (*list != ',')
            break;
    }
    return set & gpus_seen(gpus);
}

/* CUDA takes places among the usable devices, or the starts of UUIDs, up to the first bad one. */
static uint64_t named_for_cuda(const struct gpus *gpus, const char *list)
{
    char word[NVML_UUID_BYTES];
    uint64_t set = 0;

    for (; scan_word(&list, ",", word, sizeof(word)); list++) {
        int64_t number = scan_field(word, 0);
        uint64_t found = number >= 0 ? bit_of(gpus, (size_t)number) : 0;

        for (size_t place = 0; text_starts_with(word, "GPU-") && place < gpus->report.count;
             place++)
            if (text_starts_with(gpus->report.devices[place].uuid, word))
                found |= bit_of(gpus, place);
        if (__builtin_popcountll(found) != 1)
            break;
        set |= found;
        if (*list != ',')
            break;
    }
    return set;
}

uint64_t gpus_given(const struct gpus *gpus, const char *environment, size_t bytes)
{
    const char *step = environment_block_get(environment, bytes, "SLURM_STEP_GPUS");
    const char *job = environment_block_get(environment, bytes, "SLURM_JOB_GPUS");
    const char *cuda = environment_block_get(environment, bytes, "CUDA_VISIBLE_DEVICES");

    if (cuda && text_starts_with(cuda, "MIG-")) /* Slurm then numbers slices, not devices */
        return 0;
    if (step || job)
        return named_by_slurm(gpus, step ? step : job);
    return cuda ? named_for_cuda(gpus, cuda) : 0;
}

uint64_t gpus_used(const struct gpus *gpus, bool (*is_member)(void *context, pid_t pid),
                   void *context)
{
    uint64_t set = 0;

    for (size_t place = 0; place < gpus->report.count; place++) {
        const struct gpu_sample *sample = &gpus->report.samples[place];
        for (size_t i = 0; i < sample->process_count; i++)
            if (is_member(context, sample->pids[i]))
                set |= bit_of(gpus, place);
    }
    return set;
}

/* The recorder sees the devices as the command does, so CUDA's variable means the same to both. It
 * also tells apart the commands that one batch script runs side by side. */
static uint64_t given_to_recorder(const struct gpus *gpus, struct survey *survey)
{
    const char *environment =
        root_read(&survey->root, NULL, "proc/%d/environ", survey->tree.recorder.pid);
    size_t bytes = environment ? survey->root.text.length : 0;

    if (!environment)
        return 0;
    const char *cuda = environment_block_get(environment, bytes, "CUDA_VISIBLE_DEVICES");
    if (cuda && !environment_block_get(environment, bytes, "SLURM_STEP_GPUS"))
        return named_for_cuda(gpus, cuda);
    return gpus_given(gpus, environment, bytes);
}

static bool is_in_tree_cb(void *context, pid_t pid)
{
    return tree_find(context, pid) != NULL;
}

static void gpu_read(void *state, struct survey *survey, double *values)
{
    struct gpus *gpus = state;

    if (!gpus->knows_given)
        gpus->owned = survey->has_job ? given_to_recorder(gpus, survey) : gpus_seen(gpus);
    gpus->knows_given = true;
    if (survey->has_job)
        gpus->owned |= gpus_used(gpus, is_in_tree_cb, &survey->tree);

    for (size_t place = 0; place < gpus->report.count; place++) {
        const struct nvml_reading *reading = &gpus->report.samples[place].reading;
        const double row[GPU_CHANNELS] = {reading->busy_percent, reading->memory_bytes,
                                          reading->power_w};
        uint64_t bit = bit_of(gpus, place) & gpus->owned;

        for (int channel = 0; channel < GPU_CHANNELS; channel++) {
            gpus->has_given[channel] |= !isnan(row[channel]);
            if (bit)
                values[__builtin_ctzll(bit) * GPU_CHANNELS + channel] = row[channel];
        }
    }
}

static const char *gpu_why_not(const void *state, size_t channel)
{
    const struct gpus *gpus = state;

    if (gpus->has_given[channel])
        return NULL;
    return channel == 0 ? "NVML does not tell how busy these GPUs are, as when MIG splits them"
                        : "NVML does not tell it for these GPUs";
}

static int gpu_describe(const void *state, const struct survey *survey, struct job *job,
                        struct node *node)
{
    const struct gpus *gpus = state;

    (void)survey;
    if (gpus->owned)
        node->gpus = __builtin_popcountll(gpus->owned);
    for (size_t i = 0; !gpus->owned && i < GPU_CHANNELS; i++)
        job->unavailable[gpu_source.channels[i].metric] = "the job was given no GPU and used none";
    return 0;
}

const struct source gpu_source = {
    .name = "GPUs",
    .key = "gpu",
    .remedy = "Only NVIDIA's are read. Check that nvidia-smi works here; a container needs the "
              "devices and libnvidia-ml.so.1.",
    .channels = {{METRIC_GPU_UTIL, SERIES_JOB, SERIES_TRAILING, .quantum = 1},
                 {METRIC_GPU_MEMORY, SERIES_JOB, SERIES_TRAILING, .quantum = 1 << 20},
                 {METRIC_GPU_POWER, SERIES_JOB, SERIES_TRAILING, .quantum = 1}},
    .channel_count = GPU_CHANNELS,
    .state_bytes = sizeof(struct gpus),
    .open = gpu_open,
    .read = gpu_read,
    .describe = gpu_describe,
    .device = gpu_device,
    .why_not = gpu_why_not,
    .fetch = gpu_fetch,
    .report_bytes = sizeof(struct gpu_report),
    .starts_slowly = true,
};
