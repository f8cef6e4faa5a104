#include "probe/io/call.h"

#include <fcntl.h>

#include "probe/io/trace.h"
#include "probe/memory.h"
#include "probe/tallies.h"

enum {
    ASKS_SERVER = 1, /* a metadata call, as the series counts them */
    OPENS = 2,
    CLOSES = 4,
    SYNCS = 8,
};

static const uint8_t traits[PROBE_EVENTS] = {
    [PROBE_OPEN] = OPENS | ASKS_SERVER,
    [PROBE_DUP] = OPENS,
    [PROBE_CLOSE] = CLOSES | ASKS_SERVER,
    [PROBE_STAT] = ASKS_SERVER,
    [PROBE_FSYNC] = SYNCS,
    [PROBE_FDSYNC] = SYNCS,
    [PROBE_RENAME_SOURCE] = ASKS_SERVER,
    [PROBE_UNLINK] = ASKS_SERVER,
    [PROBE_MKDIR] = ASKS_SERVER,
    [PROBE_OTHER] = ASKS_SERVER,
    [PROBE_FAILED] = ASKS_SERVER,
    [PROBE_FOPEN] = OPENS | ASKS_SERVER,
    [PROBE_FDOPEN] = OPENS,
    [PROBE_FCLOSE] = CLOSES | ASKS_SERVER,
    [PROBE_FFLUSH] = SYNCS,
};

static void count_event(const struct call *call, enum probe_event event)
{
    enum probe_layer layer = event >= PROBE_FOPEN ? PROBE_STDIO : PROBE_POSIX;
    struct file *file = call->file;

    if (call->is_storage && traits[event] & ASKS_SERVER)
        own_add(&call->thread->totals->meta_calls, 1);
    if (!file) {
        probe_count_lost_call();
        return;
    }
    struct probe_event_times *times = &file->shared->times[layer];
    int64_t *counted_until = file->counted_until[layer];
    ATOMIC_ADD(file->shared->events[event], 1);
    if (traits[event] & SYNCS)
        ATOMIC_ADD(times->sync_ticks, call_own_ticks(call, &counted_until[PROBE_WRITE]));
    else
        ATOMIC_ADD(times->meta_ticks, call_own_ticks(call, &counted_until[PROBE_DIRECTIONS]));
    if (traits[event] & (OPENS | CLOSES))
        tally_span(traits[event] & OPENS ? &times->opens : &times->closes, call->start, call->end);
    if (probe.settings.trace)
        trace_add(call->thread, file, event, -1, -1, call->start, call->end);
}

void call_begin(struct call *call, int fd, enum probe_layer layer)
{
    if (call_attach(call, fd, layer))
        call_start_clock(call);
}

void call_end(struct call *call, enum probe_event event, int64_t result)
{
    if (!call->thread)
        return;
    call_stop_clock(call);
    if (result >= 0)
        count_event(call, event);
}

void call_begin_close(struct call *call, int fd, enum probe_layer layer)
{
    struct descriptor *descriptor = descriptor_find(fd);

    call->thread = NULL;
    if (!probe_is_running() || probe_is_guest() || !descriptor)
        return;
    /* What a process inherits and only closes is not worth a record. */
    struct file *file = ACQUIRE(descriptor->ready_epochs[layer]) == probe_epoch()
                            ? ACQUIRE(descriptor->files[layer])
                            : ACQUIRE(descriptor->named);
    uint8_t kind = LOAD(descriptor->kind);
    if (file && file->epoch == probe_epoch()) {
        call->thread = probe_thread();
        call->file = file;
        call->layer = layer;
        call->is_storage =
            kind == DESCRIPTOR_STORAGE || (kind == DESCRIPTOR_NAMED && file->is_storage);
    }
    descriptor_forget(descriptor);
    if (call->thread)
        call_start_clock(call);
}

void call_begin_named(struct call *call, enum probe_layer layer)
{
    call->thread = probe_thread();
    call->file = NULL;
    call->layer = layer;
    call->is_storage = true; /* until the call has shown that its name can be read */
    if (call->thread)
        call_start_clock(call);
}

/* Whether the kernel refused the call before it looked the name up, which may then be no string. */
static bool is_malformed(const char *name)
{
    return !name || errno == EFAULT || errno == EINVAL || errno == ENOSYS || errno == EBADF ||
           errno == ENAMETOOLONG;
}

static void stop_named(struct call *call)
{
    call->is_storage = false;
    call_stop_clock(call);
    STORE(call->thread->totals->busy[call->layer].since, 0);
}

static void count_named(struct call *call, enum probe_event event, struct file *file)
{
    call->file = file;
    call->is_storage = !file || file->is_storage;
    if (call->is_storage)
        probe_busy_end(&call->thread->totals->busy[call->layer], call->end - call->start);
    count_event(call, event);
}

void call_end_named(struct call *call, enum probe_event event, int directory_fd, const char *name,
                    int64_t result)
{
    if (!call->thread)
        return;
    stop_named(call);
    if (result < 0) {
        if (!is_malformed(name))
            count_named(call, PROBE_FAILED,
                        descriptor_resolve(call->thread, directory_fd, name, NAME_PARENT, -1));
    } else if ((name && name[0]) || directory_fd == AT_FDCWD) {
        count_named(call, event,
                    descriptor_resolve(call->thread, directory_fd, name, NAME_ITSELF, -1));
    } else if (call_attach(call, directory_fd, PROBE_POSIX)) {
        count_named(call, event, call->file);
    }
}

void call_end_open(struct call *call, enum probe_event event, int directory_fd, const char *name,
                   int flags, unsigned mode, int fd)
{
    if (fd < 0) {
        call_end_named(call, event, directory_fd, name, fd);
        return;
    }
    if (!call->thread) {
        descriptors_forget((unsigned)fd, (unsigned)fd);
        return;
    }
    stop_named(call);
    /* Opening a named pipe waits for its other end, which is not the file system's doing. */
    if (call->end - call->start > probe.rough_ticks_per_ms &&
        call->thread->epoch == probe_epoch() && descriptor_is_channel(fd))
        call->start = call->end;

    bool is_nameless = !name || (flags & O_TMPFILE) == O_TMPFILE;
    if (is_nameless)
        descriptors_forget((unsigned)fd, (unsigned)fd);
    struct file *file = is_nameless
                            ? descriptor_resolve(call->thread, fd, NULL, NAME_ITSELF, -1)
                            : descriptor_resolve(call->thread, directory_fd, name, NAME_OPENED, fd);
    descriptor_opened(fd, file, flags);
    if (file && event == PROBE_OPEN) {
        STORE(file->last_byte[PROBE_READ], 0);
        STORE(file->last_byte[PROBE_WRITE], 0);
        if (mode != 0)
            STORE(file->shared->mode, (int32_t)mode);
    }
    count_named(call, event, file);
}

void call_end_rename(struct call *call, int from_fd, const char *from, int to_fd, const char *to,
                     int result)
{
    call_end_named(call, PROBE_RENAME_SOURCE, from_fd, from, result);
    if (!call->thread || result < 0)
        return;
    struct file *target = descriptor_resolve(call->thread, to_fd, to, NAME_ITSELF, -1);
    if (!target)
        return;
    ATOMIC_ADD(target->shared->events[PROBE_RENAME_TARGET], 1);
    if (call->file && LOAD(target->shared->renamed_from) == 0)
        RELEASE(target->shared->renamed_from, call->file->link);
}
