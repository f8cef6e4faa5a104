#include "model/io_combine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "model/io.h"

enum {
    COMMON_VALUES = 4,
    TIMESTAMPS = 4,
    NONE = 0, /* the first counter of each module is a plain sum, so it has no other role */
};

/* Where each module keeps what is not simply added up. Most are the first of several in a row. */
static const struct roles {
    size_t read_bytes, written_bytes, last_bytes, slowest_call_bytes, ranks;
    size_t settings[4], commonest[2];
    size_t starts, ends, meta_time, read_time, write_time, slowest_call_times, rank_times;
} module_roles[IO_MODULE_COUNT] = {
    [IO_POSIX] =
        {
            .read_bytes = POSIX_BYTES_READ,
            .written_bytes = POSIX_BYTES_WRITTEN,
            .last_bytes = POSIX_MAX_BYTE_READ,
            .slowest_call_bytes = POSIX_MAX_READ_TIME_SIZE,
            .ranks = POSIX_FASTEST_RANK,
            .settings = {POSIX_RENAMED_FROM, POSIX_MODE, POSIX_MEM_ALIGNMENT, POSIX_FILE_ALIGNMENT},
            .commonest = {POSIX_STRIDE1_STRIDE, POSIX_ACCESS1_ACCESS},
            .starts = POSIX_F_OPEN_START_TIMESTAMP,
            .ends = POSIX_F_OPEN_END_TIMESTAMP,
            .meta_time = POSIX_F_META_TIME,
            .read_time = POSIX_F_READ_TIME,
            .write_time = POSIX_F_WRITE_TIME,
            .slowest_call_times = POSIX_F_MAX_READ_TIME,
            .rank_times = POSIX_F_FASTEST_RANK_TIME,
        },
    [IO_MPIIO] =
        {
            .read_bytes = MPIIO_BYTES_READ,
            .written_bytes = MPIIO_BYTES_WRITTEN,
            .slowest_call_bytes = MPIIO_MAX_READ_TIME_SIZE,
            .ranks = MPIIO_FASTEST_RANK,
            .settings = {MPIIO_MODE},
            .commonest = {MPIIO_ACCESS1_ACCESS},
            .starts = MPIIO_F_OPEN_START_TIMESTAMP,
            .ends = MPIIO_F_OPEN_END_TIMESTAMP,
            .meta_time = MPIIO_F_META_TIME,
            .read_time = MPIIO_F_READ_TIME,
            .write_time = MPIIO_F_WRITE_TIME,
            .slowest_call_times = MPIIO_F_MAX_READ_TIME,
            .rank_times = MPIIO_F_FASTEST_RANK_TIME,
        },
    [IO_STDIO] =
        {
            .read_bytes = STDIO_BYTES_READ,
            .written_bytes = STDIO_BYTES_WRITTEN,
            .last_bytes = STDIO_MAX_BYTE_READ,
            .ranks = STDIO_FASTEST_RANK,
            .starts = STDIO_F_OPEN_START_TIMESTAMP,
            .ends = STDIO_F_OPEN_END_TIMESTAMP,
            .meta_time = STDIO_F_META_TIME,
            .read_time = STDIO_F_READ_TIME,
            .write_time = STDIO_F_WRITE_TIME,
            .rank_times = STDIO_F_FASTEST_RANK_TIME,
        },
};

struct common_value {
    int64_t value, count;
};

struct io_counts io_counts_of(const int64_t *counters, const double *timers)
{
    struct io_counts counts;

    memcpy(counts.counters, counters, sizeof(counts.counters));
    memcpy(counts.timers, timers, sizeof(counts.timers));
    return counts;
}

int64_t io_sum(int64_t left, int64_t right)
{
    int64_t sum;

    if (left < 0 || right < 0)
        return MAX(MAX(left, right), -1);
    return __builtin_add_overflow(left, right, &sum) ? INT64_MAX : sum;
}

struct io_gist io_gist(enum io_module module, const struct io_counts *counts)
{
    const struct roles *roles = &module_roles[module];
    const int64_t *counters = counts->counters;
    struct io_gist gist = {
        .read_bytes = counters[roles->read_bytes],
        .written_bytes = counters[roles->written_bytes],
        .bytes = io_sum(counters[roles->read_bytes], counters[roles->written_bytes]),
        .last_byte = -1,
        .meta_s = counts->timers[roles->meta_time],
        .read_s = counts->timers[roles->read_time],
        .write_s = counts->timers[roles->write_time],
        .slowest_rank_s = counts->timers[roles->rank_times + 1],
    };

    if (roles->last_bytes != NONE)
        gist.last_byte = MAX(counters[roles->last_bytes], counters[roles->last_bytes + 1]);
    return gist;
}

static int commonest_first_cb(const void *left, const void *right)
{
    const struct common_value *a = left, *b = right;

    if (a->count != b->count)
        return a->count < b->count ? 1 : -1;
    return (a->value < b->value) - (a->value > b->value);
}

/* Each list is four values, then their four counts. Unless `sorted`, a value keeps its place as its
 * count grows. */
static void combine_commonest(int64_t *into, const int64_t *left, const int64_t *right, bool sorted)
{
    struct common_value all[2 * COMMON_VALUES] = {0}, fresh[COMMON_VALUES];
    size_t fresh_count = 0;

    for (size_t i = 0; i < COMMON_VALUES; i++)
        all[i] = (struct common_value){left[i], left[COMMON_VALUES + i]};
    for (size_t i = 0; i < COMMON_VALUES; i++) {
        struct common_value entry = {right[i], right[COMMON_VALUES + i]};
        size_t place = 0;
        while (place < COMMON_VALUES && all[place].value != entry.value)
            place++;
        if (place < COMMON_VALUES)
            all[place].count = io_sum(all[place].count, entry.count);
        else if (entry.count > 0)
            fresh[fresh_count++] = entry;
    }
    for (size_t i = 0; i < fresh_count; i++) {
        size_t place = 0;
        while (place < COMMON_VALUES + i && commonest_first_cb(&all[place], &fresh[i]) < 0)
            place++;
        memmove(&all[place + 1], &all[place], (COMMON_VALUES + i - place) * sizeof(*all));
        all[place] = fresh[i];
    }
    if (sorted)
        qsort(all, ARRAY_LENGTH(all), sizeof(*all), commonest_first_cb);
    for (size_t i = 0; i < COMMON_VALUES; i++) {
        into[i] = all[i].value;
        into[COMMON_VALUES + i] = all[i].count;
    }
}

static void combine_timers(const struct roles *roles, double *into, const double *from)
{
    for (size_t i = 0; i < TIMESTAMPS; i++) {
        double *start_s = &into[roles->starts + i], other_s = from[roles->starts + i];
        if (other_s > 0 && (*start_s <= 0 || other_s < *start_s))
            *start_s = other_s;
        into[roles->ends + i] = fmax(into[roles->ends + i], from[roles->ends + i]);
    }
    into[roles->meta_time] += from[roles->meta_time];
    into[roles->read_time] += from[roles->read_time];
    into[roles->write_time] += from[roles->write_time];
}

static void combine(enum io_module module, struct io_counts *into, const struct io_counts *from,
                    bool sorted)
{
    const struct roles *roles = &module_roles[module];
    const struct io_counts old = *into;
    size_t at;

    for (size_t i = 0; i < roles->ranks; i++)
        into->counters[i] = io_sum(old.counters[i], from->counters[i]);
    for (size_t i = 0; i < ARRAY_LENGTH(roles->settings) && (at = roles->settings[i]); i++)
        into->counters[at] =
            old.counters[at] && old.counters[at] != -1 ? old.counters[at] : from->counters[at];
    for (size_t i = 0; i < ARRAY_LENGTH(roles->commonest) && (at = roles->commonest[i]); i++)
        combine_commonest(into->counters + at, old.counters + at, from->counters + at, sorted);
    for (size_t i = 0; i < 2 && (at = roles->last_bytes); i++)
        into->counters[at + i] = MAX(old.counters[at + i], from->counters[at + i]);
    for (size_t i = 0; i < 2 && (at = roles->slowest_call_times); i++) {
        const struct io_counts *slower = from->timers[at + i] > old.timers[at + i] ? from : &old;
        into->timers[at + i] = slower->timers[at + i];
        into->counters[roles->slowest_call_bytes + i] =
            slower->counters[roles->slowest_call_bytes + i];
    }
    combine_timers(roles, into->timers, from->timers);
}

void io_combine(enum io_module module, struct io_counts *into, const struct io_counts *from)
{
    combine(module, into, from, true);
}

void io_add_to_total(enum io_module module, struct io_counts *total, const struct io_counts *from,
                     bool is_first)
{
    const struct roles *roles = &module_roles[module];
    int64_t fdopens = total->counters[STDIO_FDOPENS];

    if (is_first) {
        for (size_t i = 0; i < POSIX_COUNTER_COUNT; i++)
            total->counters[i] = MAX(from->counters[i], -1);
        for (size_t i = 0; i < POSIX_TIMER_COUNT; i++)
            total->timers[i] = fmax(from->timers[i], 0);
    } else {
        combine(module, total, from, false);
    }
    for (size_t i = 0, at; i < ARRAY_LENGTH(roles->settings) && (at = roles->settings[i]); i++)
        total->counters[at] = from->counters[at];
    if (module == IO_STDIO && fdopens <= 0 && from->counters[STDIO_FDOPENS] < 0)
        total->counters[STDIO_FDOPENS] = fdopens + MAX(from->counters[STDIO_FDOPENS], INT32_MIN);
}

void io_spread_add(struct io_spread *spread, enum io_module module, int64_t rank,
                   const struct io_counts *counts)
{
    const int64_t *ranks = counts->counters + module_roles[module].ranks;
    const double *times = counts->timers + module_roles[module].rank_times;
    struct io_gist gist = io_gist(module, counts);
    struct io_extreme fastest = {rank, gist.bytes, gist.read_s + gist.write_s + gist.meta_s};
    struct io_extreme slowest = fastest;
    double values[] = {fastest.time_s, (double)gist.bytes};

    if (rank == IO_ALL_RANKS) {
        fastest = (struct io_extreme){ranks[0], ranks[1], times[0]};
        slowest = (struct io_extreme){ranks[2], ranks[3], times[1]};
    }
    if (spread->count == 0 || fastest.time_s < spread->fastest.time_s)
        spread->fastest = fastest;
    if (spread->count == 0 || slowest.time_s > spread->slowest.time_s)
        spread->slowest = slowest;
    spread->count++;
    for (size_t i = 0; i < ARRAY_LENGTH(values); i++) {
        double distance = values[i] - spread->means[i];
        spread->means[i] += distance / spread->count;
        spread->squares[i] += distance * (values[i] - spread->means[i]);
    }
}

void io_spread_store(const struct io_spread *spread, enum io_module module,
                     struct io_counts *counts)
{
    int64_t *ranks = counts->counters + module_roles[module].ranks;
    double *times = counts->timers + module_roles[module].rank_times;

    ranks[0] = spread->fastest.rank;
    ranks[1] = spread->fastest.bytes;
    ranks[2] = spread->slowest.rank;
    ranks[3] = spread->slowest.bytes;
    times[0] = spread->fastest.time_s;
    times[1] = spread->slowest.time_s;
    times[2] = spread->squares[0] / fmax(spread->count, 1);
    times[3] = spread->squares[1] / fmax(spread->count, 1);
}
