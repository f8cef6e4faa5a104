/* The recorder's side of wire/door.h: lets in the job's processes that are not its descendants. */
#pragma once

#include <sys/types.h>

#include "collect/sampler.h"
#include "wire/door.h"

struct door;

/* What is told to those who join, and who is to follow them. */
struct door_host {
    struct sampler *sampler; /* may be NULL */
    const char *folder;      /* of the probes, or NULL */
    bool trace;
    bool takes_heirs; /* see DOOR_BEQUEATH */
};

/* Gives a listening socket, or -1 with errno, which is EADDRINUSE if the door is another's. */
int door_bind(const struct door_address *address);
/* Takes over the socket, also when it gives NULL. */
struct door *door_create(int listener);
/* Gives the reply to those who still wait for one. NULL leaves them to try again. */
void door_destroy(struct door *door, const struct door_reply *reply);

/* Becomes readable when there is something to serve. */
int door_fd(const struct door *door);
/* Shortens a wait, on a kernel that cannot tell of a member's end. */
int64_t door_limit_wait_us(const struct door *door, int64_t wait_us);
/* Serves all who wait, without blocking. Those who leave get their reply from the next call or
 * door_destroy(). */
void door_serve(struct door *door, const struct door_host *host);
void door_release_leavers(struct door *door);
/* Lets nobody else in. */
void door_shut(struct door *door);
/* For a recorder that cannot start: gives the reply to all who wait, and closes the socket. */
void door_turn_away(int listener, const struct door_reply *reply);

struct door_census {
    size_t present, joined;
    int status; /* the first failure of a fostered task, as wait() gives it, or 0 */
};

struct door_census door_census(const struct door *door);

/* The other side, for Sonde's own processes. The first gives a connection, or -1 with errno. The
 * second closes it, and gives -1 with ETIMEDOUT or another errno if there is no reply. */
int door_connect(const struct door_address *address);
int door_ask(int connection, const struct door_request *request, int timeout_ms,
             struct door_reply *reply);
