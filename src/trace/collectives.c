#include "trace/collectives.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* A collective that some members have entered. */
struct meeting {
    struct operation *arrivals;
    size_t count;
    enum mpi_role role;
    int32_t region;
};

struct group {
    size_t member_count, first_side_count;
    struct meeting *meetings; /* a ring, in which the k-th is at k modulo `room` */
    size_t room;
    int64_t first, end; /* those that are open */
    int64_t limit;      /* from this one on, a member is missing */
    size_t waiting;     /* operations */
};

static const struct {
    enum wait_kind kind;
    bool only_if_met; /* such a call need not synchronise */
} waits[ROLE_COUNT] = {
    [ROLE_BARRIER] = {WAIT_BARRIER, false},
    [ROLE_ALL_TO_ALL] = {WAIT_ALL_TO_ALL, false},
    [ROLE_ONE_TO_ALL] = {WAIT_LATE_BROADCAST, false},
    [ROLE_ALL_TO_ONE] = {WAIT_EARLY_REDUCE, false},
    [ROLE_SCAN] = {WAIT_EARLY_SCAN, false},
    [ROLE_FINALIZE] = {WAIT_FINALIZE, true},
    [ROLE_COMMUNICATOR] = {WAIT_ALL_TO_ALL, true},
    [ROLE_ONE_SIDED] = {WAIT_ALL_TO_ALL, true},
    [ROLE_FILE] = {WAIT_ALL_TO_ALL, true},
};

/* MPI_Iallreduce waits as MPI_Allreduce does, only later. */
static enum mpi_role blocking_role(const struct mpi_region *region)
{
    char name[64];

    if (region->role != ROLE_START || strncmp(region->name, "MPI_I", 5) != 0 || !region->name[5])
        return region->role;
    snprintf(name, sizeof(name), "MPI_%c%s", region->name[5] & ~0x20, region->name + 6);
    return mpi_role_of(name);
}

static int join(struct replay *replay, size_t group, int32_t process)
{
    size_t rank = replay->groups[group].member_count++;

    if (process < 0) {
        replay->groups[group].limit = 0;
        return 0;
    }

    struct process_state *state = &replay->processes[process];
    struct membership *membership = ARRAY_APPEND(state->memberships, state->membership_count);
    if (!membership)
        return -1;
    *membership = (struct membership){.communicator = (int32_t)group, .rank = (uint32_t)rank};
    return 0;
}

static int form_groups(struct replay *replay)
{
    const struct job_mpi *mpi = replay->mpi;
    size_t world = mpi->communicator_count;

    for (size_t i = 0; i < replay->group_count; i++)
        replay->groups[i].limit = INT64_MAX;
    for (size_t i = 0; i < mpi->communicator_count; i++) {
        replay->groups[i].first_side_count = mpi->communicators[i].first_side_count;
        for (size_t rank = 0; rank < mpi->communicators[i].member_count; rank++)
            if (join(replay, i, mpi->communicators[i].members[rank]) < 0)
                return -1;
    }
    for (size_t i = 0; i < mpi->process_count && mpi->processes[i].world != MPI_NONE; i++) {
        world += i > 0 && mpi->processes[i].world != mpi->processes[i - 1].world;
        if (join(replay, world, (int32_t)i) < 0)
            return -1;
    }
    return 0;
}

int collectives_start(struct replay *replay)
{
    const struct job_mpi *mpi = replay->mpi;
    struct arena *arena = &replay->arena;
    size_t count = mpi->communicator_count + 1, largest = 1;

    for (size_t i = 1; i < mpi->process_count; i++)
        count += mpi->processes[i].world != mpi->processes[i - 1].world;
    if (!(replay->groups = arena_alloc(arena, count, sizeof(struct group))))
        return -1;
    replay->group_count = count;
    if (form_groups(replay) < 0)
        return -1;
    for (size_t i = 0; i < count; i++)
        if (replay->groups[i].member_count > largest)
            largest = replay->groups[i].member_count;
    replay->members = arena_alloc(arena, largest, sizeof(*replay->members));
    replay->arrivals = arena_alloc(arena, largest, sizeof(struct operation *));
    replay->collective_roles = arena_alloc(arena, mpi->region_count + 1, sizeof(enum mpi_role));
    if (arena->failed)
        return -1;
    for (size_t i = 0; i < mpi->region_count; i++)
        replay->collective_roles[i] = blocking_role(&mpi->regions[i]);
    return 0;
}

void collectives_release(struct replay *replay)
{
    for (size_t i = 0; i < replay->group_count; i++)
        free(replay->groups[i].meetings);
}

static const struct trace_member *later(const struct trace_member *a, const struct trace_member *b)
{
    return !a || (b && b->enter_ns > a->enter_ns) ? b : a;
}

/* Where the source names no root, the wait is the one that the times bear out. The last to enter a
 * broadcast is taken for its root only if nobody left before. A reduction's root is the member
 * that waited longest and saw the last one enter. */
static const struct trace_member *likely_root(const struct trace_collective *collective,
                                              const struct trace_member *last)
{
    const struct trace_member *members = collective->members, *first_met = NULL;
    bool all_met = true;

    for (const struct trace_member *member = members; member < members + collective->member_count;
         member++) {
        if (member->leave_ns < last->enter_ns)
            all_met = false;
        else if (!first_met || member->enter_ns < first_met->enter_ns)
            first_met = member;
    }
    return collective->role == ROLE_ALL_TO_ONE ? first_met : all_met ? last : NULL;
}

static void resolve(struct replay *replay, const struct trace_collective *collective)
{
    const struct trace_member *members = collective->members, *last[2] = {NULL, NULL};
    const struct trace_member *root = NULL, *last_before = NULL;
    size_t split = collective->first_side_count;
    enum wait_kind kind = waits[collective->role].kind;

    for (size_t i = 0; i < collective->member_count; i++) {
        last[i < split] = later(last[i < split], &members[i]);
        if (members[i].process == collective->root)
            root = &members[i];
    }
    if (!root && last[0] && !split && (kind == WAIT_LATE_BROADCAST || kind == WAIT_EARLY_REDUCE))
        root = likely_root(collective, last[0]);
    for (size_t i = 0; i < collective->member_count; i++) {
        /* In an intercommunicator each side needs the other. */
        const struct trace_member *awaited = last[split && i >= split];
        if (kind == WAIT_LATE_BROADCAST)
            awaited = root && (!split || (i < split) != (root < members + split)) ? root : NULL;
        else if (kind == WAIT_EARLY_REDUCE && &members[i] != root)
            awaited = NULL;
        else if (kind == WAIT_EARLY_SCAN)
            awaited = last_before = later(last_before, &members[i]);
        if (!awaited)
            awaited = &members[i];
        replay->arrivals[i]->only_if_met = waits[collective->role].only_if_met;
        operation_resolve(replay, replay->arrivals[i], awaited == &members[i] ? WAIT_NONE : kind,
                          awaited->process, awaited->enter_ns);
    }
}

static void hold(struct replay *replay, const struct group *group, const struct meeting *meeting)
{
    struct trace_collective collective = {
        meeting->region, meeting->role,       MPI_NONE,
        replay->members, group->member_count, group->first_side_count};

    for (struct operation *arrival = meeting->arrivals; arrival; arrival = arrival->next) {
        replay->arrivals[arrival->ordinal] = arrival;
        replay->members[arrival->ordinal] =
            (struct trace_member){arrival->issue_ns, arrival->end_ns, arrival->bytes,
                                  replay->mpi->threads[arrival->thread].process};
        if (arrival->peer >= 0)
            collective.root = arrival->peer;
    }
    replay->totals.collectives += meeting->role != ROLE_FINALIZE;
    REPLAY_VISIT(replay, collective, &collective);
    resolve(replay, &collective);
}

static void drop(struct replay *replay, struct operation *operation, enum mpi_role role)
{
    replay->totals.partial_collectives += role != ROLE_FINALIZE;
    operation_resolve(replay, operation, WAIT_NONE, MPI_NONE, 0);
}

static struct meeting *meeting_at(const struct group *group, int64_t number)
{
    return &group->meetings[(size_t)number & (group->room - 1)];
}

static void set_limit(struct replay *replay, struct group *group, int64_t limit)
{
    if (limit < group->limit)
        group->limit = limit;
    while (group->end > group->limit && group->end > group->first) {
        struct meeting *meeting = meeting_at(group, --group->end);
        group->waiting -= meeting->count;
        while (meeting->arrivals) {
            struct operation *arrival = meeting->arrivals;
            meeting->arrivals = arrival->next;
            drop(replay, arrival, meeting->role);
        }
    }
}

static int open_meeting(struct group *group, enum mpi_role role, int32_t region)
{
    if ((size_t)(group->end - group->first) == group->room) {
        struct group larger = {.room = group->room ? 2 * group->room : 2};
        if (!(larger.meetings = calloc(larger.room, sizeof(struct meeting))))
            return -1;
        for (int64_t i = group->first; i < group->end; i++)
            *meeting_at(&larger, i) = *meeting_at(group, i);
        free(group->meetings);
        group->meetings = larger.meetings;
        group->room = larger.room;
    }
    *meeting_at(group, group->end++) = (struct meeting){.role = role, .region = region};
    return 0;
}

static void arrive(struct replay *replay, struct membership *membership,
                   struct operation *operation, int32_t region)
{
    struct group *group = &replay->groups[membership->communicator];
    enum mpi_role role = region >= 0 ? replay->collective_roles[region] : ROLE_OTHER;
    int64_t number = membership->entered++;

    /* Members that disagree on what it is are out of step, and stay so. */
    if (number < group->limit && number < group->end && meeting_at(group, number)->role != role)
        set_limit(replay, group, number);
    if (number < group->limit && number == group->end && open_meeting(group, role, region) < 0) {
        replay_out_of_memory(replay);
        set_limit(replay, group, number);
    }
    if (number >= group->limit) {
        drop(replay, operation, role);
        return;
    }

    struct meeting *meeting = meeting_at(group, number);
    operation->ordinal = membership->rank;
    operation->next = meeting->arrivals;
    meeting->arrivals = operation;
    group->waiting++;
    if (++meeting->count == group->member_count) {
        hold(replay, group, meeting);
        group->waiting -= group->member_count;
        group->first++;
    }
}

void collectives_enter(struct replay *replay, int32_t process, struct operation *operation,
                       const struct call *call)
{
    const struct process_state *state = &replay->processes[process];
    enum mpi_role role = call ? replay->collective_roles[call->span.region] : ROLE_OTHER;
    size_t low = 0, high = state->membership_count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        if (state->memberships[middle].communicator < operation->communicator)
            low = middle + 1;
        else
            high = middle;
    }
    /* Some sources give MPI_Finalize a detail, and it has been counted without one. */
    if (role != ROLE_FINALIZE && low < state->membership_count &&
        state->memberships[low].communicator == operation->communicator)
        arrive(replay, &state->memberships[low], operation, call ? call->span.region : MPI_NONE);
    else
        drop(replay, operation, role);
}

void collectives_finalize(struct replay *replay, int32_t process, struct call *call)
{
    const struct process_state *state = &replay->processes[process];
    struct membership *world =
        state->membership_count ? &state->memberships[state->membership_count - 1] : NULL;
    struct trace_event event = {.start_ns = call->span.start_ns, .peer = MPI_NONE};

    if (state->ended || !world || (size_t)world->communicator < replay->mpi->communicator_count)
        return;

    struct operation *operation =
        operation_create(replay, OPERATION_COLLECTIVE, call->span.thread, &event);
    if (!operation)
        return;
    operation->end_ns = call->span.end_ns;
    operation_complete(replay, operation, call);
    arrive(replay, world, operation, call->span.region);
}

void collectives_end_process(struct replay *replay, int32_t process)
{
    const struct process_state *state = &replay->processes[process];

    for (size_t i = 0; i < state->membership_count; i++)
        set_limit(replay, &replay->groups[state->memberships[i].communicator],
                  state->memberships[i].entered);
}

bool collectives_abandon_largest(struct replay *replay, size_t least)
{
    struct group *largest = NULL;

    for (size_t i = 0; i < replay->group_count; i++)
        if (replay->groups[i].waiting > (largest ? largest->waiting : least))
            largest = &replay->groups[i];
    if (largest)
        set_limit(replay, largest, largest->first);
    return largest != NULL;
}
