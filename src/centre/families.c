/* Reads the notes under some ids, and under the ids that those lead to. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "centre/notes.h"
#include "centre/runs.h"
#include "store/description.h"

struct name {
    const char *id;
    struct name *head; /* another of its family, or NULL for the one that stands for it */
    struct note *notes;
    struct family *family;
    size_t note_count, name_count; /* of the family, in its head */
    struct note **gathered;
    UT_hash_handle hh;
};

struct loading {
    struct name *names;
    const char **ids;
    size_t id_count;
    struct arena *arena;
};

static struct name *find_name(struct loading *loading, const char *id)
{
    struct name *name;

    HASH_FIND_STR(loading->names, id, name);
    if (name)
        return name;
    const char **slot = ARRAY_APPEND(loading->ids, loading->id_count);
    if (!slot || !(name = arena_alloc(loading->arena, 1, sizeof(*name))))
        return NULL;
    *slot = name->id = arena_text(loading->arena, id);
    HASH_ADD_KEYPTR(hh, loading->names, name->id, strlen(name->id), name);
    return HASH_ADDED(name) ? name : NULL;
}

static struct name *head_of(struct name *name)
{
    while (name->head)
        name = name->head;
    return name;
}

static bool relate(struct loading *loading, struct name *name, const char *other_id)
{
    struct name *other = find_name(loading, other_id);

    if (other && head_of(other) != head_of(name))
        head_of(other)->head = head_of(name);
    return other;
}

static struct note *copy_note(const struct note_row *row, struct arena *arena)
{
    struct note *note = arena_alloc(arena, 1, sizeof(*note));

    if (!note)
        return NULL;
    note->row = *row;
    note->row.cluster = arena_text(arena, row->cluster);
    note->row.source = arena_text(arena, row->source);
    note->row.origin = arena_text(arena, row->origin);
    note->row.fields = bytes_copy(arena, row->fields);
    description_read_account(note->row.fields, &note->account);
    return note;
}

static int note_cb(const void *stored, void *context, struct error *error)
{
    const struct note_row *row = stored;
    struct loading *loading = context;
    struct name *name = find_name(loading, row->id);

    if (name && strcmp(row->source, NOTE_ALIAS) == 0)
        return relate(loading, name, row->origin) ? 0 : error_no_memory(error);
    struct note *note = name ? copy_note(row, loading->arena) : NULL;
    if (!note || (note->account.alias && !relate(loading, name, note->account.alias)))
        return error_no_memory(error);
    note->row.id = name->id;
    note->next = name->notes;
    name->notes = note;
    return 0;
}

static int read_notes(struct centre *centre, struct loading *loading, struct error *error)
{
    for (size_t done = 0, count; done < loading->id_count; done += count) {
        /* A copy, because the list grows while it is in use. */
        const char **ids =
            arena_alloc(loading->arena, count = loading->id_count - done, sizeof(*ids));
        if (!ids)
            return error_no_memory(error);
        memcpy(ids, loading->ids + done, count * sizeof(*ids));
        const struct db_query query = {
            &note_table, .where = {{"id", DB_ANY_OF, .texts = ids, .text_count = count}}};
        if (db_select(centre->db, &query, note_cb, loading, error) < 0)
            return -1;
    }
    return 0;
}

static void count_members(struct name *names, struct families *families)
{
    for (struct name *name = names; name; name = name->hh.next) {
        struct name *head = head_of(name);
        families->count += !name->head;
        head->name_count++;
        for (const struct note *note = name->notes; note; note = note->next)
            head->note_count++;
    }
}

static int form_families(struct name *names, struct families *families)
{
    struct arena *arena = &families->arena;
    size_t count = 0;

    count_members(names, families);
    families->items = arena_alloc(arena, families->count, sizeof(*families->items));
    for (struct name *name = names; name && !arena->failed; name = name->hh.next) {
        struct name *head = head_of(name);
        if (!head->family) {
            head->family = &families->items[count++];
            head->family->ids = arena_alloc(arena, head->name_count, sizeof(*head->family->ids));
            head->gathered = arena_alloc(arena, head->note_count + 1, sizeof(struct note *));
            head->note_count = 0;
        }
        if (arena->failed)
            break;
        head->family->ids[head->family->id_count++] = name->id;
        for (struct note *note = name->notes; note; note = note->next)
            head->gathered[head->note_count++] = note;
    }

    double now_s = centre_now_s();
    for (struct name *name = names; name && !arena->failed; name = name->hh.next)
        if (!name->head)
            runs_join(name->gathered, name->note_count, now_s, name->family, arena);
    return arena->failed ? -1 : 0;
}

int runs_load(struct centre *centre, const char *const *ids, size_t id_count,
              struct families *families, struct error *error)
{
    struct loading loading = {.arena = &families->arena};
    int status = 0;

    *families = (struct families){0};
    for (size_t i = 0; status == 0 && i < id_count; i++)
        status = find_name(&loading, ids[i]) ? 0 : error_no_memory(error);
    if (status == 0)
        status = read_notes(centre, &loading, error);
    if (status == 0 && form_families(loading.names, families) < 0)
        status = error_no_memory(error);
    HASH_CLEAR(hh, loading.names);
    free(loading.ids);
    return status;
}
