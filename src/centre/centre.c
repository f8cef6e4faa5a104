#include "centre/centre.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "centre/layouts.h"
#include "centre/machines.h"
#include "centre/tasks.h"

struct centre *centre_open(const char *address, enum db_mode mode, const struct rules *rules,
                           struct error *error)
{
    struct centre *centre = calloc(1, sizeof(*centre));

    if (!centre || !(centre->address = strdup(address))) {
        (void)error_no_memory(error);
        free(centre);
        return NULL;
    }
    centre->rules = rules;
    if ((centre->db = db_open(address, mode, error)))
        return centre;
    centre_close(centre);
    return NULL;
}

struct centre *centre_open_again(const struct centre *centre, struct error *error)
{
    return centre_open(centre->address, DB_EXISTING, centre->rules, error);
}

void centre_close(struct centre *centre)
{
    if (!centre)
        return;
    db_close(centre->db);
    layouts_forget(centre);
    machines_forget(centre);
    tasks_drop_marks(centre);
    block_codec_release(&centre->codec);
    free(centre->address);
    free(centre);
}

int centre_commit(struct centre *centre, int status, struct error *error)
{
    if (status == 0 && tasks_put_marks(centre, error) == 0 && db_commit(centre->db, error) == 0)
        return 0;
    db_abandon(centre->db);
    tasks_drop_marks(centre);
    layouts_forget(centre); /* some were taken for stored */
    return -1;
}

/* FNV-1a. */
int64_t centre_hash(struct bytes data)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (size_t i = 0; i < data.length; i++)
        hash = (hash ^ data.data[i]) * UINT64_C(0x100000001b3);
    return (int64_t)hash;
}

static int copy(struct bytes data, struct buffer *out, struct error *error)
{
    buffer_append(out, data.data, data.length);
    return out->failed ? error_no_memory(error) : 1;
}

static int content_cb(const void *row, void *out, struct error *error)
{
    return copy(((const struct content_row *)row)->data, out, error);
}

int centre_read_content(struct centre *centre, const struct db_table *table, int64_t hash,
                        struct buffer *out, struct error *error)
{
    const struct db_query query = {table, .where = {{"hash", DB_EQUALS, .integer = hash}}};

    return db_select(centre->db, &query, content_cb, out, error);
}

static int entry_cb(const void *row, void *out, struct error *error)
{
    return copy(((const struct entry_row *)row)->data, out, error);
}

int centre_read_entry(struct centre *centre, const char *kind, const char *name, struct buffer *out,
                      struct error *error)
{
    const struct db_query query = {
        &entry_table,
        .where = {{"kind", DB_EQUALS, .text = kind}, {"name", DB_EQUALS, .text = name}},
    };

    return db_select(centre->db, &query, entry_cb, out, error);
}

int centre_put_entry(struct centre *centre, const char *kind, const char *name, struct bytes data,
                     struct error *error)
{
    const struct entry_row row = {kind, name, data, db_new_version()};

    return data.failed ? error_no_memory(error) : db_put(centre->db, &entry_table, &row, error);
}

bool centre_same_cluster(const char *first, const char *second)
{
    return !first || !second || !*first || !*second || strcmp(first, second) == 0;
}

double centre_now_s(void)
{
    return (double)clock_unix_ns() / 1e9;
}
