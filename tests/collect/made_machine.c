#include "collect/made_machine.h"

#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "unit.h"

struct sampler *sampler;
struct machine *node_machine;
static char folder[256];
static double values[64];
static struct job *job;

/* The path within the machine, with its folders made. */
static const char *prepare(const char *path)
{
    static char full[PATH_MAX];

    snprintf(full, sizeof(full), "%s/%s", folder, path);
    for (char *slash = full + strlen(folder); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full, 0700);
        *slash = '/';
    }
    return full;
}

const char *machine_folder(void)
{
    return folder;
}

void put(const char *path, const char *format, ...)
{
    FILE *file = fopen(prepare(path), "w");
    va_list arguments;

    assert_non_null(file);
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    assert_int_equal(fclose(file), 0);
}

void put_link(const char *path, const char *target)
{
    assert_int_equal(symlink(target, prepare(path)), 0);
}

static const char *file_of(pid_t pid, pid_t thread, const char *name)
{
    static char path[64];

    if (thread)
        snprintf(path, sizeof(path), "proc/%d/task/%d/%s", pid, thread, name);
    else
        snprintf(path, sizeof(path), "proc/%d/%s", pid, name);
    return path;
}

static void put_stat_and_status(pid_t thread, const struct fake_process *p)
{
    put(file_of(p->pid, thread, "stat"),
        "%d (%s) %c %d 1 1 0 -1 %d %ld 0 0 0 %ld %ld %ld %ld 20 0 %d 0 %ld 1000 10 "
        "18446744073709551615 1 1 %ld 0 0 0 0 %d 0 0 0 0 17 0\n",
        p->pid, p->name ? p->name : "app", p->state ? p->state : 'S', p->parent,
        p->forked ? 0x400040 : 0x400000, p->faults, p->user, p->system, p->child_user,
        p->child_system, p->threads ? p->threads : 1, p->start, p->stack,
        p->ignores_children ? 1 << (SIGCHLD - 1) : 0);
    put(file_of(p->pid, thread, "status"),
        "Name:\tx\nVmHWM:\t%ld kB\nRssAnon:\t%ld kB\nRssFile:\t%ld kB\nRssShmem:\t%ld kB\n"
        "VmSwap:\t0 kB\nCpus_allowed_list:\t%s\n",
        p->highest_mb * 1024, p->anonymous_mb * 1024, p->file_mb * 1024, p->shared_mb * 1024,
        p->cpus ? p->cpus : "0-3");
}

void put_thread(pid_t thread, struct fake_process process)
{
    put_stat_and_status(thread, &process);
    put(file_of(process.pid, thread, "schedstat"), "%ld %ld %ld\n", process.user * 10000000,
        process.queued_ms * 1000000, process.user + 1);
    put(file_of(process.pid, thread, "children"), "%s", process.children ? process.children : "");
    put(file_of(process.pid, thread, "wchan"), "%s", process.sleeps_in ? process.sleeps_in : "0");
}

void put_process(struct fake_process process)
{
    put_stat_and_status(0, &process);
    put_thread(process.pid, process);
    if (!process.hides_io)
        put(file_of(process.pid, 0, "io"), "rchar: 0\nwchar: %ld\nread_bytes: 0\nwrite_bytes: 0\n",
            process.written_bytes);
}

void put_recorder(const char *children)
{
    put_process((struct fake_process){RECORDER, SHELL, "sonde", .children = children});
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)place;
    return type == FTW_F && truncate(path, 0) < 0 ? -1 : remove(path);
}

void drop(const char *format, ...)
{
    char path[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    assert_int_equal(nftw(prepare(path), remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

int machine_set_up(void **state)
{
    (void)state;
    snprintf(folder, sizeof(folder), "%s/sonde-machine-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(folder));
    put_process((struct fake_process){SHELL, .parent = 0, .name = "bash"});
    put_recorder("");
    put("proc/meminfo", "MemTotal: 16777216 kB\nMemAvailable: 8388608 kB\nShmem: 1024 kB\n");
    return 0;
}

int machine_tear_down(void **state)
{
    (void)state;
    sampler_destroy(sampler);
    machine_destroy(node_machine);
    job_destroy(job);
    node_machine = NULL;
    sampler = NULL;
    job = NULL;
    drop("%s", "");
    return 0;
}

void start_as(pid_t recorder)
{
    struct error error;

    sampler_destroy(sampler);
    sampler =
        sampler_create(&(struct sampler_options){.root = folder, .ancestor = recorder}, &error);
    assert_non_null(sampler);
    sample();
}

void start(void)
{
    start_as(RECORDER);
}

void start_node(void)
{
    struct machine_options options = {.root = folder, .source_budget_cores = INFINITY};
    struct error error;

    machine_destroy(node_machine);
    assert_non_null(node_machine = machine_create(&options, &error));
}

static const struct channel *channels_in_use(size_t *count)
{
    return node_machine ? machine_channels(node_machine, count) : sampler_channels(sampler, count);
}

void sample(void)
{
    if (node_machine)
        machine_read(node_machine, values);
    else
        sampler_read(sampler, values);
}

void reap(pid_t pid, struct rusage usage)
{
    sampler_before_reap(sampler, pid);
    drop("proc/%d", pid);
    sampler_after_reap(sampler, pid, &usage);
}

const struct channel *channel_of(const char *metric)
{
    size_t count;
    const struct channel *channels = channels_in_use(&count);

    for (size_t i = 0; i < count; i++)
        if (strcmp(channels[i].name, metric) == 0)
            return &channels[i];
    return NULL;
}

double value(const char *metric)
{
    size_t count;

    assert_non_null(channel_of(metric));
    return values[channel_of(metric) - channels_in_use(&count)];
}

double fresh_value(const char *metric)
{
    sample_until(!isnan(value(metric)));
    return value(metric);
}

const struct job *described(void)
{
    job_destroy(job);
    job = job_create();
    assert_non_null(job);
    struct node *node = job_node(job, "node");
    assert_int_equal(node_machine ? machine_describe(node_machine, job, node)
                                  : sampler_describe(sampler, job, node),
                     0);
    return job;
}

const struct node *described_node(void)
{
    return described()->nodes[0];
}

const struct program *program(const char *name)
{
    static const struct program none = {.user_s = NAN, .system_s = NAN};

    described();
    for (size_t i = 0; i < job->program_count; i++)
        if (strcmp(job->programs[i].name, name) == 0)
            return &job->programs[i];
    return &none;
}
