/* Prints "ready PID", then the number of each signal that it gets, until SIGUSR2. It leaves the
 * signals of job control alone. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
    sigset_t set;
    int number = 0;

    sigfillset(&set);
    sigdelset(&set, SIGTSTP);
    sigdelset(&set, SIGCONT);
    sigprocmask(SIG_BLOCK, &set, NULL);
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("ready %d\n", (int)getpid());
    while (sigwait(&set, &number) == 0 && number != SIGUSR2)
        printf("signal %d\n", number);
    puts("done");
    return 0;
}
