#include "formats/darshan/sharing.h"

#include <string.h>

#include "base/hash.h"

struct file_key {
    uint64_t id, module;
};

struct part_key {
    struct file_key file;
    int64_t rank;
};

struct shared_part {
    struct part_key key;
    struct io_counts counts;
    struct shared_part *next; /* of the same file */
    UT_hash_handle hh;
};

struct shared_file {
    struct file_key key;
    struct shared_part *first, *last;
    UT_hash_handle hh;
};

static struct shared_file *find_file(struct darshan_sharing *sharing, struct file_key key)
{
    struct shared_file *file;

    HASH_FIND(hh, sharing->files, &key, sizeof(key), file);
    if (!file && (file = arena_alloc(&sharing->arena, 1, sizeof(*file)))) {
        file->key = key;
        HASH_ADD(hh, sharing->files, key, sizeof(key), file);
    }
    return file && HASH_ADDED(file) ? file : NULL;
}

int darshan_sharing_add(struct darshan_sharing *sharing, enum io_module module, uint64_t id,
                        int64_t rank, const struct io_counts *counts, struct error *error)
{
    struct part_key key = {{id, module}, rank};
    struct shared_file *file;
    struct shared_part *part;

    HASH_FIND(hh, sharing->parts, &key, sizeof(key), part);
    if (part) {
        io_combine(module, &part->counts, counts);
        return 0;
    }
    if (!(file = find_file(sharing, key.file)) ||
        !(part = arena_alloc(&sharing->arena, 1, sizeof(*part))))
        return error_no_memory(error);
    part->key = key;
    part->counts = *counts;
    *(file->last ? &file->last->next : &file->first) = part;
    file->last = part;
    HASH_ADD(hh, sharing->parts, key, sizeof(key), part);
    return HASH_ADDED(part) ? 0 : error_no_memory(error);
}

static void write_counts(struct darshan_builder *builder, struct file_key file, int64_t rank,
                         const struct io_counts *counts)
{
    struct darshan_record record = {.id = file.id, .rank = rank};

    memcpy(record.counters, counts->counters, sizeof(counts->counters));
    memcpy(record.timers, counts->timers, sizeof(counts->timers));
    darshan_builder_record(builder, darshan_counter_modules[file.module], &record);
}

static bool is_among(const struct shared_part *part, int64_t ranks)
{
    return part->key.rank >= 0 && part->key.rank < ranks;
}

static void write_file(const struct shared_file *file, int64_t ranks,
                       struct darshan_builder *builder)
{
    enum io_module module = (enum io_module)file->key.module;
    struct io_spread spread = {0};
    struct io_counts all;
    int64_t sharers = 0;

    for (const struct shared_part *part = file->first; part; part = part->next)
        sharers += is_among(part, ranks);
    for (const struct shared_part *part = file->first; part; part = part->next) {
        if (sharers < ranks || !is_among(part, ranks)) {
            write_counts(builder, file->key, part->key.rank, &part->counts);
            continue;
        }
        if (spread.count == 0)
            all = part->counts;
        else
            io_combine(module, &all, &part->counts);
        io_spread_add(&spread, module, part->key.rank, &part->counts);
    }
    if (spread.count > 0) {
        io_spread_store(&spread, module, &all);
        write_counts(builder, file->key, IO_ALL_RANKS, &all);
    }
}

void darshan_sharing_write(const struct darshan_sharing *sharing, int64_t ranks,
                           struct darshan_builder *builder)
{
    for (const struct shared_file *file = sharing->files; file; file = file->hh.next)
        write_file(file, ranks, builder);
}

void darshan_sharing_release(struct darshan_sharing *sharing)
{
    HASH_CLEAR(hh, sharing->files);
    HASH_CLEAR(hh, sharing->parts);
    arena_release(&sharing->arena);
}
