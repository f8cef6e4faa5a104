#include "centre/import.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "centre/daybook.h"
#include "centre/delivery.h"
#include "centre/feed.h"
#include "centre/loads.h"
#include "centre/machines.h"
#include "centre/notes.h"
#include "centre/settle.h"
#include "centre/tasks.h"
#include "formats/accounting/accounting.h"
#include "formats/cluster.h"
#include "formats/format.h"
#include "store/store.h"
#include "wire/frame.h"
#include "wire/protocol.h"

struct importing {
    struct centre *centre;
    const struct import_options *options;
    struct import_counts *counts;
    const char *path;
    struct error *error;
    bool store_failed; /* and not just this input */
    struct daybook *daybook;
    const char *top; /* the path that was asked for */
};

static int of_store(struct importing *importing, int status)
{
    importing->store_failed |= status < 0;
    return status;
}

static int commit(struct importing *importing, int status)
{
    return of_store(importing, centre_commit(importing->centre, status, importing->error));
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
    importing->counts->jobs++;
    return daybook_add(importing->daybook, &account, error);
}

static int import_accounts(struct importing *importing)
{
    const struct accounting_visitor visitor = {account_cb, bad_row_cb, doubt_cb, progress_cb,
                                               importing};
    const struct accounting_options options = {.fields = importing->options->fields};

    if (!(importing->daybook = daybook_open(importing->centre, importing->error)))
        return of_store(importing, -1);
    int status = accounting_read(importing->path, &options, &visitor, importing->error);
    /* The rows before a break in the file are sound. */
    return of_store(importing, daybook_close(importing->daybook, importing->error)) < 0 ? -1
                                                                                        : status;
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

    /* A working folder also holds inputs, outputs and tables that are no measurements. */
    if (!is_ours && strcmp(importing->path, importing->top) != 0 &&
        !format_is_known(importing->path)) {
        importing->counts->others++;
        return 0;
    }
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

/* Gives 1, 0 for a file of another kind, or -1. A pipe could not be read again as another. */
static int import_cluster(struct importing *importing)
{
    struct cluster cluster = {0};
    struct stat file;
    int status = stat(importing->path, &file) == 0 && S_ISREG(file.st_mode)
                     ? cluster_read(importing->path, &cluster, importing->error)
                     : 0;

    if (status > 0) {
        int outdates = machines_put(importing->centre, &cluster, importing->options->cluster,
                                    importing->error);
        status = commit(importing, outdates < 0 ? -1 : 0) < 0 ? -1 : 1;
        importing->counts->has_outdated_jobs |= outdates > 0;
        importing->counts->clusters++;
    }
    cluster_release(&cluster);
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
    else if ((status = import_cluster(importing)) == 0 &&
             (status = import_accounts(importing)) == 0)
        status = import_measurements(importing);
    if (importing->store_failed)
        return -1;
    if (status < 0) {
        error_format_prefix(importing->error, "%s", path);
        options->complain(options->context, importing->error, true);
    }
    return 0;
}

int import_path(struct centre *centre, const char *path, const struct import_options *options,
                struct import_counts *counts, struct error *error)
{
    struct importing importing = {centre, options, counts, .error = error, .top = path};

    if (format_each_file(path, file_cb, &importing, error) < 0 && !importing.store_failed)
        options->complain(options->context, error, true);
    return importing.store_failed ? -1 : 0;
}

struct page {
    const char *ids[DAYBOOK_PAGE_JOBS];
    size_t count;
    struct arena arena;
};

static int id_cb(const void *stored, void *context, struct error *error)
{
    const struct note_row *row = stored;
    struct page *page = context;

    if (!page->count || strcmp(row->id, page->ids[page->count - 1]) != 0)
        page->ids[page->count++] = arena_text(&page->arena, row->id);
    return page->arena.failed ? error_no_memory(error) : 0;
}

/* Settles the ids that follow `last`, and moves that on. Gives their number, or -1. */
static long reanalyse_page(struct centre *centre, struct buffer *last, struct error *error)
{
    const struct db_query query = {&note_table, .columns = "id",
                                   .where = {{"id", DB_ABOVE, .text = buffer_text(last)}},
                                   .order = "id", .limit = DAYBOOK_PAGE_JOBS};
    struct page page = {.count = 0};
    int status = db_select(centre->db, &query, id_cb, &page, error);

    if (status == 0 && page.count) {
        buffer_clear(last);
        buffer_add(last, page.ids[page.count - 1]);
        status = last->failed ? error_no_memory(error)
                              : settle_jobs(centre, page.ids, page.count, SETTLE_ACCOUNTS, error);
    }
    arena_release(&page.arena);
    return centre_commit(centre, status, error) < 0 ? -1 : (long)page.count;
}

int import_reanalyse(struct centre *centre, const struct import_options *options,
                     struct import_counts *counts, struct error *error)
{
    struct buffer last = {0};
    long count;

    while ((count = reanalyse_page(centre, &last, error)) > 0) {
        counts->reanalysed += (size_t)count;
        options->progress(options->context, "analysing stored jobs", NAN);
    }
    buffer_release(&last);
    /* Loads hold the nodes' limits and partitions, which a new description changes. */
    return centre_commit(centre, count < 0 ? -1 : loads_mark_all(centre, error), error);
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
