#include "centre/settle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/array.h"
#include "centre/dossier.h"
#include "centre/listing.h"
#include "centre/machines.h"
#include "centre/tasks.h"
#include "report/digest.h"
#include "report/document.h"
#include "store/sketch.h"
#include "wire/pack.h"

/* Rows wait here until all is worked out, because SQLite lets only one connection write. */
struct settling {
    struct centre *centre;
    int64_t version;
    double first_block_s, last_block_s;
    struct families families;
    struct job_row *jobs, *stale;
    struct digest_row *digests;
    size_t job_count, stale_count, digest_count;
    struct written {
        const struct job_row *row;
        struct written *next; /* with the same id */
        UT_hash_handle hh;
    } * written;
    const char **settled; /* the ids that may have rows from before */
    const char **put_off; /* those that become tasks */
    size_t settled_count, put_off_count;
};

static int write_digest(const struct diagnosis *diagnosis, bool as_json, struct buffer *out,
                        struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    struct screen screen;
    struct json json;
    int status;

    if (!memory)
        return error_no_memory(error);
    if (as_json) {
        json_start(&json, memory, JSON_INDENTED);
        document_write(&json, NULL, diagnosis, DOCUMENT_DIGEST);
        status = json_finish(&json, error);
    } else {
        screen_start(&screen, memory);
        digest_write(&screen, diagnosis, NULL);
        status = screen_finish(&screen, error);
    }
    out->failed |= fclose(memory) != 0;
    pack_bytes((struct bytes){(const uint8_t *)text, length, false}, out);
    free(text);
    return status;
}

static int keep_digest(struct settling *settling, const struct job_row *listed,
                       const struct diagnosis *diagnosis, struct bytes dossier, struct error *error)
{
    struct digest_row *row = ARRAY_APPEND(settling->digests, settling->digest_count);
    struct arena *arena = &settling->families.arena;
    struct buffer text = {0}, json = {0}, sketch = {0};

    if (!row)
        return error_no_memory(error);
    struct job *sampled = sketch_read(dossier_find(dossier, DOSSIER_SAMPLES), error);
    bool failed = !sampled || sketch_write(sampled, SKETCH_LASTING, &sketch, error) < 0 ||
                  write_digest(diagnosis, false, &text, error) < 0 ||
                  write_digest(diagnosis, true, &json, error) < 0;
    *row = (struct digest_row){listed->id,
                               listed->cluster,
                               listed->start_unix_ms,
                               bytes_keep(arena, &text),
                               bytes_keep(arena, &json),
                               bytes_keep(arena, &sketch),
                               settling->version};
    job_destroy(sampled);
    return failed ? -1 : 0;
}

static int analyse_measured(struct settling *settling, const struct run *run, struct job_row *row,
                            struct error *error)
{
    struct buffer dossier = {0};
    struct job *job = dossier_write(settling->centre, run, &dossier, error) < 0
                          ? NULL
                          : dossier_open(bytes_of(&dossier), error);
    struct diagnosis *diagnosis =
        job ? analysis_diagnose(job, settling->centre->rules, error) : NULL;
    int status = diagnosis ? 0 : error_prefix(error, "job %s", row->id);

    if (diagnosis) {
        listing_add_diagnosis(row, diagnosis, &settling->families.arena);
        if (dossier_find(bytes_of(&dossier), DOSSIER_SAMPLES).length &&
            !dossier_find(bytes_of(&dossier), DOSSIER_TEXT).length)
            status = keep_digest(settling, row, diagnosis, bytes_of(&dossier), error);
    }
    diagnosis_destroy(diagnosis);
    job_destroy(job);
    buffer_release(&dossier);
    return status;
}

static int analyse_account(struct settling *settling, const struct run *run, struct job_row *row,
                           struct error *error)
{
    const struct machine *machine = machines_find(settling->centre, run->account.cluster, error);
    struct diagnosis *diagnosis =
        machine ? analysis_screen(&run->account, &machine->cluster, settling->centre->rules, error)
                : NULL;

    if (diagnosis)
        listing_add_diagnosis(row, diagnosis, &settling->families.arena);
    diagnosis_destroy(diagnosis);
    return diagnosis ? 0 : error_prefix(error, "job %s", row->id);
}

static bool may_have_series(const struct settling *settling, const struct run *run)
{
    return run->has[NOTE_KIND_AGENT] || run->has[NOTE_KIND_BODY] ||
           (run->account.node_list && run->account.start_unix_s < settling->last_block_s &&
            run->end_unix_s > settling->first_block_s - TASK_WINDOW_S * 2);
}

static int settle_run(struct settling *settling, const struct run *run, struct error *error)
{
    struct job_row *row = ARRAY_APPEND(settling->jobs, settling->job_count);

    if (!row)
        return error_no_memory(error);
    listing_start(row, run, &settling->families.arena);
    row->version = settling->version;
    if (run->account.never_ran == 1 || !isnan(run->heard_unix_s))
        return 0;
    return (may_have_series(settling, run) ? analyse_measured : analyse_account)(settling, run, row,
                                                                                 error);
}

static int add_id(const char ***ids, size_t *count, const char *id, struct error *error)
{
    const char **added = ARRAY_APPEND(*ids, *count);

    if (!added)
        return error_no_memory(error);
    *added = id;
    return 0;
}

static int settle_family(struct settling *settling, const struct family *family,
                         enum settle_mode mode, struct error *error)
{
    for (size_t i = 0; mode == SETTLE_ACCOUNTS && i < family->run_count; i++)
        if (may_have_series(settling, &family->runs[i]))
            return add_id(&settling->put_off, &settling->put_off_count, family->ids[0], error);
    for (size_t i = 0; i < family->run_count; i++)
        if (settle_run(settling, &family->runs[i], error) < 0)
            return -1;
    /* Notes are never removed, so a single one cannot have led to any other row. */
    for (size_t i = 0; family->note_count > 1 && i < family->id_count; i++)
        if (add_id(&settling->settled, &settling->settled_count, family->ids[i], error) < 0)
            return -1;
    return 0;
}

static int index_rows(struct settling *settling)
{
    for (size_t i = 0; i < settling->job_count; i++) {
        struct written *added = arena_alloc(&settling->families.arena, 1, sizeof(*added)), *first;
        if (!added)
            return -1;
        added->row = &settling->jobs[i];
        HASH_FIND_STR(settling->written, added->row->id, first);
        if (first) {
            added->next = first->next;
            first->next = added;
            continue;
        }
        HASH_ADD_KEYPTR(hh, settling->written, added->row->id, strlen(added->row->id), added);
        if (!HASH_ADDED(added))
            return -1;
    }
    return 0;
}

static int listed_cb(const void *stored, void *context, struct error *error)
{
    const struct job_row *row = stored;
    struct settling *settling = context;
    struct arena *arena = &settling->families.arena;
    const struct written *written;

    HASH_FIND_STR(settling->written, row->id, written);
    for (; written; written = written->next)
        if (written->row->start_unix_ms == row->start_unix_ms &&
            strcmp(written->row->cluster, row->cluster) == 0)
            return 0;
    struct job_row *stale = ARRAY_APPEND(settling->stale, settling->stale_count);
    if (!stale)
        return error_no_memory(error);
    *stale = (struct job_row){row->start_unix_ms, arena_text(arena, row->cluster),
                              arena_text(arena, row->id), .version = settling->version};
    return 0;
}

static int find_stale(struct settling *settling, struct error *error)
{
    const struct db_query query = {
        &job_table,
        .columns = "start_unix_ms,cluster,id",
        .where = {{"id", DB_ANY_OF, .texts = settling->settled,
                   .text_count = settling->settled_count}},
    };

    if (!settling->settled_count)
        return 0;
    if (index_rows(settling) < 0)
        return error_no_memory(error);
    return db_select(settling->centre->db, &query, listed_cb, settling, error);
}

static bool was_analysed_anew(const struct settling *settling, const char *id)
{
    for (size_t i = 0; i < settling->digest_count; i++)
        if (strcmp(settling->digests[i].id, id) == 0)
            return true;
    return false;
}

static int write_rows(const struct settling *settling, struct error *error)
{
    struct db *db = settling->centre->db;
    int status = settling->families.arena.failed ? error_no_memory(error) : 0;

    for (size_t i = 0; status == 0 && i < settling->digest_count; i++)
        status = db_put(db, &digest_table, &settling->digests[i], error);
    for (size_t i = 0; status == 0 && i < settling->job_count; i++)
        status = db_put(db, &job_table, &settling->jobs[i], error);
    for (size_t i = 0; status == 0 && i < settling->stale_count; i++) {
        const struct job_row *stale = &settling->stale[i];
        const struct digest_row digest = {stale->id, stale->cluster, stale->start_unix_ms,
                                          .version = stale->version};
        status = db_remove(db, &job_table, stale, error);
        if (status == 0 && was_analysed_anew(settling, stale->id))
            status = db_remove(db, &digest_table, &digest, error);
    }
    return status;
}

static int put_reminders(const struct settling *settling, struct error *error)
{
    for (size_t i = 0; i < settling->families.count; i++) {
        const struct family *family = &settling->families.items[i];
        const struct run *watched = NULL;
        double heard_s = NAN;
        for (const struct run *run = family->runs; run < family->runs + family->run_count; run++) {
            watched = run->has[NOTE_KIND_AGENT] ? run : watched;
            heard_s = fmin(heard_s, run->heard_unix_s);
        }
        if (watched && tasks_put_reminder(settling->centre, watched->account.id,
                                          heard_s + RUN_SILENCE_S, error) < 0)
            return -1;
    }
    return 0;
}

static int block_time_cb(const void *row, void *time_s, struct error *error)
{
    (void)error;
    *(double *)time_s = (double)((const struct block_row *)row)->last_unix_us / 1e6;
    return 0;
}

/* Most of a centre's history lies outside these times, and needs no search for samples. */
static int find_block_times(struct settling *settling, struct error *error)
{
    struct db_query query = {&block_table, .columns = "last_unix_us", .order = "last_unix_us",
                             .limit = 1};

    settling->first_block_s = settling->last_block_s = NAN;
    if (db_select(settling->centre->db, &query, block_time_cb, &settling->first_block_s, error) < 0)
        return -1;
    query.descending = true;
    return db_select(settling->centre->db, &query, block_time_cb, &settling->last_block_s, error);
}

struct settling *settle_work_out(struct centre *centre, const char *const *ids, size_t id_count,
                                 enum settle_mode mode, struct error *error)
{
    struct settling *settling = malloc(sizeof(*settling));

    if (!settling) {
        (void)error_no_memory(error);
        return NULL;
    }
    /* Of two that settle one job, the one who began to read later wins. */
    *settling = (struct settling){.centre = centre, .version = db_new_version()};
    int status = runs_load(centre, ids, id_count, &settling->families, error);
    if (status == 0)
        status = find_block_times(settling, error);
    for (size_t i = 0; status == 0 && i < settling->families.count; i++)
        status = settle_family(settling, &settling->families.items[i], mode, error);
    if (status == 0)
        return settling;
    settle_destroy(settling);
    return NULL;
}

int settle_write(struct centre *centre, struct settling *settling, struct error *error)
{
    settling->centre = centre;
    for (size_t i = 0; i < settling->put_off_count; i++)
        if (tasks_mark(centre, TASK_JOB, settling->put_off[i], error) < 0)
            return -1;
    return find_stale(settling, error) < 0 || write_rows(settling, error) < 0
               ? -1
               : put_reminders(settling, error);
}

void settle_destroy(struct settling *settling)
{
    if (!settling)
        return;
    HASH_CLEAR(hh, settling->written);
    free(settling->settled);
    free(settling->put_off);
    free(settling->jobs);
    free(settling->stale);
    free(settling->digests);
    arena_release(&settling->families.arena);
    free(settling);
}

int settle_jobs(struct centre *centre, const char *const *ids, size_t id_count,
                enum settle_mode mode, struct error *error)
{
    struct settling *settling = settle_work_out(centre, ids, id_count, mode, error);
    int status = settling ? settle_write(centre, settling, error) : -1;

    settle_destroy(settling);
    return status;
}

static int mark_cb(const void *stored, void *centre, struct error *error)
{
    const struct job_row *row = stored;

    return *row->node_list ? tasks_mark(centre, TASK_JOB, row->id, error) : 0;
}

int settle_mark_between(struct centre *centre, double from_s, double to_s, struct error *error)
{
    const struct db_query query = {
        &job_table,
        .columns = "id,node_list",
        .where = {{"start_unix_ms", DB_AT_LEAST,
                   .integer = llround((from_s - SETTLE_LONGEST_JOB_S) * 1e3)},
                  {"start_unix_ms", DB_BELOW, .integer = llround(to_s * 1e3)},
                  {"end_unix_s", DB_ABOVE, .number = from_s}},
    };

    return db_select(centre->db, &query, mark_cb, centre, error);
}
