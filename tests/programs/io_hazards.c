/* io_hazards SCENE [COUNT]: does I/O in one of the ways that break profilers. It writes to the file
 * "out", and ends with status 1 if anything behaves otherwise than it does unmeasured. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), _exit(1)))

static int out;
static long count;
static FILE *stream;

static void write_all(void)
{
    for (long i = 0; i < count; i++)
        CHECK(write(out, "x", 1) == 1);
}

static void wait_for(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void die_killed(void)
{
    write_all();
    raise(SIGKILL);
}

static void die_terminated(void)
{
    write_all();
    raise(SIGTERM);
}

static void die_at_once(void)
{
    write_all();
    _exit(0);
}

static void die_in_exit(void)
{
    atexit(die_killed);
}

static void die_by_exec(void)
{
    write_all();
    execlp("true", "true", NULL);
    CHECK(!"exec");
}

/* Four writers of `count` bytes each, and a child that only moves its own descriptors. */
static void children(void)
{
    write_all();
    for (int bare = 0; bare < 2; bare++) {
        pid_t child = bare ? (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork();
        if (child == 0)
            die_at_once();
        wait_for(child);
    }
    int other = creat("other", 0600);
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t child = vfork();
    if (child == 0)
        _exit(dup2(other, out) < 0 || write(out, "y", 1) != 1 || close(other) != 0);
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    wait_for(child);
    write_all();

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, other, STDOUT_FILENO);
    CHECK(!posix_spawnp(&child, "sh", &actions, NULL, (char *[]){"sh", "-c", "echo y", NULL},
                        environ));
    wait_for(child);
    CHECK(write(other, "y", 1) == 1);
}

static void *write_both_ways(void *unused)
{
    struct stat status;

    write_all();
    for (long i = 0; i < count; i++)
        CHECK(fwrite("xy", 2, 1, stream) == 1);
    CHECK(stat("out", &status) == 0);
    return unused;
}

/* Two rounds of eight, on the smallest stacks that libc allows. */
static void threads(void)
{
    pthread_t crew[8];
    pthread_attr_t small;

    stream = fopen("stream", "w");
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, (size_t)PTHREAD_STACK_MIN);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 8; i++)
            CHECK(pthread_create(&crew[i], &small, write_both_ways, NULL) == 0);
        for (int i = 0; i < 8; i++)
            pthread_join(crew[i], NULL);
    }
}

static volatile sig_atomic_t alarms;

static void write_on_alarm(int number)
{
    int saved_errno = errno;
    char name[] = "handler.?";

    (void)number;
    name[8] = (char)('a' + alarms++ % 26);
    CHECK(write(out, "x", 1) == 1 && close(creat(name, 0600)) == 0);
    errno = saved_errno;
}

static void set_alarms(void (*handler)(int), long interval_us)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, interval_us}, {0, interval_us}}, NULL);
}

static void handlers(void)
{
    struct stat status;

    set_alarms(write_on_alarm, 500);
    while (alarms < count)
        CHECK(write(out, "x", 1) == 1 && stat("out", &status) == 0);
    set_alarms(SIG_IGN, 0);
}

static sigjmp_buf escape;

static void jump_away(int number)
{
    siglongjmp(escape, number);
}

static void *write_until_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    CHECK(write(out, "x", 1) == 0); /* never returns */
    return unused;
}

/* Leaves calls without returning from them, and then is idle for a second. */
static void abandoned(void)
{
    pthread_t thread;
    void *result;

    CHECK(pthread_create(&thread, NULL, write_until_cancelled, NULL) == 0);
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    signal(SIGSEGV, jump_away);
    stream = fopen("stream", "w");
    if (!sigsetjmp(escape, 1))
        fprintf(stream, "%s.", (char *)8);
    sleep(1);
    write_all();
}

static void closing(void)
{
    write_all();
    CHECK(dup(0) == out + 1);
    for (int fd = 0; fd < 1024; fd++)
        close(fd);
    CHECK((out = open("out", O_WRONLY | O_APPEND)) == 0);
    write_all();

    /* The number of a file that was closed behind libc's back goes to a pipe. */
    int ends[2];
    char byte;
    CHECK(syscall(SYS_close, out) == 0 && pipe(ends) == 0 && ends[0] == out);
    CHECK(write(ends[1], "x", 1) == 1 && read(ends[0], &byte, 1) == 1);
}

static void errors(void)
{
    const char *volatile nowhere = NULL;
    struct stat status;

    CHECK(!dlopen("/no/such/library", RTLD_NOW));
    errno = EDOM;
    write_all();
    CHECK(stat("out", &status) == 0 && lseek(out, 0, SEEK_SET) == 0 && errno == EDOM);
    CHECK(dlerror() != NULL);
    CHECK(read(out, &status, 1) < 0 && errno == EBADF && write(-1, "x", 1) < 0 && errno == EBADF);
    CHECK(fsync(INT_MAX) < 0 && errno == EBADF && close(12345) < 0 && errno == EBADF);
    /* NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker) */
    CHECK(open(nowhere, O_RDONLY) < 0 && errno == EFAULT && unlink(nowhere + 8) < 0 &&
          errno == EFAULT);
    /* NOLINTEND(clang-analyzer-core.NonNullParamChecker) */
    CHECK(fflush(NULL) == 0 && fputs("text", fmemopen(NULL, 100, "w")) >= 0);
}

static void sandboxed(void)
{
    write_all();
    CHECK(dup2(out, 50) == 50);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0) /* refused under a container's filter */
        CHECK(write(50, "x", 1) == 1);
    syscall(SYS_exit, 0);
}

/* Opens and reads `count` names of 200 bytes. They all lead to one file, which spares the disk. */
static void many_names(void)
{
    enum {
        LINKS = 60
    };
    char name[256], byte;

    CHECK(write(out, "x", 1) == 1);
    for (int i = 0; i < LINKS; i++) {
        snprintf(name, sizeof(name), "%065d", i);
        CHECK(symlink(".", name) == 0);
        snprintf(name, sizeof(name), "file%061d", i);
        CHECK(symlink("out", name) == 0);
    }
    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof(name), "%065ld/%065ld/file%061ld", i / LINKS / LINKS,
                 i / LINKS % LINKS, i % LINKS);
        int fd = open(name, O_RDONLY);
        CHECK(read(fd, &byte, 1) == 1 && close(fd) == 0);
    }
}

static void many_reads(void)
{
    char byte;

    CHECK(symlink("/dev/zero", "zeros") == 0);
    int fd = open("zeros", O_RDONLY);
    for (long i = 0; i < count; i++)
        CHECK(read(fd, &byte, 1) == 1);
}

/* A long number takes far more time to format and to scan than its bytes take to move. */
static void text(void)
{
    static char buffer[1 << 16];
    double number;

    CHECK((stream = fopen("text", "w+")) && setvbuf(stream, buffer, _IOFBF, sizeof(buffer)) == 0);
    for (long i = 0; i < count; i++)
        CHECK(fprintf(stream, "%.17e\n", 1e-300) > 0);
    rewind(stream);
    for (long i = 0; i < count; i++)
        CHECK(fscanf(stream, "%le", &number) == 1); /* NOLINT(cert-err34-c) */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"write", write_all},   {"kill", die_killed},          {"terminate", die_terminated},
        {"_exit", die_at_once}, {"kill-in-exit", die_in_exit}, {"exec", die_by_exec},
        {"children", children}, {"threads", threads},          {"handlers", handlers},
        {"closing", closing},   {"abandoned", abandoned},      {"errors", errors},
        {"sandbox", sandboxed}, {"names", many_names},         {"reads", many_reads},
        {"text", text},
    };

    count = argc > 2 ? strtol(argv[2], NULL, 10) : 1000;
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            CHECK((out = creat("out", 0600)) >= 0);
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
