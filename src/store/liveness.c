#include "store/liveness.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* An NFS client may hold writes back for 30 s, and another its view of the file for 60 s. */
static const double MAX_DELAY_S = 120;

static void read_text(const char *path, char *text, size_t room)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, room - 1);

    text[length > 0 ? length : 0] = '\0';
    if (fd >= 0)
        close(fd);
}

static char read_status(pid_t pid, int64_t *start_ticks)
{
    char path[32], text[1024];

    snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
    read_text(path, text, sizeof(text));
    const char *name_end = strrchr(text, ')'), *space = name_end;
    /* In proc(5), the state is field 3 and the start time field 22. */
    for (int field = 3; space && field <= 22; field++)
        space = strchr(space + 1, ' ');
    if (!space)
        return 0;
    *start_ticks = strtoll(space, NULL, 10);
    return name_end[2];
}

char process_state(pid_t pid)
{
    int64_t start_ticks;

    return read_status(pid, &start_ticks);
}

pid_t process_parent(pid_t pid)
{
    char path[32], text[256];

    snprintf(path, sizeof(path), "/proc/%d/stat", (int)pid);
    read_text(path, text, sizeof(text));
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? (pid_t)strtol(name_end + 4, NULL, 10) : 0;
}

bool process_runs(pid_t pid)
{
    char path[32], state = process_state(pid);
    struct stat tasks;

    if (state != 'Z')
        return state ? state != 'X' : kill(pid, 0) == 0 || errno == EPERM;
    /* The first thread may end before the others. The folder has two links, and one for each. */
    snprintf(path, sizeof(path), "/proc/%d/task", (int)pid);
    return stat(path, &tasks) == 0 && tasks.st_nlink > 3;
}

struct process_identity process_identify_self(void)
{
    struct process_identity self = {.pid = getpid()};
    struct stat status;

    read_text("/proc/sys/kernel/random/boot_id", self.boot_id, sizeof(self.boot_id));
    self.boot_id[strcspn(self.boot_id, "\n")] = '\0';
    if (stat("/proc/self/ns/pid", &status) == 0)
        self.pid_namespace = (int64_t)status.st_ino;
    read_status(getpid(), &self.start_ticks);
    return self;
}

bool part_is_live(const struct part_header *header, time_t modified_unix_s)
{
    const struct process_identity *recorder = &header->recorder, self = process_identify_self();
    bool fresh = difftime(time(NULL), modified_unix_s) < MAX_DELAY_S + fmax(header->heartbeat_s, 0);
    int64_t start_ticks = 0;

    if (!*self.boot_id || strcmp(self.boot_id, recorder->boot_id) != 0 ||
        self.pid_namespace != recorder->pid_namespace)
        return fresh;
    if (recorder->pid <= 0 || recorder->pid > INT32_MAX || recorder->pid == self.pid)
        return false;

    char state = read_status((pid_t)recorder->pid, &start_ticks);
    if (!state) /* /proc may hide other users' processes */
        return fresh && kill((pid_t)recorder->pid, 0) < 0 && errno == EPERM;
    return state != 'Z' && state != 'X' && start_ticks == recorder->start_ticks;
}
