#include "record/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/text.h"
#include "record/variable.h"
#include "store/liveness.h"

enum {
    MAX_ANCESTORS = 16
};

/* Slurm gives its batch, extern and interactive steps the highest ids. */
static const unsigned long FIRST_SPECIAL_STEP = 0xfffffff0;

static const struct task NO_TASK = {"", 1, 1, 1};

static const char *text(const char *variable)
{
    return variable_text(variable) ?: "";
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
        .count = variable_count("SLURM_STEP_NUM_TASKS", 1),
        .local_count = count_on_node(text("SLURM_STEP_TASKS_PER_NODE"),
                                     strtoul(text("SLURM_NODEID"), NULL, 10)),
        .node_count = variable_count("SLURM_STEP_NUM_NODES", 1),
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
        .count = variable_count("OMPI_COMM_WORLD_SIZE", 1),
        .local_count = variable_count("OMPI_COMM_WORLD_LOCAL_SIZE", 1),
        .node_count = variable_count("OMPI_MCA_orte_num_nodes", 1),
    };

    if (!getenv("OMPI_COMM_WORLD_SIZE"))
        return NO_TASK;
    snprintf(task.launch, sizeof(task.launch), "ompi %s %s", text("PMIX_NAMESPACE"),
             text("OMPI_MCA_orte_precondition_transports"));
    return task;
}

/* Goes through the command lines of this process's ancestors, the nearest first, and copies the
 * first word that starts with `mark` or, with `next`, the word after it. */
static bool find_in_ancestors(const char *mark, bool next, char *value, size_t room)
{
    char path[32], *word = NULL;
    size_t word_room = 0;
    bool found = false;
    pid_t pid = getppid();

    for (int depth = 0; !found && depth < MAX_ANCESTORS && pid > 0; depth++) {
        snprintf(path, sizeof(path), "/proc/%d/cmdline", (int)pid);
        FILE *in = fopen(path, "re");
        while (in && !found && getdelim(&word, &word_room, '\0', in) > 0)
            found = text_starts_with(word, mark) &&
                    (!next || getdelim(&word, &word_room, '\0', in) > 0);
        if (in)
            fclose(in);
        pid = process_parent(pid);
    }
    if (found)
        snprintf(value, room, "%s", word);
    free(word);
    return found;
}

/* Hydra names a launch in no variable, but tells each proxy the host and port of mpiexec. */
static struct task task_of_hydra(void)
{
    struct task task = {.count = variable_count("PMI_SIZE", 1),
                        .local_count = variable_count("MPI_LOCALNRANKS", 1)};

    task.node_count = (task.count + task.local_count - 1) / task.local_count;
    return getenv("MPI_LOCALNRANKS") &&
                   find_in_ancestors("--control-port", true, task.launch, sizeof(task.launch))
               ? task
               : NO_TASK;
}

/* A step's variables also reach an interactive shell, and a job that was submitted from a step. */
static struct task task_of_srun(void)
{
    struct task task = task_of_slurm_step();
    char title[64];

    bool is_batch = task.count > 1 &&
                    find_in_ancestors("slurmstepd: ", false, title, sizeof(title)) &&
                    strstr(title, ".batch");
    return is_batch || getenv("SLURM_PTY_PORT") ? NO_TASK : task;
}

struct task task_identify(void)
{
    /* An mpirun starts its daemons with srun, so Slurm is last. */
    static struct task (*const launchers[])(void) = {task_of_open_mpi, task_of_hydra, task_of_srun};
    struct task task = NO_TASK;

    for (size_t i = 0; i < ARRAY_LENGTH(launchers) && !*task.launch; i++)
        task = launchers[i]();
    return task;
}
