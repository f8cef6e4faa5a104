#include "agent/controller.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/moment.h"
#include "base/text.h"
#include "formats/accounting/scontrol.h"

enum {
    READ_BYTES = 65536,
    MAX_ANSWER_BYTES = 64 << 20, /* some 40,000 jobs */
};

/* scontrol itself waits 10 s for each controller. */
static const int64_t PATIENCE_NS = 60 * SECOND_NS;

/* Gives the descriptor from which its output and its complaints are read, or -1. */
static int spawn(const char *id, pid_t *pid, struct error *error)
{
    const char *const command[] = {"scontrol", "--all", "show", "job", id, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot make a pipe");
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    int cause =
        posix_spawnp(pid, command[0], &actions, &attributes, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(ends[1]);
    if (cause == 0)
        return ends[0];
    close(ends[0]);
    return error_set(error, "cannot start scontrol: %s", strerror(cause));
}

/* False unless it has read to the end. */
static bool collect(int output, int stop, struct buffer *answer)
{
    struct pollfd events[] = {{.fd = output, .events = POLLIN}, {.fd = stop, .events = POLLIN}};
    int64_t deadline_ns = moment_now_ns() + PATIENCE_NS;

    while (answer->length < MAX_ANSWER_BYTES && moment_now_ns() < deadline_ns) {
        if (poll(events, 2, 1000) <= 0)
            continue;
        char *room = events[1].revents ? NULL : buffer_reserve(answer, READ_BYTES);
        ssize_t bytes = room ? read(output, room, READ_BYTES) : -1;
        if (bytes < 0)
            return false;
        room[bytes] = '\0';
        answer->length += (size_t)bytes;
        if (bytes == 0)
            return true;
    }
    return false;
}

struct relay {
    void (*visit)(void *context, const struct account *account);
    void *context;
};

static int relay_account(const struct account *account, void *context, struct error *error)
{
    const struct relay *relay = context;

    (void)error;
    relay->visit(relay->context, account);
    return 0;
}

/* Warnings about slurm.conf come before the jobs. */
static const char *skip_warnings(const char *text)
{
    while (text_starts_with(text, "scontrol: ") && strchr(text, '\n'))
        text = strchr(text, '\n') + 1;
    return text;
}

enum reply controller_ask(const char *id, int stop,
                          void (*visit)(void *context, const struct account *account),
                          void *context, struct error *error)
{
    struct relay relay = {visit, context};
    struct accounting_visitor visitor = {.account = relay_account, .context = &relay};
    struct buffer answer = {0};
    enum reply reply = REPLY_NONE;
    pid_t pid = 0;
    int output = spawn(id, &pid, error), status = -1;

    if (output < 0)
        return REPLY_NONE;
    bool is_whole = collect(output, stop, &answer);
    if (!is_whole)
        kill(pid, SIGKILL);
    close(output);
    waitpid(pid, &status, 0);

    const char *text = skip_warnings(buffer_text(&answer));
    if (answer.length >= MAX_ANSWER_BYTES)
        reply = REPLY_TOO_LONG;
    else if (!is_whole)
        error_format(error, "scontrol does not answer");
    else if (status != 0 && strstr(text, "Invalid job id"))
        reply = REPLY_FORGOTTEN;
    else if (status != 0)
        error_format(error, "scontrol fails: %.*s", (int)strcspn(text, "\n"), text);
    else if (scontrol_read_jobs(text, &visitor, error) >= 0)
        reply = REPLY_READ;
    buffer_release(&answer);
    return reply;
}
