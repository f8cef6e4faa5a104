#include "probe/knock.h"

#include <poll.h>
#include <time.h>
#include <unistd.h>

#include "probe/machine.h"
#include "probe/spawn.h"

enum {
    /* A new recorder has to load, and to make a file, on a shared file system. */
    JOIN_TIMEOUT_MS = 10000,
    /* A door may close between two processes, or be bound and not yet listen. */
    KNOCKS = 200,
    KNOCK_PAUSE_NS = 2000000,
    MAX_STARTS = 2,
};

static long open_socket(void)
{
    return KERNEL(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

/* Anybody can bind an abstract socket. */
static bool is_own(long fd)
{
    struct ucred peer = {0};
    socklen_t bytes = sizeof(peer);

    return KERNEL(getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 &&
           peer.uid == (uid_t)KERNEL(geteuid);
}

static long converse(struct door_visit *visit, long fd, const struct door_request *request,
                     int timeout_ms)
{
    struct timespec left = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    struct pollfd wait = {.fd = (int)fd, .events = POLLIN};
    long result;

    if (!is_own(fd))
        return -EPERM;
    if ((result = KERNEL(sendto, fd, request, sizeof(*request), MSG_NOSIGNAL)) < 0)
        return result;
    while ((result = KERNEL(ppoll, &wait, 1, &left)) == -EINTR) /* the kernel counts `left` down */
        ;
    if (result <= 0)
        return -ETIMEDOUT;
    result = KERNEL(recvfrom, fd, &visit->reply, sizeof(visit->reply) - 1);
    return result > (long)offsetof(struct door_reply, text) ? 0 : -ECONNRESET;
}

long probe_knock(struct door_visit *visit, const struct door_request *request, int timeout_ms)
{
    long fd = open_socket();

    if (fd < 0)
        return fd;
    long result = KERNEL(connect, fd, &visit->address.socket, visit->address.bytes);
    if (result == 0)
        result = converse(visit, fd, request, timeout_ms);
    KERNEL(close, fd);
    return result;
}

/* Gives a connection that already waits at the new door, so that the recorder has whom to tell of a
 * failure. Negative if another process was first. */
static long start_recorder(const struct door_visit *visit, char **arguments)
{
    long door = open_socket(), fd = -1;

    if (door < 0)
        return door;
    if (KERNEL(bind, door, &visit->address.socket, visit->address.bytes) == 0 &&
        KERNEL(listen, door, SOMAXCONN) == 0 && (fd = open_socket()) >= 0) {
        KERNEL(connect, fd, &visit->address.socket, visit->address.bytes);
        probe_spawn(arguments, (int)door, STDIN_FILENO);
    }
    KERNEL(close, door);
    return fd;
}

bool probe_knock_to_join(struct door_visit *visit, int pid, char **recorder)
{
    const struct door_request request = {.errand = DOOR_JOIN, .pid = pid};

    for (int knocks = 0, starts = 0; knocks < KNOCKS; knocks++) {
        long result = probe_knock(visit, &request, JOIN_TIMEOUT_MS), fd;
        if (result == -ECONNREFUSED && (!recorder || starts == MAX_STARTS))
            return false;
        if (result == -ECONNREFUSED && (fd = start_recorder(visit, recorder)) >= 0) {
            starts++;
            result = converse(visit, fd, &request, JOIN_TIMEOUT_MS);
            KERNEL(close, fd);
        }
        if (result != -ECONNREFUSED && result != -ECONNRESET && result != -EPIPE &&
            result != -EAGAIN)
            return result == 0;
        KERNEL(nanosleep, &(struct timespec){.tv_nsec = KNOCK_PAUSE_NS});
    }
    return false;
}
