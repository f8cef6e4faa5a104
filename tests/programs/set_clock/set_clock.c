/* To preload: puts the wall clock ahead by the seconds that the file $CLOCK_SHIFT_FILE holds. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int status = (int)syscall(SYS_clock_gettime, clock, now);
    const char *path = status == 0 && clock == CLOCK_REALTIME ? getenv("CLOCK_SHIFT_FILE") : NULL;
    int file = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    char text[32] = "";

    if (file < 0)
        return status;
    if (read(file, text, sizeof(text) - 1) > 0)
        now->tv_sec += strtol(text, NULL, 10);
    close(file);
    return status;
}
