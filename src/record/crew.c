#include "record/crew.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "base/hash.h"

/* A thread's I/O fades by 1/e in this time, or in this many intervals if that is longer. */
static const double MEMORY_S = 1.5, MEMORY_INTERVALS = 3;
/* Compared with the busiest thread: up to the first a thread is idle, from the second at work. */
static const double IDLE_SHARE = 0.03, WORKING_SHARE = 0.1;

struct tally_s {
    double total, gain;
};

struct crew_member {
    pid_t thread;
    bool alive;
    struct tally_s cpu, io;
    double recent_io_s;
    UT_hash_handle hh;
};

static void raise_to(struct tally_s *tally, double total_s)
{
    /* A total starts again at exec. */
    tally->gain += total_s < tally->total / 2 ? total_s : fmax(total_s - tally->total, 0);
    tally->total = total_s;
}

void crew_note_cpu(struct crew *crew, pid_t thread, double busy_s)
{
    struct crew_member *member;

    HASH_FIND(hh, crew->members, &thread, sizeof(thread), member);
    if (!member) {
        if (!(member = calloc(1, sizeof(*member))))
            return;
        member->thread = thread;
        HASH_ADD(hh, crew->members, thread, sizeof(thread), member);
        if (!HASH_ADDED(member)) {
            free(member);
            return;
        }
    }
    member->alive = true;
    raise_to(&member->cpu, busy_s);
}

void crew_note_io(struct crew *crew, pid_t thread, double io_s)
{
    struct crew_member *member;

    HASH_FIND(hh, crew->members, &thread, sizeof(thread), member);
    if (member)
        raise_to(&member->io, io_s);
}

static double weigh(double own_s, double busiest_s)
{
    double share = busiest_s > 0 ? own_s / busiest_s : 0;

    return fmin(fmax((share - IDLE_SHARE) / (WORKING_SHARE - IDLE_SHARE), 0), 1);
}

static double busy_s(const struct crew_member *member)
{
    return fmax(member->cpu.gain, member->io.gain);
}

double crew_count(struct crew *crew, double interval_s)
{
    double kept = exp(-interval_s / fmax(MEMORY_S, MEMORY_INTERVALS * interval_s));
    double busiest_s = 0, most_recent_io_s = 0, count = 0;
    struct crew_member *member, *next;

    for (member = crew->members; member; member = member->hh.next) {
        /* A new thread may go on with the total of one that has ended. */
        member->io.gain = fmin(member->io.gain, interval_s);
        member->recent_io_s = member->recent_io_s * kept + member->io.gain;
        busiest_s = fmax(busiest_s, busy_s(member));
        most_recent_io_s = fmax(most_recent_io_s, member->recent_io_s);
    }
    HASH_ITER (hh, crew->members, member, next) {
        if (!member->alive) {
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash's head */
            HASH_DEL(crew->members, member);
            free(member);
            continue;
        }
        count +=
            fmax(weigh(busy_s(member), busiest_s), weigh(member->recent_io_s, most_recent_io_s));
        member->cpu.gain = member->io.gain = 0;
        member->alive = false;
    }
    return count;
}

void crew_release(struct crew *crew)
{
    struct crew_member *member = crew->members;

    HASH_CLEAR(hh, crew->members);
    for (struct crew_member *next; member; member = next) {
        next = member->hh.next;
        free(member);
    }
}
