#include "record/probe_memory.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "wire/probe_file.h"

int64_t probe_memory_bytes(int folder_fd)
{
    int fd = openat(folder_fd, PROBE_BUDGET_NAME, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct probe_budget budget;
    struct statfs system;

    if (fd < 0)
        return 0;
    bool known = fstatfs(fd, &system) == 0 && system.f_type == TMPFS_MAGIC &&
                 read(fd, &budget, sizeof(budget)) == sizeof(budget);
    close(fd);
    return known && budget.used_bytes > 0 ? budget.used_bytes : 0;
}
