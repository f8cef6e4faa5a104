#include "record/summary.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/shell.h"

static const char *command_line(struct arena *arena, char **command)
{
    struct buffer line = {0};

    for (char **word = command; *word; word++) {
        buffer_add(&line, word == command ? "" : " ");
        shell_quote(&line, *word);
    }
    const char *text = arena_text(arena, buffer_text(&line));
    buffer_release(&line);
    return text;
}

static const char *user_name(struct arena *arena)
{
    const struct passwd *user = getpwuid(getuid());

    return user ? arena_text(arena, user->pw_name) : arena_printf(arena, "%u", getuid());
}

void summary_start(struct job *job, char **command, pid_t pid, const struct allocation *allocation)
{
    job->id = allocation->id ? allocation->id : arena_printf(&job->arena, "%d", (int)pid);
    /* srun names a job after its command. */
    bool is_named = allocation->name && strcmp(allocation->name, "sonde") != 0;
    job->name = is_named ? allocation->name : basename(command[0]);
    job->command = command_line(&job->arena, command);
    job->user = user_name(&job->arena);
    job->scheduler = allocation->scheduler;
    job->cluster = allocation->cluster;
    job->partition = allocation->partition;
    job->account = allocation->account;
    job->time_limit_s = allocation->time_limit_s;
    job->memory_is_default = allocation->memory_is_default;
    /* Nothing in the environment promises a node of the job's own. */
    job->shares_nodes = true;
    job->state = JOB_RUNNING;
    job->complete = false;
}

void summary_end(struct job *job, int status, bool saw_oom_kill)
{
    job->complete = true;
    if (WIFSIGNALED(status)) {
        job->signal = WTERMSIG(status);
        job->exit_code = 128 + WTERMSIG(status);
        job->state = saw_oom_kill && WTERMSIG(status) == SIGKILL ? JOB_OUT_OF_MEMORY : JOB_KILLED;
    } else {
        job->exit_code = WEXITSTATUS(status);
        job->state = !status ? JOB_COMPLETED : saw_oom_kill ? JOB_OUT_OF_MEMORY : JOB_FAILED;
    }
}
