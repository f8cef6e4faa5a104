/* MPE's event ids: what each means in this process, and logging them as the probe's states. */
#include "compat/mpe/events.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

#include "compat/mpe/engine.h"
#include "compat/mpe/payload.h"
#include "probe/machine.h"
#include "probe/memory.h"
#include "probe/words.h"
#include "wire/probe_mpi.h"

enum {
    FIRST_STATE_ID = 600,
    FIRST_SOLO_ID = 5000,
    /* Twice the two ids of each of the probe's regions. Only the pages in use take memory. */
    ID_SLOTS = 1 << 18,
    NAME_BYTES = 32,
    FORMAT_BYTES = 64,
    COLOUR_BYTES = 32,
};

enum role {
    UNUSED,
    LOOSE, /* another rank may describe it, or this one later */
    INSTANT,
    START,
    END,
    BOTH_ENDS,
};

/* Changed only under the lock. All but the name is read without it. */
struct meaning {
    _Atomic enum role role;
    _Atomic int32_t region;
    int32_t id;
    char name[NAME_BYTES], format[FORMAT_BYTES];
};

static struct meaning *_Atomic meanings;
static size_t meaning_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int next_state_id = FIRST_STATE_ID, next_solo_id = FIRST_SOLO_ID;

/* The id's slot, or the unused one where it would go. NULL before the first id. */
static struct meaning *slot_of(int32_t id)
{
    struct meaning *slots = meanings;
    size_t at = (uint32_t)id % ID_SLOTS;

    while (slots && slots[at].role != UNUSED && slots[at].id != id)
        at = (at + 1) % ID_SLOTS;
    return slots ? &slots[at] : NULL;
}

/* One thread may describe an event while another logs it. The last byte of a format stays NUL. */
static void copy_format(char out[FORMAT_BYTES], const char *format)
{
    char byte = 1;

    for (size_t i = 0; byte && i + 1 < FORMAT_BYTES; i++)
        STORE(out[i], byte = LOAD(format[i]));
}

/* Needs the lock. NULL if there is no room. */
static struct meaning *give_meaning(int32_t id, enum role role, int32_t region, const char *name,
                                    const char *format)
{
    if (!meanings)
        meanings = probe_map_private(ID_SLOTS * sizeof(struct meaning));
    struct meaning *meaning = slot_of(id);
    if (!meaning || (meaning->role == UNUSED && meaning_count++ >= ID_SLOTS / 2))
        return NULL;
    if (name && *name && role != LOOSE && *meaning->name && meaning->region != region)
        log_warn("the event id %d is described for \"%s\" and then for \"%.31s\", which it now is",
                 id, meaning->name, name);
    if (name)
        words_put_some(meaning->name, name, sizeof(meaning->name) - 1);
    copy_format(meaning->format, format ? format : "");
    if (meaning->role == UNUSED)
        meaning->id = id;
    meaning->region = region;
    meaning->role = role;
    return meaning;
}

static void describe_region(int32_t region, const char *name, const char *colour,
                            const char *format)
{
    char plain[COLOUR_BYTES] = "";

    /* A stipple may follow. */
    if (colour)
        words_put_some(plain, colour, sizeof(plain) - 1);
    *strchrnul(plain, ':') = '\0';
    engine.describe(region, name, plain, format);
}

/* Gives the state's region. */
static int32_t pair_ids(int32_t start, int32_t end, const char *name, const char *format)
{
    int32_t region = engine.region_with_id(probe_mpi_state_id(start, end), false);

    pthread_mutex_lock(&lock);
    /* A format is for what comes with the end. */
    if (start != end)
        give_meaning(start, START, region, name, NULL);
    give_meaning(end, start == end ? BOTH_ENDS : END, region, name, format);
    pthread_mutex_unlock(&lock);
    return region;
}

int MPE_Log_get_event_number(void)
{
    return next_state_id++;
}

int MPE_Log_get_solo_eventID(int *id)
{
    *id = next_solo_id++;
    return MPE_LOG_OK;
}

int MPE_Log_get_state_eventIDs(int *start_id, int *end_id)
{
    int start = atomic_fetch_add(&next_state_id, 2);

    /* Past 2,200 states, the two series would meet. */
    if (start + 1 >= FIRST_SOLO_ID)
        start = atomic_fetch_add(&next_solo_id, 2);
    *start_id = start;
    *end_id = start + 1;
    engine_prepare();
    pair_ids(start, start + 1, NULL, NULL);
    return MPE_LOG_OK;
}

int MPE_Describe_info_state(int start_id, int end_id, const char *name, const char *colour,
                            const char *format)
{
    if (!log_is_open())
        return MPE_LOG_NOT_INITIALIZED;
    describe_region(pair_ids(start_id, end_id, name, format), name, colour, format);
    return MPE_LOG_OK;
}

int MPE_Describe_info_event(int id, const char *name, const char *colour, const char *format)
{
    if (!log_is_open())
        return MPE_LOG_NOT_INITIALIZED;
    int32_t region = engine.region_with_id(id, true);
    pthread_mutex_lock(&lock);
    give_meaning(id, INSTANT, region, name, format);
    pthread_mutex_unlock(&lock);
    describe_region(region, name, colour, format);
    return MPE_LOG_OK;
}

int MPE_Describe_state(int start_id, int end_id, const char *name, const char *colour)
{
    return MPE_Describe_info_state(start_id, end_id, name, colour, NULL);
}

int MPE_Describe_event(int id, const char *name, const char *colour)
{
    return MPE_Describe_info_event(id, name, colour, NULL);
}

/* States and events are a thread's, whatever the communicator. */
int MPE_Describe_comm_state(MPI_Comm communicator, int start_id, int end_id, const char *name,
                            const char *colour, const char *format)
{
    (void)communicator;
    return MPE_Describe_info_state(start_id, end_id, name, colour, format);
}

int MPE_Describe_comm_event(MPI_Comm communicator, int id, const char *name, const char *colour,
                            const char *format)
{
    (void)communicator;
    return MPE_Describe_info_event(id, name, colour, format);
}

static const struct meaning *meaning_of(int32_t id)
{
    const struct meaning *meaning = slot_of(id);

    if (LIKELY(meaning && meaning->role != UNUSED && meaning->id == id))
        return meaning;
    pthread_mutex_lock(&lock);
    meaning = slot_of(id);
    if (!meaning || meaning->role == UNUSED)
        meaning = give_meaning(id, LOOSE, engine.region_with_id(id, true), NULL, NULL);
    pthread_mutex_unlock(&lock);
    return meaning;
}

static void leave(const struct meaning *meaning, const char *payload)
{
    int unclosed = engine.leave(meaning->region, payload);

    if (LIKELY(unclosed == 0))
        return;
    pthread_mutex_lock(&lock);
    const char *name = *meaning->name ? meaning->name : "a state";
    if (unclosed < 0)
        log_warn("the event %d ends %s, which has not begun; it is left out", meaning->id, name);
    else
        log_warn("the event %d ends %s while a state inside it is open, which now ends too",
                 meaning->id, name);
    pthread_mutex_unlock(&lock);
}

static void log_loose(const struct meaning *meaning, const char *payload, const void *site)
{
    const struct meaning *before = slot_of((int32_t)((uint32_t)meaning->id - 1));

    engine.loose_event(meaning->region,
                       before->role == LOOSE ? before->region : SONDE_PROBE_NO_REGION, payload,
                       site);
}

static bool take_payload(const struct meaning *meaning, MPE_LOG_BYTES out, const char *given,
                         size_t room)
{
    char format[FORMAT_BYTES] = "";

    copy_format(format, meaning->format);
    return payload_copy(out, given, room, format);
}

int events_log(int id, const char *given, size_t room, const void *site)
{
    MPE_LOG_BYTES copy;

    if (!log_is_open())
        return MPE_LOG_NOT_INITIALIZED;
    const struct meaning *meaning = meaning_of(id);
    if (!meaning)
        return MPE_LOG_NO_MEMORY;
    const char *payload = given && take_payload(meaning, copy, given, room) ? copy : NULL;
    enum role role = meaning->role;
    if (role == END || (role == BOTH_ENDS && engine.is_inside(meaning->region)))
        leave(meaning, payload);
    else if (role == START || role == BOTH_ENDS)
        engine.enter(meaning->region, payload, site);
    else if (role == INSTANT)
        engine.instant(meaning->region, payload, site);
    else
        log_loose(meaning, payload, site);
    return MPE_LOG_OK;
}

int MPE_Log_event(int id, int data, const char *payload)
{
    (void)data;
    return events_log(id, payload, SIZE_MAX, __builtin_return_address(0));
}

int MPE_Log_bare_event(int id)
{
    return events_log(id, NULL, 0, __builtin_return_address(0));
}

int MPE_Log_info_event(int id, const char *payload)
{
    return events_log(id, payload, SIZE_MAX, __builtin_return_address(0));
}

int MPE_Log_comm_event(MPI_Comm communicator, int id, const char *payload)
{
    (void)communicator;
    return events_log(id, payload, SIZE_MAX, __builtin_return_address(0));
}

static int log_message(bool is_send, const MPI_Comm *communicator, int peer, int tag, int bytes)
{
    if (!log_is_open())
        return MPE_LOG_NOT_INITIALIZED;
    engine.mark_message(is_send, communicator, peer, tag, bytes);
    return MPE_LOG_OK;
}

int MPE_Log_send(int peer, int tag, int bytes)
{
    return log_message(true, NULL, peer, tag, bytes);
}

int MPE_Log_receive(int peer, int tag, int bytes)
{
    return log_message(false, NULL, peer, tag, bytes);
}

int MPE_Log_comm_send(MPI_Comm communicator, int peer, int tag, int bytes)
{
    return log_message(true, &communicator, peer, tag, bytes);
}

int MPE_Log_comm_receive(MPI_Comm communicator, int peer, int tag, int bytes)
{
    return log_message(false, &communicator, peer, tag, bytes);
}
