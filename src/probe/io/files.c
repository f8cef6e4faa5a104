#include "probe/io/files.h"

#include <string.h>

#include "probe/memory.h"
#include "probe/tallies.h"

enum {
    /* A file with a 100-byte name that is both written and read takes 1.5 KB, so 200 MB in all. */
    MOST_FILES = 1 << 17,
    MOST_RECORDS = MOST_FILES + (1 << 14), /* the rest are directories that files fold into */
    FIRST_PLACES = 128,
    /* 32 MB. A million folded names are remembered; later ones count again each time they come. */
    MOST_PLACES = 1 << 21,
};

/* Like Darshan, this tells names apart by a 64-bit hash. Among a million, two collide once in 36
 * million runs. */
struct place {
    uint64_t hash;
    struct file *file;
};

/* Read without the lock, so a table that has been outgrown stays mapped. */
struct table {
    int32_t epoch;
    uint32_t record_count;
    size_t place_count, used_count;
    struct place places[];
};

static struct table *current_table;

static uint64_t mix(uint64_t hash, uint64_t word)
{
    __uint128_t product = (__uint128_t)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

    return ((uint64_t)product ^ (uint64_t)(product >> 64)) + hash;
}

static uint64_t hash_of(const char *text, size_t length)
{
    uint64_t hash = mix(UINT64_C(0x243f6a8885a308d3), length), word;

    for (; length >= sizeof(word); length -= sizeof(word), text += sizeof(word)) {
        memcpy(&word, text, sizeof(word));
        hash = mix(hash, word);
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | (unsigned char)*text++;
    return mix(mix(hash, word), 0);
}

static struct place *place_for(struct table *table, uint64_t hash)
{
    for (size_t index = hash;; index++) {
        struct place *place = &table->places[index & (table->place_count - 1)];
        if (!ACQUIRE(place->file) || place->hash == hash)
            return place;
    }
}

static struct file *find(uint64_t hash)
{
    struct table *table = ACQUIRE(current_table);

    if (!table || table->epoch != probe_epoch())
        return NULL;
    const struct place *place = place_for(table, hash);
    struct file *file = ACQUIRE(place->file);
    /* A free place may just have gone to another name. */
    return file && place->hash == hash ? file : NULL;
}

static struct table *make_table(size_t place_count)
{
    size_t bytes = sizeof(struct table) + place_count * sizeof(struct place);
    struct table *table =
        place_count == FIRST_PLACES ? probe_allocate_private(bytes) : probe_map_private(bytes);

    if (table) {
        table->epoch = probe_epoch();
        table->place_count = place_count;
    }
    return table;
}

/* Whether the table, which is kept at most half full, can take another name. */
static bool make_room(void)
{
    struct table *old =
        current_table && current_table->epoch == probe_epoch() ? current_table : NULL;

    if (old && old->used_count < old->place_count / 2)
        return true;
    if (old && old->place_count == MOST_PLACES)
        return false;
    struct table *table = make_table(old ? 2 * old->place_count : FIRST_PLACES);
    if (!table)
        return false;
    if (old) {
        table->record_count = old->record_count;
        table->used_count = old->used_count;
        for (size_t i = 0; i < old->place_count; i++)
            if (old->places[i].file)
                *place_for(table, old->places[i].hash) = old->places[i];
    }
    RELEASE(current_table, table);
    return true;
}

static void remember(uint64_t hash, struct file *file)
{
    struct place *place = place_for(current_table, hash);

    place->hash = hash;
    RELEASE(place->file, file);
    current_table->used_count++;
}

static bool is_kernel_tree(const struct path *path)
{
    return path_is_within(path, "/proc") || path_is_within(path, "/sys");
}

static struct file *add_record(const struct path *path, uint64_t hash, uint32_t most_records)
{
    if (!make_room() || current_table->record_count >= most_records)
        return NULL;
    struct probe_block block =
        probe_allocate_shared(sizeof(struct probe_file) + path->length + 1, PROBE_FOR_COUNTERS);
    struct file *file = block.address ? probe_allocate_private(sizeof(*file) + path->length) : NULL;
    if (!file)
        return NULL;

    file->shared = block.address;
    file->link = block.link;
    file->epoch = probe_epoch();
    file->number = current_table->record_count++;
    file->last_direction = -1;
    file->stands_for_others = is_kernel_tree(path);
    file->is_storage = !file->stands_for_others &&
                       (!path_is_within(path, "/dev") || path_is_within(path, "/dev/shm"));
    file->name_length = (uint16_t)path->length;
    memcpy(file->name, path->text, path->length);
    memcpy(file->shared->name, path->text, path->length);
    file->shared->next = probe_header()->files;
    RELEASE(probe_header()->files, block.link);
    remember(hash, file);
    return file;
}

static struct file *find_or_add(const struct path *path, uint32_t most_records)
{
    uint64_t hash = hash_of(path->text, path->length);
    struct file *file = find(hash);

    return file ? file : add_record(path, hash, most_records);
}

/* Into its directory, or the nearest one above that has a record. */
static struct file *fold(struct path *path, uint64_t hash)
{
    struct file *directory = NULL;

    while (!directory && path->length > 1) {
        path_to_parent(path);
        directory = find_or_add(path, path->length > 1 ? MOST_RECORDS : UINT32_MAX);
    }
    if (!directory)
        return NULL;
    STORE(directory->stands_for_others, true);
    sole_add(&directory->shared->folded_files, 1);
    /* The last place is for the root. */
    if (make_room() && current_table->used_count + 1 < MOST_PLACES / 2)
        remember(hash, directory);
    return directory;
}

struct file *files_get(struct path *path)
{
    if (is_kernel_tree(path))
        path->length = path->text[1] == 'p' ? strlen("/proc") : strlen("/sys");
    uint64_t hash = hash_of(path->text, path->length);
    struct file *file = find(hash);
    if (file)
        return file;

    bool may_fold = path->text[0] == '/' && path->length > 1 && !is_kernel_tree(path);
    struct probe_lock lock = probe_lock();
    file = find_or_add(path, may_fold ? MOST_FILES : UINT32_MAX);
    if (!file && may_fold)
        file = fold(path, hash);
    probe_unlock(lock);
    return file;
}

struct file *files_get_special(const char *name)
{
    return files_get(&(struct path){(char *)name, strlen(name)});
}

static struct flow *add_flow(const struct thread *thread, struct file *file, unsigned kind)
{
    unsigned layer = kind / PROBE_DIRECTIONS;
    size_t bytes = layer == PROBE_POSIX ? sizeof(struct probe_pattern) : sizeof(struct probe_flow);
    struct probe_block block = probe_allocate_shared(bytes, PROBE_FOR_COUNTERS);
    struct flow *flow = block.address ? probe_allocate_private(sizeof(*flow)) : NULL;

    if (!flow)
        return NULL;
    *flow = (struct flow){block.address, file, thread, kind, NULL, file->flows};
    flow->shared->layer = (int32_t)layer;
    flow->shared->direction = (int32_t)(kind % PROBE_DIRECTIONS);
    flow->shared->next = file->shared->flows;
    RELEASE(file->shared->flows, block.link);
    RELEASE(file->flows, flow);
    return flow;
}

struct flow *files_find_flow(struct thread *thread, struct file *file, unsigned kind)
{
    struct flow *flow = ACQUIRE(file->flows);

    while (flow && (flow->thread != thread || flow->kind != kind))
        flow = flow->next;
    if (!flow && file->epoch == probe_epoch()) {
        struct probe_lock lock = probe_lock();
        flow = add_flow(thread, file, kind);
        probe_unlock(lock);
    }
    thread->flows[files_flow_slot(file, kind)] = flow;
    return flow;
}

static bool add_later_values(struct flow *flow)
{
    if (flow->file->epoch != probe_epoch())
        return false;
    struct probe_lock lock = probe_lock();
    if (!flow->later_values) {
        struct probe_block block =
            probe_allocate_shared(sizeof(*flow->later_values), PROBE_FOR_COUNTERS);
        flow->later_values = block.address;
        RELEASE(((struct probe_pattern *)flow->shared)->later_values, block.link);
    }
    probe_unlock(lock);
    return flow->later_values;
}

void files_count_value(struct flow *flow, enum probe_measure measure, int64_t value)
{
    struct probe_pattern *pattern = (struct probe_pattern *)flow->shared;

    if (!tally_value(pattern->values[measure], PROBE_FIRST_VALUES, value) &&
        (flow->later_values || add_later_values(flow)))
        tally_value(flow->later_values->values[measure], PROBE_LATER_VALUES, value);
}
