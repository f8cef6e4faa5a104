/* Turns the probe's blocks for one file into Darshan's counters. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "record/probe_view.h"

enum {
    COMMONEST = 4,
    MOST_VALUES = 4 * (PROBE_FIRST_VALUES + PROBE_LATER_VALUES), /* of all threads together */
};

/* Where each figure of one layer and direction goes. */
static const struct flow_places {
    int calls, bytes, max_byte, time, start, end;
} flow_places[PROBE_LAYERS][PROBE_DIRECTIONS] = {
    {{POSIX_READS, POSIX_BYTES_READ, POSIX_MAX_BYTE_READ, POSIX_F_READ_TIME,
      POSIX_F_READ_START_TIMESTAMP, POSIX_F_READ_END_TIMESTAMP},
     {POSIX_WRITES, POSIX_BYTES_WRITTEN, POSIX_MAX_BYTE_WRITTEN, POSIX_F_WRITE_TIME,
      POSIX_F_WRITE_START_TIMESTAMP, POSIX_F_WRITE_END_TIMESTAMP}},
    {{STDIO_READS, STDIO_BYTES_READ, STDIO_MAX_BYTE_READ, STDIO_F_READ_TIME,
      STDIO_F_READ_START_TIMESTAMP, STDIO_F_READ_END_TIMESTAMP},
     {STDIO_WRITES, STDIO_BYTES_WRITTEN, STDIO_MAX_BYTE_WRITTEN, STDIO_F_WRITE_TIME,
      STDIO_F_WRITE_START_TIMESTAMP, STDIO_F_WRITE_END_TIMESTAMP}},
};

static const struct pattern_places {
    int consecutive, sequential, first_size_class, longest_time, longest_size;
} pattern_places[PROBE_DIRECTIONS] = {
    {POSIX_CONSEC_READS, POSIX_SEQ_READS, POSIX_SIZE_READ_0_100, POSIX_F_MAX_READ_TIME,
     POSIX_MAX_READ_TIME_SIZE},
    {POSIX_CONSEC_WRITES, POSIX_SEQ_WRITES, POSIX_SIZE_WRITE_0_100, POSIX_F_MAX_WRITE_TIME,
     POSIX_MAX_WRITE_TIME_SIZE},
};

static const struct time_places {
    int meta, open_start, open_end, close_start, close_end;
} time_places[PROBE_LAYERS] = {
    {POSIX_F_META_TIME, POSIX_F_OPEN_START_TIMESTAMP, POSIX_F_OPEN_END_TIMESTAMP,
     POSIX_F_CLOSE_START_TIMESTAMP, POSIX_F_CLOSE_END_TIMESTAMP},
    {STDIO_F_META_TIME, STDIO_F_OPEN_START_TIMESTAMP, STDIO_F_OPEN_END_TIMESTAMP,
     STDIO_F_CLOSE_START_TIMESTAMP, STDIO_F_CLOSE_END_TIMESTAMP},
};

static const struct event_place {
    enum probe_event event;
    bool is_own;
    int counter;
} event_places[] = {
    {PROBE_OPEN, false, POSIX_OPENS},
    {PROBE_FILENO, false, POSIX_OPENS},
    {PROBE_FILENO, false, POSIX_FILENOS},
    {PROBE_DUP, false, POSIX_OPENS},
    {PROBE_DUP, false, POSIX_DUPS},
    {PROBE_SEEK, false, POSIX_SEEKS},
    {PROBE_STAT, false, POSIX_STATS},
    {PROBE_MMAP, false, POSIX_MMAPS},
    {PROBE_FSYNC, false, POSIX_FSYNCS},
    {PROBE_FDSYNC, false, POSIX_FDSYNCS},
    {PROBE_RENAME_SOURCE, false, POSIX_RENAME_SOURCES},
    {PROBE_RENAME_TARGET, false, POSIX_RENAME_TARGETS},
    {PROBE_UNLINK, true, SONDE_UNLINKS},
    {PROBE_MKDIR, true, SONDE_MKDIRS},
    {PROBE_READDIR, true, SONDE_READDIRS},
    {PROBE_OTHER, true, SONDE_OTHER_META},
    {PROBE_FAILED, true, SONDE_FAILED_CALLS},
    {PROBE_FOPEN, false, STDIO_OPENS},
    {PROBE_FDOPEN, false, STDIO_OPENS},
    {PROBE_FDOPEN, false, STDIO_FDOPENS},
    {PROBE_FSEEK, false, STDIO_SEEKS},
    {PROBE_FFLUSH, false, STDIO_FLUSHES},
};

struct value_set {
    struct probe_value values[MOST_VALUES];
    size_t count;
};

/* One file's records while they are being added up. */
struct gathering {
    struct probe_view *view;
    struct probe_scale scale;
    int64_t flows_left; /* no more than fit in the file, however they are linked */
    struct io_file records[PROBE_LAYERS];
    bool is_used[PROBE_LAYERS];
    struct value_set sets[PROBE_MEASURES];
};

static void add(struct gathering *all, int64_t *counter, int64_t count)
{
    *counter = probe_view_sum(all->view, *counter, count);
}

static double duration_s(struct gathering *all, int64_t ticks)
{
    return (double)probe_view_count(all->view, ticks) * all->scale.s_per_tick;
}

static void add_span(const struct gathering *all, double *start_s, double *end_s,
                     struct probe_span span)
{
    if (span.start == 0)
        return;
    double from_s = probe_moment_s(&all->scale, span.start);
    *start_s = *end_s > 0 ? fmin(*start_s, from_s) : from_s;
    *end_s = fmax(*end_s, fmax(from_s, span.end ? probe_moment_s(&all->scale, span.end) : 0));
}

static void add_values(struct gathering *all, struct value_set *set,
                       const struct probe_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        int64_t value = PROBE_LOAD(values[i].value);
        size_t at = 0;
        if (value <= 0)
            return;
        while (at < set->count && set->values[at].value != value)
            at++;
        if (at == MOST_VALUES)
            continue;
        if (at == set->count)
            set->values[set->count++] = (struct probe_value){value, 0};
        add(all, &set->values[at].count, PROBE_LOAD(values[i].count));
    }
}

static int commonest_first(const void *left, const void *right)
{
    const struct probe_value *a = left, *b = right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->value < b->value) - (a->value > b->value);
}

void probe_put_commonest(struct probe_value *values, size_t count, int64_t *counters)
{
    qsort(values, count, sizeof(*values), commonest_first);
    for (size_t i = 0; i < count && i < COMMONEST; i++) {
        counters[i] = values[i].value;
        counters[COMMONEST + i] = values[i].count;
    }
}

static void put_commonest(struct value_set *set, int64_t *counters)
{
    probe_put_commonest(set->values, set->count, counters);
}

static void add_pattern(struct gathering *all, const struct probe_pattern *pattern,
                        const struct pattern_places *places)
{
    struct io_file *record = &all->records[PROBE_POSIX];
    int64_t *counters = record->counters, consecutive = PROBE_LOAD(pattern->consecutive);
    const struct probe_later_values *later =
        probe_view_block(all->view, PROBE_LOAD(pattern->later_values), sizeof(*later));

    add(all, &counters[places->consecutive], consecutive);
    add(all, &counters[places->sequential], consecutive);
    add(all, &counters[places->sequential], PROBE_LOAD(pattern->strided));
    add(all, &counters[POSIX_RW_SWITCHES], PROBE_LOAD(pattern->switches));
    add(all, &counters[POSIX_MEM_NOT_ALIGNED], PROBE_LOAD(pattern->memory_unaligned));
    add(all, &counters[POSIX_FILE_NOT_ALIGNED], PROBE_LOAD(pattern->file_unaligned));
    for (int i = 0; i < PROBE_SIZE_CLASSES; i++)
        add(all, &counters[places->first_size_class + i], PROBE_LOAD(pattern->size_classes[i]));
    double longest_s = duration_s(all, PROBE_LOAD(pattern->longest_ticks));
    if (longest_s > record->timers[places->longest_time]) {
        record->timers[places->longest_time] = longest_s;
        counters[places->longest_size] =
            probe_view_count(all->view, PROBE_LOAD(pattern->longest_bytes));
    }
    for (int measure = 0; measure < PROBE_MEASURES; measure++) {
        add_values(all, &all->sets[measure], pattern->values[measure], PROBE_FIRST_VALUES);
        if (later)
            add_values(all, &all->sets[measure], later->values[measure], PROBE_LATER_VALUES);
    }
}

static void add_flow(struct gathering *all, const struct probe_flow *flow)
{
    uint32_t layer = (uint32_t)PROBE_LOAD(flow->layer);
    uint32_t direction = (uint32_t)PROBE_LOAD(flow->direction);

    if (layer >= PROBE_LAYERS || direction >= PROBE_DIRECTIONS) {
        all->view->is_damaged = true;
        return;
    }
    const struct flow_places *places = &flow_places[layer][direction];
    struct io_file *record = &all->records[layer];
    int64_t end_byte = PROBE_LOAD(flow->end_byte);
    all->is_used[layer] = true;
    add(all, &record->counters[places->calls], PROBE_LOAD(flow->calls));
    add(all, &record->counters[places->bytes], PROBE_LOAD(flow->bytes));
    if (end_byte > record->counters[places->max_byte])
        record->counters[places->max_byte] = end_byte - 1;
    record->timers[places->time] += duration_s(all, PROBE_LOAD(flow->ticks));
    add_span(all, &record->timers[places->start], &record->timers[places->end],
             PROBE_COPY(probe_span, flow->span));

    int64_t link = (const char *)flow - all->view->bytes;
    if (layer == PROBE_POSIX && probe_view_block(all->view, link, sizeof(struct probe_pattern)))
        add_pattern(all, (const struct probe_pattern *)flow, &pattern_places[direction]);
}

static void add_events(struct gathering *all, const struct probe_file *file)
{
    for (int event = 0; event < PROBE_EVENTS; event++)
        all->is_used[event >= PROBE_FOPEN] |= PROBE_LOAD(file->events[event]) != 0;
    for (size_t i = 0; i < ARRAY_LENGTH(event_places); i++) {
        const struct event_place *place = &event_places[i];
        struct io_file *record = &all->records[place->event >= PROBE_FOPEN];
        add(all, &(place->is_own ? record->own_counters : record->counters)[place->counter],
            PROBE_LOAD(file->events[place->event]));
    }
    for (int layer = 0; layer < PROBE_LAYERS; layer++) {
        const struct time_places *places = &time_places[layer];
        struct probe_event_times times = PROBE_COPY(probe_event_times, file->times[layer]);
        double *timers = all->records[layer].timers, sync_s = duration_s(all, times.sync_ticks);
        timers[places->meta] = duration_s(all, times.meta_ticks);
        timers[flow_places[layer][PROBE_WRITE].time] += sync_s;
        if (layer == PROBE_POSIX)
            all->records[layer].own_timers[SONDE_F_SYNC_TIME] = sync_s;
        add_span(all, &timers[places->open_start], &timers[places->open_end], times.opens);
        add_span(all, &timers[places->close_start], &timers[places->close_end], times.closes);
    }
}

static void gather(struct gathering *all, const struct probe_file *file, int64_t first_flow,
                   const char *name)
{
    struct probe_view *view = all->view;
    struct io_process process = {view->identity.rank, view->identity.pid, NULL};

    for (int layer = 0; layer < PROBE_LAYERS; layer++) {
        all->records[layer] = (struct io_file){.module = layer == PROBE_POSIX ? IO_POSIX : IO_STDIO,
                                               .path = name,
                                               .process = process,
                                               .has_own = true};
        all->is_used[layer] = false;
    }
    all->sets[PROBE_SIZES].count = all->sets[PROBE_STRIDES].count = 0;
    add_events(all, file);
    for (const struct probe_flow *flow = probe_view_block(view, first_flow, sizeof(*flow));
         flow && all->flows_left-- > 0;
         flow = probe_view_next(view, flow, PROBE_LOAD(flow->next), sizeof(*flow)))
        add_flow(all, flow);

    int64_t *counters = all->records[PROBE_POSIX].counters,
            block_bytes = PROBE_LOAD(file->block_bytes);
    counters[POSIX_MODE] = PROBE_LOAD(file->mode) & 0177777;
    counters[POSIX_MEM_ALIGNMENT] = PROBE_MEMORY_ALIGNMENT;
    counters[POSIX_FILE_ALIGNMENT] = block_bytes > 0 ? block_bytes : -1;
    put_commonest(&all->sets[PROBE_SIZES], &counters[POSIX_ACCESS1_ACCESS]);
    put_commonest(&all->sets[PROBE_STRIDES], &counters[POSIX_STRIDE1_STRIDE]);
    struct io_file *first = &all->records[all->is_used[PROBE_POSIX] ? PROBE_POSIX : PROBE_STDIO];
    add(all, &first->own_counters[SONDE_FOLDED_FILES], PROBE_LOAD(file->folded_files));
}

int probe_view_files(struct probe_view *view, const struct probe_timeline *timeline,
                     const struct io_visitor *visitor, struct error *error)
{
    const struct probe_file *file =
        probe_view_first(view, offsetof(struct probe_header, files), sizeof(*file));
    struct gathering all = {.view = view, .scale = probe_view_scale(view, timeline)};
    char name[PROBE_NAME_BYTES];

    all.flows_left = view->size / (int64_t)sizeof(struct probe_flow);
    for (; file; file = probe_view_next(view, file, PROBE_LOAD(file->next), sizeof(*file))) {
        int64_t link = (const char *)file - view->bytes, first_flow = PROBE_LOAD(file->flows);
        if (first_flow >= view->size && !view->is_damaged) { /* the file has grown meanwhile */
            if (!probe_view_refresh(view) || !(file = probe_view_block(view, link, sizeof(*file))))
                break;
            all.flows_left = view->size / (int64_t)sizeof(struct probe_flow);
        }
        if (!probe_view_name(view, link, name))
            continue;
        gather(&all, file, first_flow, name);
        for (int layer = 0; layer < PROBE_LAYERS; layer++)
            if (all.is_used[layer] &&
                visitor->file(visitor->context, &all.records[layer], error) < 0)
                return -1;
    }
    view->is_damaged |= all.flows_left < 0;
    return 0;
}
