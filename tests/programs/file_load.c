/* File I/O of known amounts, for the tests of the recorder. Does each step in turn:
 *
 *     write N     writes N blocks of 4096 bytes to "data"
 *     read N      reads N single bytes from "data"
 *     names N     looks at N files with long names, by writing a byte to each
 *     children N  has N children in turn write 10 bytes to "shared"
 *     threads S   for 3 s, a thread for each letter: "w" is always in a slow write, "b" for 30% of
 *                 the time, and "c" computes
 *     wait -      prints its pid, and waits for a line
 *     raise N, _exit N, exec PROGRAM ARGUMENT... */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[4096];
static atomic_int started, working;

static void check(int succeeded)
{
    if (!succeeded) {
        perror("file_load");
        exit(99);
    }
}

static void append(const char *path, long count, size_t bytes)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);

    for (long i = 0; i < count; i++)
        check(write(fd, block, bytes) == (ssize_t)bytes);
    check(close(fd) == 0);
}

static void read_bytes(long count)
{
    int fd = open("data", O_RDONLY);

    for (long i = 0; i < count; i++)
        check(pread(fd, block, 1, i % 4096) == 1);
    check(close(fd) == 0);
}

static void touch_names(long count)
{
    char name[256];

    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof(name), "%0200ld", i);
        append(name, 1, 1);
        check(unlink(name) == 0);
    }
}

static void run_children(long count)
{
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            append("shared", 1, 10);
            _exit(0);
        }
        check(wait(NULL) > 0);
    }
}

static void *work_cb(void *context)
{
    char letter = *(char *)context;
    useconds_t lead_us = (useconds_t)(started++ % 8 * 60000);

    while (letter == 'c' && working)
        ;
    if (letter == 'c')
        return NULL;
    int fd = open("slow", O_WRONLY | O_CREAT, 0666);
    if (letter == 'w')
        check(pwrite(fd, block, 3000, 0) == 3000);
    for (int cycle = 0; letter == 'b' && cycle < 6; cycle++) {
        usleep(lead_us % 350000);
        check(pwrite(fd, block, 150, 0) == 150);
        usleep(350000 - lead_us % 350000);
    }
    working--;
    return NULL;
}

static void run_threads(char *letters)
{
    pthread_t threads[64];
    size_t count = strnlen(letters, 64);

    for (size_t i = 0; i < count; i++)
        working += letters[i] != 'c';
    for (size_t i = 0; i < count; i++)
        check(pthread_create(&threads[i], NULL, work_cb, &letters[i]) == 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv)
{
    for (char **step = argv + 1; step + 1 < argv + argc; step += 2) {
        long number = strtol(step[1], NULL, 10);
        if (!strcmp(*step, "write"))
            append("data", number, sizeof(block));
        else if (!strcmp(*step, "read"))
            read_bytes(number);
        else if (!strcmp(*step, "names"))
            touch_names(number);
        else if (!strcmp(*step, "children"))
            run_children(number);
        else if (!strcmp(*step, "threads"))
            run_threads(step[1]);
        else if (!strcmp(*step, "wait"))
            check(dprintf(1, "%d\n", (int)getpid()) > 0 && read(0, block, 1) >= 0);
        else if (!strcmp(*step, "raise"))
            raise((int)number);
        else if (!strcmp(*step, "_exit"))
            _exit((int)number);
        else
            check(!strcmp(*step, "exec") && execv(step[1], step + 1) == 0);
    }
    return 0;
}
