/* To preload: puts the wall clock ahead by a second for each unit of the host name's last digit. */
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    struct utsname host;
    int status = (int)syscall(SYS_clock_gettime, clock, now);

    if (status == 0 && clock == CLOCK_REALTIME && uname(&host) == 0)
        now->tv_sec += host.nodename[strlen(host.nodename) - 1] - '0';
    return status;
}
