#include "centre/notes.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "store/description.h"
#include "store/sketch.h"
#include "wire/batch.h"
#include "wire/fields.h"
#include "wire/pack.h"

/* The year 2255, past which microseconds no longer fit a double. */
static const double LATEST_UNIX_S = 9e9;

int64_t notes_start_ms(const struct account *account)
{
    const double times_s[] = {account->start_unix_s, account->submit_unix_s, account->end_unix_s};

    for (size_t i = 0; i < sizeof(times_s) / sizeof(*times_s); i++)
        if (fabs(times_s[i]) < LATEST_UNIX_S)
            return llround(times_s[i] * 1e3);
    return 0;
}

void notes_set_key(struct note_row *row, const struct account *account)
{
    row->id = account->id ? account->id : account->alias;
    row->cluster = account->cluster && *account->cluster ? account->cluster : row->cluster;
    row->start_unix_ms = notes_start_ms(account);
}

int notes_put(struct centre *centre, const struct note_row *row, const char *alias,
              struct error *error)
{
    const struct note_row pointer = {alias, row->cluster, NOTE_ALIAS, row->id, .heard_unix_s = NAN};

    if (alias && strcmp(alias, row->id) != 0 &&
        db_put(centre->db, &note_table, &pointer, error) < 0)
        return -1;
    return db_put(centre->db, &note_table, row, error);
}

static uint32_t hash_known_members(const struct account *account)
{
    uint32_t hash = 0;

    for (size_t i = 0; i < account_text_count; i++)
        hash = hash * 31 + !ACCOUNT_TEXT(account, i);
    for (size_t i = 0; i < account_number_count; i++)
        hash = hash * 31 + (isnan(ACCOUNT_NUMBER(account, i)) ? 1U : 0U);
    for (size_t id = 0; id < METRIC_COUNT; id++)
        hash = isnan(account->averages[id]) ? hash : hash * 31 + (uint32_t)id + 2;
    return hash;
}

void notes_make_account(const struct account *account, struct note_row *row, struct arena *arena)
{
    bool is_over = account->state != JOB_RUNNING && account->state != JOB_UNKNOWN;
    struct buffer fields = {0};

    description_put_account(&fields, account);
    *row = (struct note_row){
        .source = NOTE_ACCOUNTING,
        .origin = arena_printf(arena, "%" PRIx32, hash_known_members(account)),
        .heard_unix_s = NAN,
        .fields = bytes_keep(arena, &fields),
        .version = is_over ? INT64_C(1) << 40 : (int64_t)fmin(fmax(account->duration_s, 0), 1e9),
    };
    notes_set_key(row, account);
    row->id = arena_text(arena, row->id);
    row->cluster = arena_text(arena, row->cluster);
}

static int put_body(struct centre *centre, const struct job *job, struct bytes contents,
                    int64_t *hash, struct error *error)
{
    struct buffer data = {0};
    int status = 0;

    if (contents.length)
        pack_bytes(contents, &data);
    else
        status = sketch_write(job, SKETCH_FULL, &data, error);
    if (status == 0 && data.failed)
        status = error_no_memory(error);
    if (status == 0) {
        *hash = centre_hash(contents.length ? contents : bytes_of(&data));
        status = db_put(centre->db, &body_table, &(struct content_row){*hash, bytes_of(&data), 0},
                        error);
    }
    buffer_release(&data);
    return status;
}

int notes_check_job(const struct job *job, struct error *error)
{
    if (!(fabs(job->start_unix_s) < LATEST_UNIX_S))
        return error_set(error, "does not say on which day the job ran");
    if (job->id && strlen(job->id) >= BATCH_MAX_NAME_BYTES)
        return error_set(error, "its job id is longer than %d bytes", BATCH_MAX_NAME_BYTES - 1);
    return 0;
}

int notes_put_job(struct centre *centre, const struct job *job, struct bytes contents,
                  const char *owner, struct buffer *id, struct error *error)
{
    struct buffer fields = {0}, origin = {0};
    struct account account;
    int64_t hash = 0;

    if (put_body(centre, job, contents, &hash, error) < 0)
        return -1;
    if (job->id && *job->id)
        buffer_add(id, job->id);
    else
        buffer_printf(id, "run-%08" PRIx32, (uint32_t)hash);
    description_put_job(&fields, job);
    fields_put_text(&fields, "id", buffer_text(id));
    fields_put_text(&fields, "user", owner);
    fields_put_text(&fields, "owner", owner);
    fields_put_integer(&fields, "body", hash);
    /* A log of file I/O is one of several. A later copy of any other job replaces the earlier. */
    if (job->node_count && job->nodes[0]->name[0])
        buffer_printf(&origin, "of %s", owner ? owner : "");
    else
        buffer_printf(&origin, "%" PRIx64, (uint64_t)hash);

    struct note_row row = {
        .source = contents.length ? NOTE_FILE : NOTE_SKETCH,
        .origin = buffer_text(&origin),
        .heard_unix_s = NAN,
        .fields = bytes_of(&fields),
        .version = (int64_t)fmin(fmax(job->duration_s, 0), 1e9),
    };
    description_read_account(row.fields, &account);
    notes_set_key(&row, &account);
    int status = id->failed || origin.failed || fields.failed
                     ? error_no_memory(error)
                     : notes_put(centre, &row, NULL, error);
    buffer_release(&fields);
    buffer_release(&origin);
    return status;
}
