/* Goes past the probe's limits: `excess WHAT COUNT`. Prints "done" if all its own calls worked. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../include/sonde.h"

static int nest(int count)
{
    for (int i = 0; i < count; i++)
        sonde_begin("deep");
    for (int i = 0; i < count; i++)
        sonde_end("deep");
    sonde_begin("after");
    sonde_end("after");
    return 0;
}

static int name_regions(int count)
{
    char name[32];

    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof(name), "region %d", i);
        sonde_begin(name);
        sonde_end(name);
    }
    return 0;
}

static int write_byte(const char *name)
{
    int fd = open(name, O_WRONLY | O_CREAT, 0600);

    return write(fd, "", 1) != 1 || close(fd) != 0;
}

/* Each folder adds 200 bytes to the path. */
static int descend(int count)
{
    char name[200] = "";

    memset(name, 'd', sizeof(name) - 1);
    for (int i = 0; i < count; i++)
        if (mkdir(name, 0700) != 0 || chdir(name) != 0)
            return 1;
    int failed = write_byte("data") || unlink("data") != 0;
    for (int i = 0; i < count; i++)
        failed |= chdir("..") != 0 || rmdir(name) != 0;
    return failed;
}

/* From the first file on, the process may map no more memory. */
static int starve(int count)
{
    char name[32];
    int failed = write_byte("first") || setrlimit(RLIMIT_AS, &(struct rlimit){1, 1}) != 0;

    for (int i = 0; i < count; i++) {
        snprintf(name, sizeof(name), "file-%d", i);
        sonde_begin(name);
        failed |= write_byte(name) || unlink(name) != 0;
        sonde_end(name);
    }
    return failed;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*run)(int count);
    } ways[] = {{"depth", nest}, {"regions", name_regions}, {"path", descend}, {"memory", starve}};

    for (size_t i = 0; argc == 3 && i < sizeof(ways) / sizeof(*ways); i++)
        if (strcmp(argv[1], ways[i].name) == 0 && ways[i].run((int)strtol(argv[2], NULL, 10)) == 0)
            return write(STDOUT_FILENO, "done", 4) != 4;
    return EXIT_FAILURE;
}
