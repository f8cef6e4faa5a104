/* What a job's surroundings tell the recorder and the probe. An input's lines are variables. After
 * an empty line come the words of a command, and after another the text of a file. That stands for
 * a list of nodes, Slurm's answers, a program, a path and an MPE payload. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/sampler.h"
#include "compat/mpe/payload.h"
#include "fuzz/fuzz.h"
#include "probe/heritage.h"
#include "probe/io/path.h"
#include "probe/memory.h"
#include "probe/process.h"
#include "record/destination.h"
#include "record/fitness.h"
#include "record/invitation.h"
#include "record/log_name.h"
#include "record/scheduler.h"
#include "record/slurm.h"
#include "record/task.h"
#include "wire/door.h"

enum {
    MOST_LINES = 100,
    MOST_BLOCKS = 2 * MOST_LINES + 16,
};

static void *blocks[MOST_BLOCKS];
static size_t block_count;

/* These two stand in for the rest of the probe. Each block is apart, for a sanitizer to guard. */
struct probe_process probe = {.settings.folder = "/dev/shm/probes"};

void *probe_map_private(size_t bytes)
{
    require(block_count < MOST_BLOCKS && (blocks[block_count] = calloc(1, bytes)));
    return blocks[block_count++];
}

/* Takes the lines up to an empty one. */
static void take_lines(const char **text, char **list)
{
    for (size_t count = 0, length; (length = strcspn(*text, "\n")) && count < MOST_LINES; count++) {
        list[count] = memcpy(probe_map_private(length + 1), *text, length);
        *text += length + ((*text)[length] == '\n');
    }
    *text += **text == '\n';
}

/* An input may name a list of nodes, but only the one that it brings. */
static void aim_node_files(char **variables, const char *path)
{
    static const char *const names[] = {"PBS_NODEFILE=", "LSB_DJOB_HOSTFILE=", "PJM_O_NODEINF="};
    static char entries[3][4200];

    for (size_t i = 0; i < 3; i++) {
        snprintf(entries[i], sizeof(*entries), "%s%s", names[i], path);
        for (char **variable = variables; *variable; variable++)
            if (strncmp(*variable, names[i], strlen(names[i])) == 0)
                *variable = entries[i];
    }
}

static void read_scheduler(const char *answer)
{
    struct allocation allocation = scheduler_allocation();
    struct task task = task_identify();
    struct buffer nodes = {0};
    struct slurm_job job;

    require(!(allocation.cpus <= 0) && !(allocation.memory_bytes <= 0) &&
            !(allocation.time_limit_s <= 0));
    require(task.count >= 1 && task.local_count >= 1 && task.node_count >= 1);
    scheduler_list_nodes(&nodes);
    buffer_release(&nodes);
    require(!slurm_read_job(answer, "7", &job) || !(job.time_limit_s < 0));
    slurm_read_accounts(answer, 1700000000, &job);
}

static void read_settings(char **command)
{
    struct invitation invitation;
    struct error error;

    if (invitation_import(&invitation, &error) == 0) {
        struct door_address address = door_address(invitation.run_id, invitation.job_id, NULL);
        require(address.bytes <= sizeof(address.socket) && invitation.interval_s >= 0);
        sampler_check_skip(invitation.skip, &error);
    }
    require(log_name_job_id(1) > 0);
    log_name_launcher_rank();
    free(log_name_folder(&error));
    free(log_name_mpe_folder(&error));

    char *name = destination_default_name(*command ? *command : "", getenv("PBS_JOBID") ?: "", 1);
    require(name && !strchr(name, '/') && !strchr(".-", *name));
    free(name);
}

static size_t count_words(char *const *list)
{
    size_t count = 0;

    for (; list[count]; count++)
        require(!strchr(list[count], '\n'));
    return count;
}

/* Whatever the probe adds to a command, its first and last words stay. */
static int check_start_cb(void *context, char *const *arguments, char *const *environment)
{
    char **command = context;
    size_t count = count_words(command);

    require(count_words(environment) < 2 * (size_t)MOST_LINES);
    require(arguments[0] == command[0] &&
            (!count || arguments[count_words(arguments) - 1] == command[count - 1]));
    return 0;
}

/* The command's first word is the program that has the probe, and the others are what it starts. */
static void hand_down(char **command, char **variables)
{
    char *own_name = program_invocation_short_name;

    program_invocation_short_name = command[0];
    probe_heritage_start(command, variables);
    if (command[0] && probe_heritage_matters(environ))
        probe_heritage_start_program(check_start_cb, command + 1, command + 1, environ);
    program_invocation_short_name = own_name;
}

static void read_as_probe(const char *text)
{
    struct path path = {probe_map_private(PROBE_NAME_BYTES), 0};
    size_t length = strlen(text);
    MPE_LOG_BYTES payload;

    path_walk(&path, text);
    path_finish(&path);
    require(path.text[0] == '/' && path.length < PROBE_NAME_BYTES &&
            !memmem(path.text, path.length, "/../", 4));
    payload_copy(payload, memcpy(probe_map_private(length + 1), text, length), length,
                 getenv("FORMAT") ?: "");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *variables[MOST_LINES + 1] = {0}, *command[MOST_LINES + 1] = {0};
    char *input = fuzz_text(data, size), **own_variables = environ;
    const char *rest = input;

    take_lines(&rest, variables);
    take_lines(&rest, command);
    const char *path = fuzz_file("file", rest, size - (size_t)(rest - input));
    require(chmod(path, 0700) == 0);
    fitness_of(path);
    aim_node_files(variables, path);

    environ = variables;
    read_scheduler(rest);
    read_settings(command);
    read_as_probe(rest);
    hand_down(command, variables);
    environ = own_variables;

    while (block_count)
        free(blocks[--block_count]);
    free(input);
    return 0;
}
