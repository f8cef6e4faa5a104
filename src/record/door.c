#include "record/door.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "store/liveness.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* on every architecture, since Linux 5.3 */
#endif

enum {
    BLIND_WAIT_US = 50000,
    MAX_ANCESTORS = 256,
    MAX_HEIRS = 64,
    EVENTS_AT_ONCE = 64,
    MAX_ROUNDS = 64, /* so that a crowd cannot hold up the sampling */
    REQUEST_WAIT_MS = 1000,
};

struct member {
    pid_t pid;
    int pidfd; /* -1 on an old kernel */
    bool fosters;
};

struct door {
    int listener, events;
    struct member *members;
    int *leavers, *callers; /* connections: with a request to leave, and with none yet */
    size_t member_count, leaver_count, caller_count;
    size_t joined;
    int status;
};

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

static int close_and_fail(int fd)
{
    int cause = errno;

    close(fd);
    errno = cause;
    return -1;
}

int door_bind(const struct door_address *address)
{
    int fd = open_socket();

    if (fd >= 0 && (bind(fd, (const struct sockaddr *)&address->socket, address->bytes) < 0 ||
                    listen(fd, SOMAXCONN) < 0))
        return close_and_fail(fd);
    return fd;
}

/* The pid at the other end, or 0 for another user's process: anybody can reach an abstract socket.
 */
static pid_t peer_of(int fd)
{
    struct ucred peer;
    socklen_t bytes = sizeof(peer);

    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) == 0 && peer.uid == geteuid()
               ? peer.pid
               : 0;
}

int door_connect(const struct door_address *address)
{
    int fd = open_socket();

    if (fd >= 0 && connect(fd, (const struct sockaddr *)&address->socket, address->bytes) < 0)
        return close_and_fail(fd);
    if (fd >= 0 && !peer_of(fd)) {
        errno = EPERM;
        return close_and_fail(fd);
    }
    return fd;
}

static bool becomes_readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

int door_ask(int connection, const struct door_request *request, int timeout_ms,
             struct door_reply *reply)
{
    *reply = (struct door_reply){0};
    if (send(connection, request, sizeof(*request), MSG_NOSIGNAL) < 0)
        return close_and_fail(connection);

    bool answered = becomes_readable(connection, timeout_ms);
    if (answered &&
        recv(connection, reply, sizeof(*reply) - 1, 0) > (ssize_t)offsetof(struct door_reply, text))
        return close(connection);
    errno = answered ? ECONNRESET : ETIMEDOUT;
    return close_and_fail(connection);
}

static void answer(int connection, const struct door_reply *reply)
{
    if (reply)
        send(connection, reply, offsetof(struct door_reply, text) + strlen(reply->text) + 1,
             MSG_NOSIGNAL);
    close(connection);
}

static int accept_next(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

void door_turn_away(int listener, const struct door_reply *reply)
{
    struct door_request request;

    /* A request that is left unread would reset the connection. */
    for (int fd; (fd = accept_next(listener)) >= 0;)
        answer(fd, peer_of(fd) && becomes_readable(fd, REQUEST_WAIT_MS) &&
                           recv(fd, &request, sizeof(request), 0) > 0
                       ? reply
                       : NULL);
    close(listener);
}

static int watch(const struct door *door, int fd)
{
    return epoll_ctl(door->events, EPOLL_CTL_ADD, fd,
                     &(struct epoll_event){.events = EPOLLIN, .data.fd = fd});
}

struct door *door_create(int listener)
{
    struct door *door = listener >= 0 ? calloc(1, sizeof(*door)) : NULL;

    if (!door) {
        if (listener >= 0)
            close(listener);
        return NULL;
    }
    door->listener = listener;
    door->events = epoll_create1(EPOLL_CLOEXEC);
    if (watch(door, listener) == 0)
        return door;
    door_destroy(door, NULL);
    return NULL;
}

void door_shut(struct door *door)
{
    if (door->listener >= 0)
        close(door->listener);
    door->listener = -1;
    while (door->caller_count)
        close(door->callers[--door->caller_count]);
}

void door_destroy(struct door *door, const struct door_reply *reply)
{
    static const struct door_reply left = {.answer = DOOR_LEFT};

    if (!door)
        return;
    door_shut(door);
    /* Only one of them is to print the digest or the warning. */
    for (size_t i = 0; i < door->leaver_count; i++)
        answer(door->leavers[i], i == 0 ? reply : &left);
    for (size_t i = 0; i < door->member_count; i++)
        if (door->members[i].pidfd >= 0)
            close(door->members[i].pidfd);
    if (door->events >= 0)
        close(door->events);
    free(door->members);
    free(door->leavers);
    free(door->callers);
    free(door);
}

int door_fd(const struct door *door)
{
    return door ? door->events : -1;
}

int64_t door_limit_wait_us(const struct door *door, int64_t wait_us)
{
    for (size_t i = 0; door && wait_us > BLIND_WAIT_US && i < door->member_count; i++)
        if (door->members[i].pidfd < 0)
            return BLIND_WAIT_US;
    return wait_us > 0 ? wait_us : 0;
}

struct door_census door_census(const struct door *door)
{
    return (struct door_census){door->member_count, door->joined, door->status};
}

static struct member *find_member(const struct door *door, pid_t pid)
{
    for (size_t i = 0; i < door->member_count; i++)
        if (door->members[i].pid == pid)
            return &door->members[i];
    return NULL;
}

static bool is_descendant(const struct door *door, pid_t pid)
{
    for (int depth = 0; depth < MAX_ANCESTORS && (pid = process_parent(pid)) > 0; depth++)
        if (pid == getpid() || find_member(door, pid))
            return true;
    return false;
}

static bool admit(struct door *door, const struct door_host *host, pid_t pid, bool fosters)
{
    struct member *member = ARRAY_APPEND(door->members, door->member_count);

    if (!member)
        return false;
    *member = (struct member){pid, (int)syscall(SYS_pidfd_open, pid, 0), fosters};
    if (member->pidfd >= 0 && watch(door, member->pidfd) < 0)
        member->pidfd = close_and_fail(member->pidfd);
    if (host->sampler)
        sampler_adopt(host->sampler, pid, fosters);
    return true;
}

static void dismiss(struct door *door, struct member *member, int status)
{
    if (member->fosters && !door->status)
        door->status = status;
    if (member->pidfd >= 0)
        close(member->pidfd);
    *member = door->members[--door->member_count];
}

/* A task that has not taken its leave was killed. */
static void lose(struct door *door, const struct door_host *host, struct member *member)
{
    if (host->sampler)
        sampler_settle(host->sampler, member->pid);
    dismiss(door, member, W_EXITCODE(0, SIGKILL));
}

static void join(struct door *door, const struct door_host *host, int fd, pid_t pid, bool fosters)
{
    struct door_reply reply = {.answer = DOOR_MEMBER, .recorder = getpid(), .trace = host->trace};

    if (!find_member(door, pid)) {
        if (!is_descendant(door, pid) && admit(door, host, pid, fosters))
            door->joined++;
        else
            reply.answer = DOOR_DESCENDANT;
    }
    snprintf(reply.text, sizeof(reply.text), "%s", host->folder ? host->folder : "");
    answer(fd, &reply);
}

static void leave(struct door *door, const struct door_host *host, int fd, pid_t pid,
                  const struct door_request *request)
{
    struct member *member = find_member(door, pid);
    pid_t heirs[MAX_HEIRS];
    size_t heir_count = 0;

    if (member && host->sampler) {
        sampler_settle(host->sampler, request->child > 0 ? request->child : pid);
        if (request->errand == DOOR_BEQUEATH && host->takes_heirs)
            heir_count = sampler_children(host->sampler, pid, heirs, MAX_HEIRS);
    }
    if (member)
        dismiss(door, member, request->status);
    for (size_t i = 0; i < heir_count; i++)
        admit(door, host, heirs[i], false);

    int *place = ARRAY_APPEND(door->leavers, door->leaver_count);
    if (place)
        *place = fd;
    else
        close(fd);
}

static void hear(struct door *door, const struct door_host *host, size_t caller)
{
    int fd = door->callers[caller];
    struct door_request request;
    ssize_t bytes = recv(fd, &request, sizeof(request), 0);

    if (bytes < 0 && errno == EAGAIN)
        return;
    door->callers[caller] = door->callers[--door->caller_count];
    epoll_ctl(door->events, EPOLL_CTL_DEL, fd, NULL);
    if (bytes != sizeof(request)) {
        close(fd);
        return;
    }
    pid_t pid = request.pid > 0 ? request.pid : peer_of(fd);
    if (request.errand == DOOR_JOIN || request.errand == DOOR_FOSTER)
        join(door, host, fd, pid, request.errand == DOOR_FOSTER);
    else
        leave(door, host, fd, pid, &request);
}

static void let_in(struct door *door)
{
    int fd = accept_next(door->listener), *place;

    if (fd < 0) {
        /* Out of descriptors, the door would stay readable for ever. */
        if (errno == EMFILE || errno == ENFILE)
            door_shut(door);
    } else if (peer_of(fd) && watch(door, fd) == 0 &&
               (place = ARRAY_APPEND(door->callers, door->caller_count))) {
        *place = fd;
    } else {
        close(fd);
    }
}

static void handle_event(struct door *door, const struct door_host *host, int fd)
{
    if (fd == door->listener)
        let_in(door);
    for (size_t i = 0; i < door->caller_count; i++)
        if (door->callers[i] == fd)
            hear(door, host, i);
    /* An earlier event may have closed the descriptor, and another member have its number. */
    for (size_t i = 0; i < door->member_count; i++)
        if (door->members[i].pidfd == fd && becomes_readable(fd, 0))
            lose(door, host, &door->members[i]);
}

void door_serve(struct door *door, const struct door_host *host)
{
    struct epoll_event events[EVENTS_AT_ONCE];

    for (int round = 0, count = 1; round < MAX_ROUNDS && count > 0; round++) {
        count = epoll_wait(door->events, events, EVENTS_AT_ONCE, 0);
        for (int i = 0; i < count; i++)
            handle_event(door, host, events[i].data.fd);
    }
    for (size_t i = door->member_count; i-- > 0;)
        if (door->members[i].pidfd < 0 && !process_runs(door->members[i].pid))
            lose(door, host, &door->members[i]);
}

void door_release_leavers(struct door *door)
{
    while (door->leaver_count)
        answer(door->leavers[--door->leaver_count], &(struct door_reply){.answer = DOOR_LEFT});
}
