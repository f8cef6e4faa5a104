#include "analysis/io/groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

struct group {
    struct io_entry entry;    /* named after its first member */
    uint64_t varying_numbers; /* bit n: the n-th number in the name differs between members */
    double symptom_s[SYMPTOM_COUNT];
    UT_hash_handle hh;
};

struct grouping {
    struct group *table;
    struct arena *scratch;
    struct buffer key;
};

static const char DIGITS[] = "0123456789";

static uint64_t differing_numbers(const char *first, const char *second)
{
    uint64_t bits = 0;

    for (int number = 0; *(first += strcspn(first, DIGITS)); number += number < 63) {
        second += strcspn(second, DIGITS);
        size_t length = strspn(first, DIGITS), other_length = strspn(second, DIGITS);
        bits |= (uint64_t)(length != other_length || memcmp(first, second, length) != 0) << number;
        first += length;
        second += other_length;
    }
    return bits;
}

/* Writes the name with `mark` in place of the numbers whose bits are set. */
static void mask_numbers(struct buffer *out, const char *name, uint64_t bits, const char *mark)
{
    buffer_clear(out);
    for (int number = 0; *name; number += number < 63) {
        size_t text = strcspn(name, DIGITS), digits = strspn(name + text, DIGITS);
        bool masked = digits && (bits >> number & 1);
        buffer_append(out, name, text + (masked ? 0 : digits));
        buffer_add(out, masked ? mark : "");
        name += text + digits;
    }
}

static struct group *join(struct grouping *grouping, const char *name, bool by_numbers,
                          const struct path *path)
{
    struct group *group;

    /* A digit cannot be mistaken for anything that is left of the name. */
    mask_numbers(&grouping->key, name, by_numbers ? UINT64_MAX : 0, "0");
    HASH_FIND_STR(grouping->table, buffer_text(&grouping->key), group);
    if (!group) {
        const char *key = arena_text(grouping->scratch, buffer_text(&grouping->key));
        if (!(group = arena_alloc(grouping->scratch, 1, sizeof(*group))))
            return NULL;
        group->entry.name = arena_text(grouping->scratch, name);
        HASH_ADD_KEYPTR(hh, grouping->table, key, strlen(key), group);
        if (!HASH_ADDED(group) || grouping->key.failed || grouping->scratch->failed)
            return NULL;
    }
    group->varying_numbers |= differing_numbers(group->entry.name, name);
    io_tally_add(&group->entry.tally, path_tally(path));
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
        group->symptom_s[symptom] += path->symptom_s[symptom];
    return group;
}

static int compare_groups(const void *left, const void *right)
{
    const struct io_entry *a = &(*(struct group *const *)left)->entry,
                          *b = &(*(struct group *const *)right)->entry;
    double a_s = io_tally_time_s(&a->tally), b_s = io_tally_time_s(&b->tally);

    return a_s != b_s ? (a_s < b_s) - (a_s > b_s) : strcmp(a->name, b->name);
}

static void note_worst(struct io_survey *survey, const struct group *group,
                       const struct io_entry *entry, double *worst_s)
{
    for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++) {
        if (group->symptom_s[symptom] > worst_s[symptom]) {
            worst_s[symptom] = group->symptom_s[symptom];
            survey->symptoms[symptom].worst = entry;
        }
    }
    if (entry->tally.written_bytes >
        (survey->most_written ? survey->most_written->tally.written_bytes : 0))
        survey->most_written = entry;
}

/* `survey` is NULL for all but the groups of files. */
static int list(struct grouping *grouping, struct io_entries *entries, struct io_survey *survey,
                struct arena *arena)
{
    size_t count = HASH_COUNT(grouping->table);
    struct group **sorted = arena_alloc(grouping->scratch, count, sizeof(*sorted)), **next = sorted;
    double worst_s[SYMPTOM_COUNT] = {0};

    if (!sorted || !(entries->items = arena_alloc(arena, count, sizeof(*entries->items))))
        return -1;
    for (struct group *group = grouping->table; group; group = group->hh.next)
        *next++ = group;
    qsort(sorted, count, sizeof(*sorted), compare_groups);
    for (; entries->count < count; entries->count++) {
        const struct group *group = sorted[entries->count];
        struct io_entry *entry = &entries->items[entries->count];
        *entry = group->entry;
        mask_numbers(&grouping->key, group->entry.name, group->varying_numbers, "*");
        entry->name = arena_text(arena, buffer_text(&grouping->key));
        if (survey)
            note_worst(survey, group, entry, worst_s);
    }
    return 0;
}

enum {
    AREAS,
    DIRECTORIES,
    FILES,
    GROUPING_COUNT
};

static int add_path(struct grouping *groupings, const struct path *path, const struct job_io *io,
                    struct buffer *directory)
{
    const struct io_mount *mount = io_mount_of(io, path->name);
    const char *slash = strrchr(path->name, '/');
    struct group *area = join(&groupings[AREAS],
                              mount                  ? mount->path
                              : path->name[0] == '<' ? "streams"
                                                     : "unknown",
                              false, path);

    const char *base = slash ? slash + 1 : path->name;
    /* A long number alone is a hash, as in anonymised logs, and says nothing of kinship. */
    bool numbered = base[strspn(base, DIGITS)] || strlen(base) < 8;

    if (!area || !join(&groupings[FILES], path->name, numbered, path))
        return -1;
    area->entry.type = mount ? mount->type : NULL;
    if (!slash)
        return 0;
    buffer_clear(directory);
    buffer_append(directory, path->name, slash == path->name ? 1 : (size_t)(slash - path->name));
    return join(&groupings[DIRECTORIES], buffer_text(directory), true, path) ? 0 : -1;
}

int groups_gather(const struct paths *paths, const struct job_io *io, struct arena *arena)
{
    struct io_summary *summary = paths->summary;
    struct io_entries *lists[GROUPING_COUNT] = {&summary->areas, &summary->directories,
                                                &summary->groups};
    struct arena scratch = {0};
    struct grouping groupings[GROUPING_COUNT] = {
        {.scratch = &scratch}, {.scratch = &scratch}, {.scratch = &scratch}};
    struct buffer directory = {0};
    int status = 0;

    for (const struct path *path = paths->table; path && status == 0; path = path->hh.next) {
        io_tally_add(&summary->total, path_tally(path));
        status = add_path(groupings, path, io, &directory);
    }
    for (size_t i = 0; i < GROUPING_COUNT; i++) {
        if (status == 0)
            status = list(&groupings[i], lists[i], i == FILES ? paths->survey : NULL, arena);
        HASH_CLEAR(hh, groupings[i].table);
        buffer_release(&groupings[i].key);
    }
    buffer_release(&directory);
    arena_release(&scratch);
    return status;
}
