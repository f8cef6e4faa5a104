/* The files of proc and sys, as every source reads them. An input is a script:
 *
 *     @proc/meminfo     the lines up to the next "@" become that file
 *     @                 a sample
 *     @5000001          the recorder reaps that child; if it is odd, adopts it instead
 */
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "collect/perf/counters.h"
#include "collect/ranks.h"
#include "collect/sources/gpu.h"
#include "fuzz/fuzz.h"

enum {
    RECORDER = 5000000, /* above any real pid */
    MOST_STEPS = 100,
    MOST_PATH_BYTES = 120,
};

extern const struct source infiniband_source, lustre_source, nfs_source;

/* Their helper processes would hide them from the fuzzer, so they are fetched from here. */
static const struct source *const fetched[] = {&infiniband_source, &lustre_source, &nfs_source};

struct scene {
    struct sampler *sampler;
    double *values, *last_values;
    struct ranks ranks;
    struct survey survey;
    void *states[ARRAY_LENGTH(fetched)];
    int64_t samples;
};

static void check_rank_cb(void *context, const struct rank *rank, const char *environment,
                          size_t bytes)
{
    (void)context;
    require(rank->name.number >= 0 && rank->launch_size >= 0);
    environment_block_get(environment, bytes, "OMP_NUM_THREADS");
}

/* Only reads what the kernel says of the counters and GPUs, and opens neither. */
static void look_at_hardware(struct survey *survey)
{
    void *gpus = calloc(1, gpu_source.state_bytes);

    counters_destroy(counters_create(&survey->root));
    counters_wanted_by(&survey->root, RECORDER);
    require(gpus);
    gpu_source.open(gpus, survey);
    const char *environment = root_read(&survey->root, NULL, "proc/%d/environ", RECORDER);
    if (environment) {
        gpus_given(gpus, environment, survey->root.text.length);
        counters_named_in(environment, survey->root.text.length);
    }
    free(gpus);
}

static void start(struct scene *scene)
{
    struct sampler_options options = {
        .root = fuzz_folder(), .skip = "counters,gpu,infiniband,lustre,nfs", .ancestor = RECORDER};
    struct error error;
    size_t count;

    require((scene->sampler = sampler_create(&options, &error)));
    sampler_channels(scene->sampler, &count);
    scene->values = calloc(count + 1, sizeof(double));
    scene->last_values = calloc(count + 1, sizeof(double));
    require(scene->values && scene->last_values);
    scene->ranks.found = check_rank_cb;
    scene->survey.hardware = &scene->survey.root;
    require(root_open(&scene->survey.root, fuzz_folder(), &error) == 0);
    for (size_t i = 0; i < ARRAY_LENGTH(fetched); i++) {
        require((scene->states[i] = calloc(1, fetched[i]->state_bytes)));
        fetched[i]->open(scene->states[i], &scene->survey);
    }
    look_at_hardware(&scene->survey);
}

static void check_value(double value)
{
    require(isnan(value) || (isfinite(value) && value >= 0));
}

static void sample(struct scene *scene)
{
    size_t count;

    if (!scene->sampler)
        start(scene);
    const struct channel *channels = sampler_channels(scene->sampler, &count);
    sampler_read(scene->sampler, scene->values);
    for (size_t i = 0; i < count; i++) {
        check_value(scene->values[i]);
        require(channels[i].kind != SERIES_COUNTER || !(scene->values[i] < scene->last_values[i]));
        scene->last_values[i] = fmax(scene->last_values[i], scene->values[i]);
    }
    sampler_io(scene->sampler);
    ranks_update(&scene->ranks, sampler_tree(scene->sampler), ++scene->samples * 1000000000);
    ranks_forget_ended(&scene->ranks);
    for (size_t i = 0; i < ARRAY_LENGTH(fetched); i++) {
        double values[MAX_SOURCE_CHANNELS] = {0};
        if (!fetched[i]->fetch(scene->states[i], &scene->survey.root))
            fetched[i]->read(scene->states[i], &scene->survey, values);
        for (size_t channel = 0; channel < MAX_SOURCE_CHANNELS; channel++)
            check_value(values[channel]);
    }
}

static void finish(struct scene *scene)
{
    struct job *job = job_create();
    struct node *node = job ? job_node(job, "node") : NULL;

    require(node && sampler_describe(scene->sampler, job, node) == 0);
    for (size_t i = 0; i < ARRAY_LENGTH(fetched); i++) {
        if (fetched[i]->describe)
            fetched[i]->describe(scene->states[i], &scene->survey, job, node);
        fetched[i]->close(scene->states[i], &scene->survey);
        free(scene->states[i]);
    }
    check_value(node->cores);
    check_value(node->memory_peak_bytes);
    check_value(node->fabric_link_bytes_per_s);
    job_destroy(job);
    root_close(&scene->survey.root);
    ranks_release(&scene->ranks);
    sampler_destroy(scene->sampler);
    free(scene->values);
    free(scene->last_values);
}

/* Does nothing where the path would leave the folder, or a file or folder is in its way. */
static void put_file(const char *name, const char *text, size_t bytes)
{
    char *path;

    if (strlen(name) > MOST_PATH_BYTES || strstr(name, ".."))
        return;
    require(asprintf(&path, "%s/%s", fuzz_folder(), name) > 0);
    for (char *slash = path + strlen(fuzz_folder()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }

    FILE *file = fopen(path, "w");
    require(!file || (fwrite(text, 1, bytes, file) == bytes && fclose(file) == 0));
    free(path);
}

static void take_step(struct scene *scene, char *step, size_t bytes)
{
    size_t name_bytes = strcspn(step, "\n"), skipped = name_bytes + (name_bytes < bytes);
    long pid = strtol(step, NULL, 10);

    step[name_bytes] = '\0';
    if (!*step) {
        sample(scene);
    } else if (pid <= RECORDER || pid > INT32_MAX) {
        put_file(step, step + skipped, bytes - skipped);
    } else if (scene->sampler && pid % 2) {
        sampler_adopt(scene->sampler, (pid_t)pid, pid % 4 == 3);
        sampler_settle(scene->sampler, (pid_t)pid);
    } else if (scene->sampler) {
        sampler_before_reap(scene->sampler, (pid_t)pid);
        sampler_after_reap(scene->sampler, (pid_t)pid, &(struct rusage){.ru_utime.tv_sec = 1});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *script = fuzz_text(data, size), *end = script + size;
    char *mark = memchr(script, '@', size);
    struct scene scene = {0};

    for (int steps = 0; mark && steps < MOST_STEPS; steps++) {
        char *step = mark + 1;
        if ((mark = memchr(step, '@', (size_t)(end - step))))
            *mark = '\0';
        take_step(&scene, step, (size_t)((mark ? mark : end) - step));
    }
    sample(&scene);
    finish(&scene);
    free(script);
    fuzz_empty_folder();
    return 0;
}
