/* The listings of --total, --file and --perf. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"
#include "formats/darshan/listing.h"
#include "formats/darshan/printer.h"
#include "model/io_combine.h"

enum file_class {
    ANY,
    READ_ONLY,
    WRITE_ONLY,
    READ_WRITE,
    UNIQUE,
    SHARED,
    FILE_CLASSES
};

/* The sums for a file or for a rank. */
struct tally {
    uint64_t key;
    int64_t records, bytes, last_byte;
    bool read, written, by_all;
    double time_s, meta_s, data_s;
    UT_hash_handle hh;
};

struct summary {
    enum io_module module;
    struct io_counts total;
    struct io_spread spread;
    struct tally *files, *ranks;
    int64_t bytes;
    double shared_s;
    struct arena arena;
};

static struct tally *find_tally(struct arena *arena, struct tally **tallies, uint64_t key)
{
    struct tally *tally;

    HASH_FIND(hh, *tallies, &key, sizeof(key), tally);
    if (!tally && (tally = arena_alloc(arena, 1, sizeof(*tally)))) {
        tally->key = key;
        tally->last_byte = -1;
        HASH_ADD(hh, *tallies, key, sizeof(key), tally);
    }
    return tally && HASH_ADDED(tally) ? tally : NULL;
}

static int note_record_cb(void *context, struct darshan_cursor *cursor, struct error *error)
{
    struct summary *summary = context;
    const struct darshan_record *record = &cursor->record;
    struct io_counts counts = io_counts_of(record->counters, record->timers);
    struct io_gist gist = io_gist(summary->module, &counts);
    struct tally *file = find_tally(&summary->arena, &summary->files, record->id);
    struct tally *rank = find_tally(&summary->arena, &summary->ranks, (uint64_t)record->rank);

    if (!file || !rank)
        return error_no_memory(error);
    io_add_to_total(summary->module, &summary->total, &counts, summary->spread.count == 0);
    io_spread_add(&summary->spread, summary->module, record->rank, &counts);
    summary->bytes = io_sum(summary->bytes, gist.bytes);
    file->records++;
    file->bytes = io_sum(file->bytes, gist.bytes);
    file->last_byte = MAX(file->last_byte, gist.last_byte);
    file->read |= gist.read_bytes > 0;
    file->written |= gist.written_bytes > 0;
    file->by_all |= record->rank == IO_ALL_RANKS;
    if (record->rank == IO_ALL_RANKS) {
        summary->shared_s += gist.slowest_rank_s;
        return 0;
    }
    rank->time_s += gist.meta_s + gist.read_s + gist.write_s;
    rank->meta_s += gist.meta_s;
    rank->data_s += gist.read_s + gist.write_s;
    return 0;
}

static void list_total(struct buffer *text, struct summary *summary)
{
    const struct counter_names *names = &io_module_names[summary->module];
    struct io_spread spread = {.fastest = {-1, -1, 0}, .slowest = {-1, -1, 0}};

    /* Ranks are compared only on one and the same file, and variances do not add up. */
    if (HASH_COUNT(summary->files) == 1) {
        spread.fastest = summary->spread.fastest;
        spread.slowest = summary->spread.slowest;
    }
    io_spread_store(&spread, summary->module, &summary->total);
    buffer_add(text, "\n");
    for (size_t i = 0; i < names->counter_count; i++)
        buffer_printf(text, "total_%s: %" PRId64 "\n", names->counters[i],
                      summary->total.counters[i]);
    for (size_t i = 0; i < names->timer_count; i++)
        buffer_printf(text, "total_%s: %f\n", names->timers[i], summary->total.timers[i]);
}

static bool is_of_class(const struct tally *file, enum file_class class)
{
    bool shared = file->by_all || file->records > 1;
    const bool fits[FILE_CLASSES] = {
        [ANY] = true,
        [READ_ONLY] = file->read && !file->written,
        [WRITE_ONLY] = file->written && !file->read,
        [READ_WRITE] = file->read && file->written,
        [UNIQUE] = !shared,
        [SHARED] = shared,
    };

    return fits[class];
}

static void list_files(struct buffer *text, const struct summary *summary)
{
    static const char *const names[FILE_CLASSES] = {"total",      "read_only", "write_only",
                                                    "read_write", "unique",    "shared"};

    buffer_add(text, "\n# Total file counts\n# -----\n"
                     "# A file is unique if one process opened it, and shared if several did.\n"
                     "\n# <file_type> <file_count> <total_bytes> <max_byte_offset>\n");
    for (enum file_class class = 0; class < FILE_CLASSES; class ++) {
        /* darshan-parser adds the highest offset of the files that all ranks share to that of the
         * files that some share. */
        int64_t count = 0, bytes = 0, last_bytes[2] = {0};
        bool has_offsets = true;
        for (const struct tally *file = summary->files; file; file = file->hh.next) {
            int64_t *last_byte = &last_bytes[class == SHARED && file->by_all];
            if (!is_of_class(file, class))
                continue;
            count++;
            bytes = io_sum(bytes, file->bytes);
            *last_byte = MAX(*last_byte, file->last_byte);
            has_offsets &= file->last_byte >= 0;
        }
        buffer_printf(text, "# %s: %" PRId64 " %" PRId64 " %" PRId64 "\n", names[class], count,
                      bytes, has_offsets ? io_sum(last_bytes[0], last_bytes[1]) : -1);
    }
}

static void list_performance(struct buffer *text, const struct summary *summary)
{
    const struct tally *slowest = &(struct tally){0};

    for (const struct tally *rank = summary->ranks; rank; rank = rank->hh.next)
        if (rank->time_s > slowest->time_s ||
            (rank->time_s == slowest->time_s && rank->key < slowest->key))
            slowest = rank;
    double time_s = slowest->time_s + summary->shared_s;
    buffer_printf(text,
                  "\n# performance\n# -----------\n# total_bytes: %" PRId64 "\n#\n"
                  "# I/O timing for unique files (seconds):\n# ...........................\n"
                  "# unique files: slowest_rank_io_time: %f\n"
                  "# unique files: slowest_rank_meta_only_time: %f\n"
                  "# unique files: slowest_rank_rw_only_time: %f\n"
                  "# unique files: slowest_rank: %" PRIu64 "\n#\n"
                  "# I/O timing for shared files (seconds):\n# ...........................\n"
                  "# shared files: time_by_slowest: %f\n#\n"
                  "# Aggregate performance, including both shared and unique files:\n"
                  "# ...........................\n"
                  "# agg_time_by_slowest: %f # seconds\n# agg_perf_by_slowest: %f # MiB/s\n",
                  summary->bytes, slowest->time_s, slowest->meta_s, slowest->data_s, slowest->key,
                  summary->shared_s, time_s,
                  time_s > 0 ? (double)summary->bytes / (1 << 20) / time_s : 0);
}

int darshan_list_summaries(struct printer *printer, enum io_module module, unsigned lists,
                           struct error *error)
{
    struct summary summary = {.module = module};
    int status = darshan_each_record(printer->log, darshan_counter_modules[module], note_record_cb,
                                     &summary, error);

    if (status == 0 && lists & DARSHAN_LIST_TOTAL)
        list_total(&printer->text, &summary);
    if (status == 0 && lists & DARSHAN_LIST_FILE)
        list_files(&printer->text, &summary);
    if (status == 0 && lists & DARSHAN_LIST_PERF)
        list_performance(&printer->text, &summary);
    HASH_CLEAR(hh, summary.files);
    HASH_CLEAR(hh, summary.ranks);
    arena_release(&summary.arena);
    return status;
}
