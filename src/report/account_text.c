#include "report/account_text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "model/account.h"
#include "model/numbers.h"
#include "report/digest.h"

static void write_cpu(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct account *account = diagnosis->job->accounts;
    double cores = account_cores(account), busy = diagnosis->whole.busy_cores;
    double kernel = account->system_s / (account->user_s + account->system_s);

    if (isnan(busy))
        return;
    screen_add(screen, "%s of %s %s%s busy (%s)", units_number(round(100 * busy) / 100).text,
               units_number(cores).text, isnan(account->threads_per_core) ? "CPU" : "core",
               plural(cores), units_percent(busy / cores).text);
    if (!isnan(account->cpu_s))
        screen_add(screen, ", %s of CPU time",
                   (account->cpu_s < 3600 ? units_duration : units_core_time)(account->cpu_s).text);
    else if (isnan(stage_average(diagnosis, &diagnosis->whole, METRIC_CPU_USER)))
        screen_add(screen, ", going by the load");
    if (kernel >= 0.1 && account->cpu_s >= 1)
        screen_add(screen, ", %s in the kernel", units_percent(kernel).text);
    screen_end(screen, "CPU", DIGEST_MARGIN);
}

static void write_memory(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct account *account = diagnosis->job->accounts;
    double limit_bytes = account->memory_limit_bytes / account->nodes;
    double mean_bytes = stage_average(diagnosis, &diagnosis->whole, METRIC_MEMORY_USED);

    if (!isnan(account->memory_peak_bytes))
        screen_add(screen, "peak %s%s%s", account->memory_peak_is_bound == 1 ? "at most " : "",
                   units_bytes(account->memory_peak_bytes).text,
                   account->nodes > 1 ? " on a node" : "");
    else if (!isnan(account->task_peak_bytes))
        screen_add(screen, "peak %s in the largest task",
                   units_bytes(account->task_peak_bytes).text);
    else if (!isnan(mean_bytes))
        screen_add(screen, "%s on average", units_bytes(mean_bytes).text);
    if (!isnan(limit_bytes))
        screen_add(screen, "%s%s allocated%s", screen->line.length ? ", of " : "",
                   units_bytes(limit_bytes).text, account->nodes > 1 ? " per node" : "");
    if (!isnan(account->memory_peak_bytes / limit_bytes))
        screen_add(screen, " (%s)", units_percent(account->memory_peak_bytes / limit_bytes).text);
    if (screen->line.length)
        screen_end(screen, "Memory", DIGEST_MARGIN);
}

void account_text_resources(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct job *job = diagnosis->job;
    const struct account *account = job->accounts;
    double gpu_percent = stage_average(diagnosis, &diagnosis->whole, METRIC_GPU_UTIL);
    double flops = stage_average(diagnosis, &diagnosis->whole, METRIC_FLOPS);
    double wait_s = account->start_unix_s - account->submit_unix_s;

    write_cpu(screen, diagnosis);
    write_memory(screen, diagnosis);
    if (flops > 0)
        screen_say(screen, "Per node", DIGEST_MARGIN, "%s", units_value(flops, "flop/s").text);
    if (account->gpus > 0) {
        screen_add(screen, "%s GPU%s", units_number(account->gpus).text, plural(account->gpus));
        if (!isnan(gpu_percent))
            screen_add(screen, ", busy for %s of the time", units_value(gpu_percent, "%").text);
        screen_end(screen, "GPU", DIGEST_MARGIN);
    }
    if (job->duration_s > 0 && !isnan(job->time_limit_s))
        screen_say(screen, "Limit", DIGEST_MARGIN, "ran for %s of the %s requested",
                   units_percent(job->duration_s / job->time_limit_s).text,
                   units_duration(job->time_limit_s).text);
    if (wait_s >= 1)
        screen_say(screen, "Queue", DIGEST_MARGIN, "waited %s%s%s", units_duration(wait_s).text,
                   job->partition ? " in " : "", job->partition ? job->partition : "");
}

static void add_states(struct screen *screen, const struct job_runs *runs)
{
    size_t counts[JOB_STATE_COUNT] = {0}, unstarted = 0;

    for (size_t i = 0; i < runs->count; i++) {
        unstarted += runs->items[i].never_ran;
        counts[runs->items[i].state] += runs->items[i].never_ran ? 0 : 1;
    }
    for (enum job_state state = JOB_RUNNING; state < JOB_STATE_COUNT; state++)
        if (counts[state])
            screen_add(screen, "%s%zu %s", screen->line.length ? ", " : "", counts[state],
                       digest_state_phrase(state));
    if (unstarted)
        screen_add(screen, "%smore not started", screen->line.length ? ", and " : "");
}

static void write_spread(struct screen *screen, const struct job_runs *runs, const char *label,
                         size_t offset, struct quantity (*format)(double))
{
    double *values = calloc(runs->count, sizeof(*values));
    size_t count = 0;

    for (size_t i = 0; values && i < runs->count; i++) {
        values[count] = *(const double *)((const char *)&runs->items[i] + offset);
        count += runs->items[i].never_ran || isnan(values[count]) ? 0 : 1;
    }
    if (count) {
        qsort(values, count, sizeof(*values), compare_doubles);
        screen_say(screen, label, DIGEST_MARGIN, "%s to %s, typically %s", format(values[0]).text,
                   format(values[count - 1]).text, format(values[count / 2]).text);
    }
    free(values);
}

static void write_findings(struct screen *screen, const struct job_runs *runs)
{
    enum {
        MAX_KINDS = 8
    };
    const char *ids[MAX_KINDS] = {0};
    size_t counts[MAX_KINDS] = {0};

    for (size_t i = 0; i < runs->count; i++) {
        const char *id = runs->items[i].finding;
        size_t kind = 0;
        while (id && kind < MAX_KINDS && ids[kind] && strcmp(ids[kind], id) != 0)
            kind++;
        if (id && kind < MAX_KINDS) {
            ids[kind] = id;
            counts[kind]++;
        }
    }
    for (size_t kind = 0; kind < MAX_KINDS && ids[kind]; kind++)
        screen_add(screen, "%s%s in %zu", kind ? ", " : "", ids[kind], counts[kind]);
    if (ids[0])
        screen_end(screen, "Faults", DIGEST_MARGIN);
}

static void write_array(struct screen *screen, const struct job *job)
{
    const struct job_runs *runs = &job->runs;
    double core_s = 0;

    add_states(screen, runs);
    for (size_t i = 0; i < runs->count; i++)
        core_s += fmax(runs->items[i].cores * runs->items[i].duration_s, 0);
    screen_add(screen, "; %s in all", units_core_time(core_s).text);
    screen_end(screen, "Tasks", DIGEST_MARGIN);
    write_spread(screen, runs, "Time", offsetof(struct job_run, duration_s), units_duration);
    write_spread(screen, runs, "CPU", offsetof(struct job_run, busy_share), units_percent);
    write_spread(screen, runs, "Memory", offsetof(struct job_run, memory_peak_bytes), units_bytes);
    write_findings(screen, runs);
}

static void write_each(struct screen *screen, const struct job_runs *runs, const char *label)
{
    enum {
        MAX_SHOWN = 8
    };
    size_t first = runs->count > MAX_SHOWN ? runs->count - MAX_SHOWN : 0;

    if (first)
        screen_say(screen, label, DIGEST_MARGIN, "%zu earlier ones, and then:", first);
    for (const struct job_run *run = runs->items + first; run < runs->items + runs->count; run++) {
        const char *state = run->never_ran ? "not started" : digest_state_phrase(run->state);
        screen_add(screen, "%s%s%s", run->id, state ? ", " : "", state ? state : "");
        if (run->duration_s > 0)
            screen_add(screen, ": %s", units_duration(run->duration_s).text);
        if (!isnan(run->busy_share))
            screen_add(screen, ", CPU %s", units_percent(run->busy_share).text);
        if (!isnan(run->memory_peak_bytes))
            screen_add(screen, ", peak %s", units_bytes(run->memory_peak_bytes).text);
        if (run->finding)
            screen_add(screen, " [%s]", run->finding);
        screen_end(screen, run == runs->items ? label : "", DIGEST_MARGIN);
    }
}

void account_text_runs(struct screen *screen, const struct job *job)
{
    static const char *const headings[] = {
        [RUNS_REQUEUED] = "This job was requeued. The digest below is of its last run.",
        [RUNS_ARRAY] = "This job is an array. The digest below is of the task that lost most.",
        [RUNS_COMPONENTS] =
            "This job has several components. The digest below is of the one that lost most.",
    };

    if (job->runs.count < 2)
        return;
    screen_say(screen, "", 0, "%s", headings[job->runs.kind]);
    if (job->runs.kind == RUNS_ARRAY)
        write_array(screen, job);
    else
        write_each(screen, &job->runs, job->runs.kind == RUNS_REQUEUED ? "Runs" : "Parts");
    screen_gap(screen);
}

void account_text_next_step(struct screen *screen, const struct diagnosis *diagnosis)
{
    const struct account *account = diagnosis->job->accounts;
    bool is_slurm = account->scheduler && strcmp(account->scheduler, "slurm") == 0;

    if (account->never_ran == 1)
        return;
    screen_say(screen, "", 0,
               "Accounts hold only totals. To see stages, file I/O, MPI and the causes of waste, "
               "start the program like this in the job's script:");
    screen_add(screen, "  sonde run -- %sPROGRAM ARGUMENTS",
               is_slurm && account->nodes > 1 ? "srun " : "");
    screen_end_unwrapped(screen);
}
