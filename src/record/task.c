#include "record/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "store/liveness.h"

enum {
    MAX_ANCESTORS = 16
};

/* Slurm gives its batch, extern and interactive steps the highest ids. */
static const unsigned long FIRST_SPECIAL_STEP = 0xfffffff0;

static const struct task NO_TASK = {"", 1, 1, 1};

static const char *text(const char *variable)
{
    const char *value = getenv(variable);

    return value ? value : "";
}

static size_t count_in(const char *variable)
{
    long count = strtol(text(variable), NULL, 10);

    return count > 1 ? (size_t)count : 1;
}

/* Takes a node's number from a list such as "2(x3),1". */
static size_t count_on_node(const char *list, unsigned long node)
{
    for (char *end; *list; list = end + strspn(end, "),")) {
        unsigned long count = strtoul(list, &end, 10), nodes = 1;
        if (end == list)
            break;
        if (strncmp(end, "(x", 2) == 0)
            nodes = strtoul(end + 2, &end, 10);
        if (node < nodes)
            return count > 1 ? count : 1;
        node -= nodes;
    }
    return 1;
}

struct task task_of_slurm_step(void)
{
    const char *step = text("SLURM_STEP_ID");
    struct task task = {
        .count = count_in("SLURM_STEP_NUM_TASKS"),
        .local_count = count_on_node(text("SLURM_STEP_TASKS_PER_NODE"),
                                     strtoul(text("SLURM_NODEID"), NULL, 10)),
        .node_count = count_in("SLURM_STEP_NUM_NODES"),
    };

    if (!*step || strtoul(step, NULL, 10) >= FIRST_SPECIAL_STEP)
        return NO_TASK;
    snprintf(task.launch, sizeof(task.launch), "slurm %s.%s %s %s", text("SLURM_JOB_ID"), step,
             text("SLURM_RESTART_COUNT"), text("SLURM_STEP_LAUNCHER_PORT"));
    return task;
}

static struct task task_of_open_mpi(void)
{
    struct task task = {
        .count = count_in("OMPI_COMM_WORLD_SIZE"),
        .local_count = count_in("OMPI_COMM_WORLD_LOCAL_SIZE"),
        .node_count = count_in("OMPI_MCA_orte_num_nodes"),
    };

    if (!getenv("OMPI_COMM_WORLD_SIZE"))
        return NO_TASK;
    snprintf(task.launch, sizeof(task.launch), "ompi %s %s", text("PMIX_NAMESPACE"),
             text("OMPI_MCA_orte_precondition_transports"));
    return task;
}

/* Copies the argument that follows `option` on a process's command line. */
static bool read_option(pid_t pid, const char *option, char *value, size_t room)
{
    char path[32], *word = NULL;
    size_t word_room = 0;
    bool follows = false, found = false;

    snprintf(path, sizeof(path), "/proc/%d/cmdline", (int)pid);
    FILE *in = fopen(path, "re");
    while (in && !found && getdelim(&word, &word_room, '\0', in) > 0) {
        if ((found = follows))
            snprintf(value, room, "hydra %s", word);
        follows = strcmp(word, option) == 0;
    }
    free(word);
    if (in)
        fclose(in);
    return found;
}

/* Hydra names a launch in no variable, but tells each proxy the host and port of mpiexec. */
static struct task task_of_hydra(void)
{
    struct task task = {.count = count_in("PMI_SIZE"), .local_count = count_in("MPI_LOCALNRANKS")};
    pid_t pid = getenv("MPI_LOCALNRANKS") ? getppid() : 0;

    task.node_count = (task.count + task.local_count - 1) / task.local_count;
    for (int depth = 0; depth < MAX_ANCESTORS && pid > 0; depth++, pid = process_parent(pid))
        if (read_option(pid, "--control-port", task.launch, sizeof(task.launch)))
            return task;
    return NO_TASK;
}

struct task task_identify(void)
{
    /* An mpirun starts its daemons with srun, so Slurm is last. */
    static struct task (*const launchers[])(void) = {task_of_open_mpi, task_of_hydra,
                                                     task_of_slurm_step};
    struct task task = NO_TASK;

    for (size_t i = 0; i < ARRAY_LENGTH(launchers) && !*task.launch; i++)
        task = launchers[i]();
    return task;
}
