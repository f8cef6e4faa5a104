#include "store/io_codec.h"

#include <math.h>
#include <string.h>

#include "wire/fields.h"

enum {
    /* An event's kind is its module times this, plus its call. */
    KINDS_PER_MODULE = 32
};

void io_codec_put_status(struct buffer *out, const struct io_status *status)
{
    fields_put_integer(out, "probed", status->probed);
    fields_put_integer(out, "traced", status->traced);
    fields_put_integer(out, "ranks", status->ranks);
    fields_put_integer(out, "lost_files", status->lost_files);
    fields_put_integer(out, "uncounted_calls", status->uncounted_calls);
    fields_put_integer(out, "lost_events", status->lost_events);
    fields_put_integer(out, "events_past_limit", status->events_past_limit);
    fields_put_integer(out, "side_threads_ms", status->side_threads_ms);
    fields_put_text(out, "unavailable", status->unavailable);
    fields_put_text(out, "warning", status->warning);
}

struct io_status io_codec_read_status(struct bytes fields)
{
    return (struct io_status){
        .probed = fields_integer(fields, "probed"),
        .traced = fields_integer(fields, "traced"),
        .ranks = fields_integer(fields, "ranks"),
        .lost_files = fields_integer(fields, "lost_files"),
        .uncounted_calls = fields_integer(fields, "uncounted_calls"),
        .lost_events = fields_integer(fields, "lost_events"),
        .events_past_limit = fields_integer(fields, "events_past_limit"),
        .side_threads_ms = fields_integer(fields, "side_threads_ms"),
        .unavailable = fields_text(fields, "unavailable"),
        .warning = fields_text(fields, "warning"),
    };
}

static int64_t to_ns(double time_s)
{
    return fabs(time_s) < 9e9 ? llround(time_s * 1e9) : 0;
}

/* For each value but 0, how far on it lies and the value; then a 0. */
static void put_sparse(struct buffer *out, const int64_t *values, size_t count)
{
    uint8_t encoded[IO_MAX_HEAT_BINS * (2 + VARINT_MAX_BYTES) + 1], *end = encoded;

    _Static_assert((int)POSIX_COUNTER_COUNT <= (int)IO_MAX_HEAT_BINS, "heat is the longest list");
    for (size_t place = 1, last = 0; place <= count; place++) {
        if (values[place - 1]) {
            end =
                varint_write(varint_write(end, place - last), zigzag((uint64_t)values[place - 1]));
            last = place;
        }
    }
    *end++ = 0;
    buffer_append(out, encoded, (size_t)(end - encoded));
}

/* Skips what a newer Sonde has added at the end. */
static void take_sparse(struct bytes *in, int64_t *values, size_t count)
{
    memset(values, 0, count * sizeof(*values));
    for (uint64_t place = 0, step; (step = bytes_take_varint(in));) {
        int64_t value = bytes_take_signed(in);
        if ((place += step) - 1 < count)
            values[place - 1] = value;
    }
}

static void put_timers(struct buffer *out, const double *timers, size_t count)
{
    int64_t times_ns[POSIX_TIMER_COUNT] = {0};

    for (size_t i = 0; i < count; i++)
        times_ns[i] = timers[i] != 0 ? to_ns(timers[i]) : 0;
    put_sparse(out, times_ns, count);
}

static void take_timers(struct bytes *in, double *timers, size_t count)
{
    int64_t times_ns[POSIX_TIMER_COUNT];

    take_sparse(in, times_ns, count);
    for (size_t i = 0; i < count; i++)
        timers[i] = (double)times_ns[i] / 1e9;
}

void io_codec_put_counters(struct buffer *out, const struct io_file *file)
{
    const struct counter_names *names = &io_module_names[file->module];

    put_sparse(out, file->counters, names->counter_count);
    put_timers(out, file->timers, names->timer_count);
    if (file->has_own) {
        put_sparse(out, file->own_counters, SONDE_COUNTER_COUNT);
        put_timers(out, file->own_timers, SONDE_TIMER_COUNT);
    }
}

int io_codec_read_counters(struct bytes in, struct io_file *file)
{
    take_sparse(&in, file->counters, POSIX_COUNTER_COUNT);
    take_timers(&in, file->timers, POSIX_TIMER_COUNT);
    if ((file->has_own = in.length > 0)) {
        take_sparse(&in, file->own_counters, SONDE_COUNTER_COUNT);
        take_timers(&in, file->own_timers, SONDE_TIMER_COUNT);
    }
    return in.failed ? -1 : 0;
}

void io_codec_put_bins(struct buffer *out, const struct io_heat *heat)
{
    bytes_put_signed(out, to_ns(heat->start_s));
    bytes_put_signed(out, to_ns(heat->bin_s));
    bytes_put_varint(out, heat->bin_count);
    put_sparse(out, heat->read_bytes, heat->bin_count);
    put_sparse(out, heat->written_bytes, heat->bin_count);
}

int io_codec_read_bins(struct bytes in, struct io_heat *heat, int64_t room[2][IO_MAX_HEAT_BINS])
{
    heat->start_s = (double)bytes_take_signed(&in) / 1e9;
    heat->bin_s = (double)bytes_take_signed(&in) / 1e9;
    heat->bin_count = (size_t)bytes_take_varint(&in);
    take_sparse(&in, room[0], IO_MAX_HEAT_BINS);
    take_sparse(&in, room[1], IO_MAX_HEAT_BINS);
    heat->read_bytes = room[0];
    heat->written_bytes = room[1];
    return in.failed || heat->bin_count > IO_MAX_HEAT_BINS || !(heat->bin_s > 0) ? -1 : 0;
}

void io_codec_put_key(struct buffer *out, uint32_t number, enum io_module module,
                      const struct io_process *process)
{
    bytes_put_varint(out, number);
    bytes_put_varint(out, module);
    bytes_put_signed(out, process->pid);
    bytes_put_signed(out, process->rank);
}

bool io_codec_take_key(struct bytes *in, uint32_t *number, enum io_module *module,
                       struct io_process *process)
{
    *number = (uint32_t)bytes_take_varint(in);
    uint64_t stored_module = bytes_take_varint(in);
    process->pid = (int32_t)bytes_take_signed(in);
    process->rank = (int32_t)bytes_take_signed(in);
    *module = stored_module < IO_MODULE_COUNT ? (enum io_module)stored_module : IO_POSIX;
    return stored_module < IO_MODULE_COUNT;
}

void io_codec_add_operation(struct events *events, const struct io_operation *operation)
{
    int64_t start_ns = to_ns(operation->start_s);
    const int64_t values[EVENT_COLUMN_COUNT] = {
        [EVENT_DURATION_NS] = to_ns(operation->end_s) - start_ns,
        [EVENT_THREAD] = operation->thread,
        [EVENT_KIND] = (int64_t)operation->module * KINDS_PER_MODULE + operation->call,
        [EVENT_OFFSET] = operation->offset,
        [EVENT_BYTES] = operation->bytes,
    };

    events->head.family = EVENTS_IO;
    events->head.pid = operation->process.pid;
    events->head.rank = operation->process.rank;
    events_add(events, start_ns, values, operation->path);
}

bool io_codec_read_operation(const struct events *events, size_t row,
                             struct io_operation *operation)
{
    uint64_t kind = (uint64_t)events->columns[EVENT_KIND][row];

    if (kind / KINDS_PER_MODULE >= IO_MODULE_COUNT || kind % KINDS_PER_MODULE >= IO_CALL_COUNT)
        return false;
    operation->module = (enum io_module)(kind / KINDS_PER_MODULE);
    operation->call = (enum io_call)(kind % KINDS_PER_MODULE);
    operation->path = events_subject(events, row);
    operation->process.pid = (int32_t)events->head.pid;
    operation->process.rank = (int32_t)events->head.rank;
    operation->thread = events->columns[EVENT_THREAD][row];
    operation->offset = events->columns[EVENT_OFFSET][row];
    operation->bytes = events->columns[EVENT_BYTES][row];
    operation->start_s = (double)events->starts_ns[row] / 1e9;
    operation->end_s = operation->start_s + (double)events->columns[EVENT_DURATION_NS][row] / 1e9;
    return true;
}
