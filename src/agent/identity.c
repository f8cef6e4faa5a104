#include "agent/identity.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/perf/counters.h"
#include "collect/scan.h"

enum {
    /* A job's tasks are alike, and the youngest are examined first. */
    EXAMINED_PER_SAMPLE = 4,
    /* A process may yet call exec when it is first seen. */
    SAMPLES_AS_NEWCOMER = 2,
};

static int64_t read_uid(struct root *root, pid_t pid)
{
    return scan_value(root_read(root, NULL, "proc/%d/status", pid), "Uid:");
}

/* Its title is "slurmstepd: [81.batch]". Anybody can take that name, but not as root. */
static void read_title(struct tenant *tenant, struct root *root, pid_t pid)
{
    int64_t uid = read_uid(root, pid);
    const char *cursor = scan_after(root_read(root, NULL, "proc/%d/cmdline", pid), "slurmstepd: [");
    const char *digits = cursor;

    if ((uid == 0 || uid == geteuid()) && scan_number(&cursor) > 0 && *cursor == '.')
        tenant->memo.id = strndup(digits, (size_t)(cursor - digits));
}

static void examine(struct tenant *tenant, pid_t pid)
{
    struct root *root = tenant->premises->census.root;
    const struct machine *machine = tenant->premises->node.machine;
    bool wants_gpus = tenant->channel_count > JOB_VALUE_COUNT + COUNTER_CHANNEL_COUNT;
    bool counts = tenant->counters && !counters_why_not(tenant->counters, COUNTER_CYCLES);
    bool is_task = false;

    if (!tenant->grant.id || wants_gpus || counts) {
        const char *environment = root_read(root, NULL, "proc/%d/environ", pid);
        size_t bytes = environment ? root->text.length : 0;

        environment = environment ? environment : "";
        is_task = !tenant->grant.id && grant_read(&tenant->grant, environment, bytes,
                                                  tenant->memo.id, tenant->memo.node);
        tenant->gpus |= machine_gpus_given(machine, environment, bytes);
        if (counts && (counters_named_in(environment, bytes) || counters_wanted_by(root, pid)))
            counters_stop(tenant->counters, "the job uses the hardware counters itself");
    }
    /* The step that only holds an allocation runs as root, whoever's job it is. */
    int64_t uid = tenant->uid < 0 ? read_uid(root, pid) : -1;
    if (uid > 0 || (uid == 0 && is_task))
        tenant->uid = uid;
}

/* The directory service is asked once for a job, just after Slurm has asked it the same. */
static char *name_user(int64_t uid)
{
    struct passwd entry, *found = NULL;
    char room[4096];

    if (getpwuid_r((uid_t)uid, &entry, room, sizeof(room), &found) == 0 && found)
        return strdup(found->pw_name);
    snprintf(room, sizeof(room), "%lld", (long long)uid);
    return strdup(room);
}

void identity_learn(struct tenant *tenant)
{
    const struct members *members = &tenant->meter.members;
    const struct process *youngest = NULL;
    int examined = 0;

    for (const struct process *process = members->processes; process; process = process->hh.next) {
        if (process->stranger && !tenant->memo.id)
            read_title(tenant, tenant->premises->census.root, process->pid);
        youngest = process;
    }
    /* GPUs are known only some time after the agent's start. */
    bool again = tenant->tenancy == TENANT_WAITING ||
                 (tenant->grant.gpus > 0 && !tenant->gpus && members->sample < 64);
    for (const struct process *process = youngest; process && examined < EXAMINED_PER_SAMPLE;
         process = process->hh.prev) {
        if (!process->stranger &&
            (again || members->sample - process->first_sample <= SAMPLES_AS_NEWCOMER)) {
            examine(tenant, process->pid);
            examined++;
        }
    }
    if (!tenant->user && tenant->uid >= 0)
        tenant->user = name_user(tenant->uid);
}

int64_t identity_oldest_ns(const struct tenant *tenant, int64_t now_ns)
{
    const struct root *root = tenant->premises->census.root;
    const struct process *oldest = tenant->meter.members.processes;

    if (!oldest || !root->live)
        return now_ns;
    return smaller(oldest->stat.start_ticks * root->tick_ns, now_ns);
}
