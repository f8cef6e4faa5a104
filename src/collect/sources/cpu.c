/* The job's CPU time, in all and for each program. */
#include <math.h>

#include "collect/scan.h"
#include "collect/source.h"

struct cpu_time {
    int64_t all_ns, system_ns;
};

struct cpu {
    struct cpu_time reported;
    struct cpu_time beyond_tree; /* what only the cgroup has seen */
    struct cpu_time cgroup_origin;
    bool has_cgroup;
    struct kept_file usage_file, stat_file;
};

/* The cgroup's CPU time less the recorder's. */
static bool read_cgroup(struct cpu *cpu, struct survey *survey, struct cpu_time *time)
{
    const struct cgroup *cgroup = &survey->cgroups.accounting;
    struct root *root = &survey->root;
    double all_ns, system_ns;

    if (cgroup->shared)
        return false;
    if (cgroup->version == 2) {
        const char *text = cgroup_read(root, cgroup, &cpu->stat_file, "cpu.stat");
        all_ns = number_or_nan(scan_value(text, "usage_usec ")) * 1000;
        system_ns = number_or_nan(scan_value(text, "system_usec ")) * 1000;
    } else {
        const char *text = cgroup_read(root, cgroup, &cpu->stat_file, "cpuacct.stat");
        system_ns = number_or_nan(scan_value(text, "system ")) * (double)root->tick_ns;
        text = cgroup_read(root, cgroup, &cpu->usage_file, "cpuacct.usage");
        all_ns = number_or_nan(scan_field(text, 0));
    }
    if (!(all_ns + system_ns < 0x1p62))
        return false;
    time->all_ns = (int64_t)all_ns - survey_recorder_ns(survey, TALLY_CPU_NS);
    time->system_ns = (int64_t)system_ns - survey_recorder_ns(survey, TALLY_SYSTEM_NS);
    return true;
}

static const char *cpu_open(void *state, struct survey *survey)
{
    struct cpu *cpu = state;

    cpu->has_cgroup = read_cgroup(cpu, survey, &cpu->cgroup_origin);
    return survey_why_no_cores(survey);
}

static void cpu_read(void *state, struct survey *survey, double *values)
{
    struct cpu *cpu = state;
    const struct ledger *ledger = &survey->tree.ledger;
    struct cpu_time tree = {ledger->totals[TALLY_CPU_NS], ledger->totals[TALLY_SYSTEM_NS]}, cgroup;

    /* Work that joins the cgroup between two samples goes unnoticed, so the cgroup is asked only
     * where the tree is known to miss something. */
    if (ledger->leaks && cpu->has_cgroup && read_cgroup(cpu, survey, &cgroup)) {
        struct cpu_time *beyond = &cpu->beyond_tree;
        beyond->all_ns = larger(cgroup.all_ns - cpu->cgroup_origin.all_ns - tree.all_ns, 0);
        beyond->system_ns =
            larger(cgroup.system_ns - cpu->cgroup_origin.system_ns - tree.system_ns, 0);
    }

    /* System time comes in coarser steps. It is paid out of what the whole gains, so that user
     * time never steps back and the two always add up. */
    int64_t gain_ns = larger(tree.all_ns + cpu->beyond_tree.all_ns - cpu->reported.all_ns, 0);
    int64_t owed_ns = tree.system_ns + cpu->beyond_tree.system_ns - cpu->reported.system_ns;
    cpu->reported.all_ns += gain_ns;
    cpu->reported.system_ns += smaller(larger(owed_ns, 0), gain_ns);

    survey->job_cpu_ns = cpu->reported.all_ns;
    values[0] = (double)(cpu->reported.all_ns - cpu->reported.system_ns) / 1e9;
    values[1] = (double)cpu->reported.system_ns / 1e9;
}

static int add_program(struct job *job, const struct program_use *use)
{
    if (use->cpu_ns <= 0 && use->processes == 0)
        return 0;

    struct program *program = job_program(job, use->name);
    int64_t system_ns = smaller(use->system_ns, use->cpu_ns);
    if (!program)
        return -1;
    program->user_s = (double)(use->cpu_ns - system_ns) / 1e9;
    program->system_s = (double)system_ns / 1e9;
    program->processes = use->processes > 0 ? (double)use->processes : NAN;
    return 0;
}

static int cpu_describe(const void *state, const struct survey *survey, struct job *job,
                        struct node *node)
{
    const struct cpu *cpu = state;
    const struct ledger *ledger = &survey->tree.ledger;
    const struct program_use rest = {
        .name = "children nobody waited for",
        .cpu_ns = cpu->reported.all_ns - ledger->totals[TALLY_CPU_NS],
        .system_ns = cpu->beyond_tree.system_ns,
    };

    (void)node;
    for (size_t i = 0; i < ledger->program_count; i++)
        if (add_program(job, &ledger->programs[i]) < 0)
            return -1;
    return add_program(job, &rest);
}

static void cpu_close(void *state, struct survey *survey)
{
    struct cpu *cpu = state;

    root_release(&survey->root, &cpu->usage_file);
    root_release(&survey->root, &cpu->stat_file);
}

const struct source cpu_source = {
    .name = "CPU time",
    .remedy = "Mount a proc file system for this PID namespace on /proc.",
    .channels = {{METRIC_CPU_USER, SERIES_JOB, SERIES_COUNTER, 1e-4, .core_seconds = true},
                 {METRIC_CPU_SYSTEM, SERIES_JOB, SERIES_COUNTER, 1e-4, .core_seconds = true}},
    .channel_count = 2,
    .state_bytes = sizeof(struct cpu),
    .open = cpu_open,
    .read = cpu_read,
    .describe = cpu_describe,
    .close = cpu_close,
};
