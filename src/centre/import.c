#include "centre/import.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "centre/delivery.h"
#include "centre/feed.h"
#include "centre/notes.h"
#include "centre/settle.h"
#include "centre/tasks.h"
#include "formats/accounting/accounting.h"
#include "formats/format.h"
#include "store/store.h"
#include "wire/frame.h"
#include "wire/protocol.h"

enum {
    /* A server on the same store waits while these are written: about a fifth of a second. */
    JOBS_PER_COMMIT = 10000
};

struct importing {
    struct centre *centre;
    const struct import_options *options;
    struct import_counts *counts;
    const char *path;
    struct error *error;
    bool store_failed; /* and not just this input */
    const char *ids[JOBS_PER_COMMIT];
    size_t id_count;
    struct arena arena; /* of the ids */
};

static int of_store(struct importing *importing, int status)
{
    importing->store_failed |= status < 0;
    return status;
}

static int commit(struct importing *importing, int status)
{
    struct centre *centre = importing->centre;
    struct error *error = importing->error;

    if (status == 0 && importing->id_count)
        status =
            db_barrier(centre->db, error) < 0
                ? -1
                : settle_jobs(centre, importing->ids, importing->id_count, SETTLE_ACCOUNTS, error);
    importing->id_count = 0;
    arena_release(&importing->arena);
    return of_store(importing, centre_commit(centre, status, error));
}

static int add_id(struct importing *importing, const char *id)
{
    importing->ids[importing->id_count++] = arena_text(&importing->arena, id);
    if (importing->arena.failed)
        return commit(importing, error_no_memory(importing->error));
    return importing->id_count == JOBS_PER_COMMIT ? commit(importing, 0) : 0;
}

static void complain_of_line(struct importing *importing, size_t line, const char *message,
                             bool is_loss)
{
    struct error complaint;

    error_format(&complaint, "%s: line %zu: %s", importing->path, line, message);
    importing->options->complain(importing->options->context, &complaint, is_loss);
}

static void bad_row_cb(size_t line, const char *message, void *importing)
{
    complain_of_line(importing, line, message, true);
}

static void doubt_cb(size_t line, const char *message, void *importing)
{
    complain_of_line(importing, line, message, false);
}

static void progress_cb(double share, void *context)
{
    const struct importing *importing = context;

    importing->options->progress(importing->options->context, importing->path, share);
}

static int account_cb(const struct account *read, void *context, struct error *error)
{
    struct importing *importing = context;
    struct account account = *read;

    account.cluster = account.cluster ? account.cluster : importing->options->cluster;
    if (notes_put_account(importing->centre, &account, error) < 0)
        return commit(importing, -1);
    importing->counts->jobs++;
    return add_id(importing, account.id ? account.id : account.alias);
}

static int import_accounts(struct importing *importing)
{
    const struct accounting_visitor visitor = {account_cb, bad_row_cb, doubt_cb, progress_cb,
                                               importing};
    struct error cause;
    int status = accounting_read(importing->path,
                                 &(struct accounting_options){.fields = importing->options->fields},
                                 &visitor, importing->error);

    /* The rows before a break in the file are sound. */
    cause = *importing->error;
    if (importing->store_failed || commit(importing, 0) < 0)
        return -1;
    *importing->error = cause;
    return status;
}

static int deliver(struct importing *importing, struct bytes batches)
{
    struct delivery delivery = {0};
    int status = delivery_check(importing->centre, batches, &delivery, importing->error);

    if (status == 0)
        status =
            of_store(importing, delivery_put(importing->centre, &delivery, NAN, importing->error));
    importing->counts->samples += status == 0 ? delivery.samples : 0;
    delivery_release(&delivery);
    return status;
}

/* Gives 1, 0 if it is no plain file or is longer than a stored one may be, or -1. */
static int read_file(const char *path, struct buffer *contents, struct error *error)
{
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        status.st_size > PROTOCOL_MAX_FILE_BYTES)
        return 0;
    return file_read(path, PROTOCOL_MAX_FILE_BYTES, contents, error) < 0 ? -1 : 1;
}

/* An agent that was killed while it wrote leaves a torn frame at the end, and only there. */
static int import_spool_file(struct importing *importing)
{
    struct buffer contents = {0};
    struct frame frame;
    int status = file_read(importing->path, PROTOCOL_MAX_FILE_BYTES, &contents, importing->error);
    struct bytes whole = bytes_of(&contents), rest = whole;

    while (frame_take(&rest, &frame) == FRAME_READ)
        ;
    whole.length -= rest.length;
    if (status == 0)
        status = deliver(importing, whole) < 0 ? -1 : commit(importing, 0);
    if (status == 0 && rest.length && !frame_is_cut_short(rest))
        status = error_set(importing->error, "is damaged after byte %zu", whole.length);
    buffer_release(&contents);
    return status;
}

static int import_node_series(struct importing *importing, const struct job *job)
{
    struct buffer batches = {0};
    int status = 0;

    for (size_t i = 0; status == 0 && i < job->node_count; i++) {
        buffer_clear(&batches);
        progress_cb((double)i / (double)job->node_count, importing);
        if (feed_node(job, job->nodes[i], job->cluster, &batches, importing->error) < 0 ||
            deliver(importing, bytes_of(&batches)) < 0 || commit(importing, 0) < 0)
            status = -1;
    }
    buffer_release(&batches);
    return status;
}

static int import_job(struct importing *importing, const struct job *job, bool is_ours)
{
    bool has_more_than_series = is_ours || job->io.visit || job->mpi.process_count;
    struct buffer contents = {0}, id = {0};
    int kept = has_more_than_series ? read_file(importing->path, &contents, importing->error) : 0;
    int status = kept < 0 ? -1 : notes_check_job(job, importing->error);

    if (status == 0 && has_more_than_series && !kept) {
        struct error doubt;
        error_format(&doubt, "%s: only its series are kept, as it is a folder or over %d MiB",
                     importing->path, PROTOCOL_MAX_FILE_BYTES >> 20);
        importing->options->complain(importing->options->context, &doubt, false);
    }
    if (status == 0) {
        status =
            notes_put_job(importing->centre, job, bytes_of(&contents), NULL, &id, importing->error);
        if (status == 0)
            status = tasks_mark(importing->centre, TASK_JOB, id.data, importing->error);
        status = commit(importing, status);
    }
    importing->counts->jobs += status == 0;
    buffer_release(&contents);
    buffer_release(&id);
    return status;
}

static int import_measurements(struct importing *importing)
{
    struct job *job = NULL;
    bool is_ours = store_open(importing->path, &job, importing->error) != 0;

    if (!is_ours)
        job = format_read(importing->path, importing->error);
    if (!job)
        return -1;
    job->cluster = job->cluster ? job->cluster : importing->options->cluster;
    bool is_of_nodes = !is_ours && !job->id && !job->io.visit && !job->mpi.process_count &&
                       job->node_count && job->nodes[0]->name[0] && !isnan(job->start_unix_s);
    int status =
        is_of_nodes ? import_node_series(importing, job) : import_job(importing, job, is_ours);
    job_destroy(job);
    return status;
}

static int file_cb(const char *path, void *context)
{
    struct importing *importing = context;
    const struct import_options *options = importing->options;
    int status;

    importing->path = path;
    progress_cb(NAN, importing);
    if (text_ends_with(path, BATCH_SUFFIX) || text_ends_with(path, BATCH_REJECTED_SUFFIX))
        status = import_spool_file(importing);
    else if ((status = import_accounts(importing)) == 0)
        status = import_measurements(importing);
    if (importing->store_failed)
        return -1;
    if (status < 0) {
        error_format_prefix(importing->error, "%s", path);
        options->complain(options->context, importing->error, true);
    }
    return 0;
}

static struct importing *begin(struct centre *centre, const struct import_options *options,
                               struct import_counts *counts, struct error *error)
{
    struct importing *importing = malloc(sizeof(*importing));

    if (importing)
        *importing = (struct importing){centre, options, counts, .error = error};
    else
        (void)error_no_memory(error);
    return importing;
}

int import_path(struct centre *centre, const char *path, const struct import_options *options,
                struct import_counts *counts, struct error *error)
{
    struct importing *importing = begin(centre, options, counts, error);

    if (!importing)
        return -1;
    if (format_each_job(path, file_cb, importing, error) < 0 && !importing->store_failed)
        options->complain(options->context, error, true);
    int status = importing->store_failed ? -1 : 0;
    free(importing);
    return status;
}

struct page {
    struct importing *importing;
    struct buffer last_id;
};

static int id_cb(const void *stored, void *context, struct error *error)
{
    const struct note_row *row = stored;
    struct page *page = context;
    struct importing *importing = page->importing;

    if (strcmp(row->id, buffer_text(&page->last_id)) == 0)
        return 0;
    buffer_clear(&page->last_id);
    buffer_add(&page->last_id, row->id);
    importing->ids[importing->id_count++] = arena_text(&importing->arena, row->id);
    return importing->arena.failed || page->last_id.failed ? error_no_memory(error) : 0;
}

int import_reanalyse(struct centre *centre, const struct import_options *options,
                     struct import_counts *counts, struct error *error)
{
    struct page page = {.importing = begin(centre, options, counts, error)};
    int status = page.importing ? 0 : -1;

    for (size_t found = 1; status == 0 && found;) {
        const char *after = arena_text(&page.importing->arena, buffer_text(&page.last_id));
        const struct db_query query = {&note_table, .columns = "id",
                                       .where = {{"id", DB_ABOVE, .text = after}}, .order = "id",
                                       .limit = JOBS_PER_COMMIT};
        options->progress(options->context, "analysing stored jobs", NAN);
        status = db_select(centre->db, &query, id_cb, &page, error);
        counts->reanalysed += found = page.importing->id_count;
        status = commit(page.importing, status);
    }
    free(page.importing);
    buffer_release(&page.last_id);
    return status;
}

static bool goes_on_cb(void *context, size_t done, size_t all)
{
    const struct import_options *options = context;

    options->progress(options->context, "analysing", (double)done / (double)all);
    return true;
}

static void complain_cb(void *context, const struct error *error)
{
    const struct import_options *options = context;

    options->complain(options->context, error, true);
}

int import_finish(struct centre *centre, const struct import_options *options, struct error *error)
{
    static const enum task_kind kinds[] = {TASK_SERIES, TASK_JOB, TASK_RUNNING, TASK_LOADS};
    const struct task_run run = {goes_on_cb, complain_cb, (void *)options};

    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
        if (tasks_run(centre, kinds[i], &run, error) < 0)
            return -1;
    return 0;
}
