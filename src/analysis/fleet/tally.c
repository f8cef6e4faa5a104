/* The tables' own memory is the arena's too. */
#define uthash_malloc(bytes) arena_alloc(arena, 1, bytes)
#define uthash_free(pointer, bytes) ((void)0)

#include "analysis/fleet/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

void *named_find(struct named **table, const char *name, size_t length, size_t item_bytes,
                 struct arena *arena)
{
    struct named *item;

    HASH_FIND(hh, *table, name, length, item);
    if (item || !(item = arena_alloc(arena, 1, item_bytes)))
        return item;
    item->name = arena_printf(arena, "%.*s", (int)length, name);
    if (!arena->failed)
        HASH_ADD_KEYPTR(hh, *table, item->name, length, item);
    return arena->failed ? NULL : item;
}

void *named_find_in_cluster(struct named **table, const char *cluster, const char *name,
                            size_t item_bytes, struct arena *arena)
{
    struct named *group = named_find(table, cluster, strlen(cluster), sizeof(*group), arena);
    struct named *item =
        group ? named_find(&group->members, name, strlen(name), item_bytes, arena) : NULL;

    if (item)
        item->cluster = group->name;
    return item;
}

struct scored {
    double score;
    const struct named *item;
};

static int compare_scored(const void *left, const void *right)
{
    const struct scored *first = left, *second = right;
    int by_name = strcmp(first->item->name, second->item->name);

    if (first->score != second->score)
        return first->score > second->score ? -1 : 1;
    return by_name || !first->item->cluster ? by_name
                                            : strcmp(first->item->cluster, second->item->cluster);
}

struct scores {
    struct scored *items;
    size_t count;
    bool failed;
};

static void add_scores(struct scores *scores, const struct named *table,
                       double (*score)(const void *item))
{
    for (const struct named *item = table; item; item = item->hh.next) {
        if (item->members) {
            add_scores(scores, item->members, score);
        } else if (score(item) >= 0) {
            struct scored *scored = ARRAY_APPEND(scores->items, scores->count);
            scores->failed |= !scored;
            if (scored)
                *scored = (struct scored){score(item), item};
        }
    }
}

struct named_list named_sort(const struct named *table, double (*score)(const void *item),
                             struct arena *arena)
{
    struct scores scores = {0};

    if (!arena->failed)
        add_scores(&scores, table, score);
    arena->failed |= scores.failed;
    if (scores.count)
        qsort(scores.items, scores.count, sizeof(*scores.items), compare_scored);
    struct named_list list = {arena_alloc(arena, scores.count + 1, sizeof(void *)), 0};
    for (; list.items && list.count < scores.count; list.count++)
        list.items[list.count] = (void *)scores.items[list.count].item;
    free(scores.items);
    return list;
}

/* Ties are settled by the jobs' keys, so that the order in which they come does not matter. */
static bool outranks(const struct footprint *job, double score, const struct ranked_job *other)
{
    if (score != other->score)
        return score > other->score;
    if (islessgreater(job->start_unix_s, other->start_unix_s))
        return job->start_unix_s < other->start_unix_s;
    return strcmp(job->id, other->id) < 0;
}

static bool copy_texts(struct ranked_job *ranked, const struct footprint *job, struct arena *arena)
{
    size_t bytes =
        strlen(job->id) + strlen(job->cluster) + strlen(job->user) + strlen(job->name) + 4;

    if (bytes > ranked->room_bytes) {
        char *room = arena_alloc(arena, 2, bytes);
        if (!room)
            return false;
        ranked->id = room;
        ranked->room_bytes = 2 * bytes;
    }
    char *next = stpcpy(ranked->id, job->id) + 1;
    ranked->cluster = next;
    ranked->user = next = stpcpy(next, job->cluster) + 1;
    ranked->name = next = stpcpy(next, job->user) + 1;
    stpcpy(next, job->name);
    return true;
}

void ranking_offer(struct ranking *ranking, const struct footprint *job, double score, double value,
                   struct arena *arena)
{
    bool is_full = ranking->count == ranking->most;

    if (isnan(score) || (is_full && !outranks(job, score, &ranking->jobs[ranking->count - 1])) ||
        (!ranking->jobs &&
         !(ranking->jobs = arena_alloc(arena, ranking->most, sizeof(*ranking->jobs)))))
        return;
    size_t place = ranking->count - is_full;
    struct ranked_job added = ranking->jobs[place];
    if (!copy_texts(&added, job, arena))
        return;
    added.score = score;
    added.value = value;
    added.start_unix_s = job->start_unix_s;
    ranking->count += !is_full;
    for (; place && outranks(job, score, &ranking->jobs[place - 1]); place--)
        ranking->jobs[place] = ranking->jobs[place - 1];
    ranking->jobs[place] = added;
}

enum {
    LOWEST_OCTAVE = -16
};

void spread_add(struct spread *spread, double value)
{
    const double last = SPREAD_STEPS_PER_OCTAVE * SPREAD_OCTAVES - 1;

    if (!(value >= 0))
        return;
    double step = value > 0 ? (log2(value) - LOWEST_OCTAVE) * SPREAD_STEPS_PER_OCTAVE + 0.5 : 0;
    spread->counts[(size_t)(step < 0 ? 0 : step > last ? last : step)]++;
    spread->count++;
}

double spread_quantile(const struct spread *spread, double share)
{
    double wanted = fmax(share * (double)spread->count, 1), seen = 0;

    for (size_t step = 0; step < ARRAY_LENGTH(spread->counts); step++)
        if ((seen += spread->counts[step]) >= wanted)
            return step ? exp2((double)step / SPREAD_STEPS_PER_OCTAVE + LOWEST_OCTAVE) : 0;
    return NAN;
}
