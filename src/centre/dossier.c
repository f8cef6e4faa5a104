#include "centre/dossier.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/scratch.h"
#include "centre/cases.h"
#include "centre/expiry.h"
#include "centre/gather.h"
#include "centre/machines.h"
#include "centre/notes.h"
#include "formats/cluster.h"
#include "formats/format.h"
#include "store/description.h"
#include "store/sketch.h"
#include "store/store.h"
#include "trace/clocks.h"
#include "wire/fields.h"
#include "wire/pack.h"

static void put_part(struct buffer *out, enum dossier_part part, struct bytes contents)
{
    bytes_put_varint(out, part);
    bytes_put_counted(out, contents);
}

struct kept_digest {
    const struct run *run;
    struct buffer *out;
};

static int digest_cb(const void *stored, void *context, struct error *error)
{
    const struct digest_row *row = stored;
    const struct kept_digest *kept = context;
    double start_s = (double)row->start_unix_ms / 1e3;

    (void)error;
    /* Accounting data that came later may have told the cluster, or moved the start. */
    if (!centre_same_cluster(row->cluster, kept->run->account.cluster) ||
        start_s < kept->run->after_s || start_s >= kept->run->before_s)
        return 0;
    put_part(kept->out, DOSSIER_SAMPLES, row->sketch);
    put_part(kept->out, DOSSIER_TEXT, row->text);
    put_part(kept->out, DOSSIER_JSON, row->json);
    return 1;
}

static int put_samples(struct centre *centre, const struct run *run, struct buffer *out,
                       struct error *error)
{
    const struct db_query query = {&digest_table,
                                   .where = {{"id", DB_EQUALS, .text = run->account.id}}};
    struct buffer sketch = {0};
    double expired_before_s;

    if (expiry_read(centre, &expired_before_s, error) < 0)
        return -1;
    int found =
        run->account.start_unix_s < expired_before_s
            ? db_select(centre->db, &query, digest_cb, &(struct kept_digest){run, out}, error)
            : 0;
    if (!found && (found = gather_samples(centre, run, &sketch, error)) > 0)
        put_part(out, DOSSIER_SAMPLES, bytes_of(&sketch));
    buffer_release(&sketch);
    return found < 0 ? -1 : 0;
}

int dossier_write(struct centre *centre, const struct run *run, struct buffer *out,
                  struct error *error)
{
    const struct machine *machine = machines_find(centre, run->account.cluster, error);
    struct buffer part = {0};

    if (!machine)
        return -1;
    if (machine->yaml.length)
        put_part(out, DOSSIER_CLUSTER, bytes_of(&machine->yaml));
    description_put_account(&part, &run->account);
    put_part(out, DOSSIER_ACCOUNT, bytes_of(&part));
    int status = put_samples(centre, run, out, error);
    for (const struct note *note = run->notes; status == 0 && note; note = note->next) {
        if (note->kind != NOTE_KIND_BODY)
            continue;
        buffer_clear(&part);
        int found = centre_read_content(centre, &body_table,
                                        fields_integer(note->row.fields, "body"), &part, error);
        status = found > 0   ? 0
                 : found < 0 ? -1
                             : error_set(error, "the store lacks one of its files");
        put_part(out, strcmp(note->row.source, NOTE_FILE) ? DOSSIER_SKETCH : DOSSIER_FILE,
                 bytes_of(&part));
    }
    buffer_release(&part);
    return status == 0 && out->failed ? error_no_memory(error) : status;
}

int dossier_add_cases(struct centre *centre, struct buffer *out, struct error *error)
{
    struct buffer cases = {0};
    int status = cases_pack(centre, &cases, error);

    if (cases.length)
        put_part(out, DOSSIER_CASES, bytes_of(&cases));
    buffer_release(&cases);
    return status == 0 && out->failed ? error_no_memory(error) : status;
}

struct bytes dossier_find(struct bytes dossier, enum dossier_part part)
{
    while (dossier.length) {
        uint64_t kind = bytes_take_varint(&dossier);
        struct bytes contents = bytes_take_counted(&dossier);
        if (kind == part && !dossier.failed)
            return contents;
    }
    return (struct bytes){0};
}

static void close_file(void *file)
{
    fclose(file);
}

/* SQLite needs a record's name, and only for a moment. Other readers may come back to theirs. */
static struct job *read_and_unlink(char *path, FILE *file, bool only_record, struct error *error)
{
    struct job *job = NULL;
    bool is_record = store_is_record(path);

    if (is_record)
        store_open(path, &job, error);
    unlink(path);
    snprintf(path, PATH_MAX, "/proc/self/fd/%d", fileno(file));
    if (!is_record && only_record)
        error_format(error, "it is not a record of `sonde run`");
    else if (!is_record && store_open(path, &job, error) == 0)
        job = format_read(path, error);
    return job;
}

struct job *dossier_open_file(struct bytes contents, bool only_record, struct error *error)
{
    char path[PATH_MAX];
    int descriptor = scratch_create_file(path);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    struct job *job = NULL;

    if (file && (!contents.length || fwrite(contents.data, contents.length, 1, file)) &&
        !fflush(file)) {
        job = read_and_unlink(path, file, only_record, error);
    } else {
        error_format_errno(error, "cannot write a temporary file");
        if (descriptor >= 0)
            unlink(path);
    }
    if (job && job_adopt(job, file, close_file) < 0) {
        (void)error_no_memory(error);
        job_destroy(job);
        return NULL;
    }
    if (!job && descriptor >= 0)
        (void)(file ? fclose(file) : close(descriptor));
    return job;
}

static struct job *open_part(enum dossier_part part, struct bytes contents, struct error *error)
{
    struct buffer file = {0};

    if (part != DOSSIER_FILE)
        return sketch_read(contents, error);
    struct job *job = pack_undo(contents, &file, error) < 0
                          ? NULL
                          : dossier_open_file(bytes_of(&file), false, error);
    buffer_release(&file);
    return job;
}

static void drop_metric(struct node *node, const char *name)
{
    size_t kept = 0;

    for (size_t i = 0; i < node->series_count; i++) {
        if (strcmp(node->series[i]->name, name) != 0) {
            node->series[kept++] = node->series[i];
        } else {
            free(node->series[i]->samples);
            node->series[i]->samples = NULL;
        }
    }
    node->series_count = kept;
}

/* The agent saw the whole job, and so counts for more. But a record knows the job from its
 * neighbours where a monitor does not, and its file traffic belongs with its file times. */
static void settle_rivals(struct node *node, struct node *rival, bool rival_saw_all)
{
    for (size_t i = 0; i < node->series_count;) {
        const struct series *own = node->series[i], *other = NULL;
        for (size_t j = 0; j < rival->series_count && !other; j++)
            other = strcmp(rival->series[j]->name, own->name) ? NULL : rival->series[j];
        bool of_files = own->metric >= METRIC_IO_READ && own->metric <= METRIC_IO_TIME;
        bool yields = other && rival_saw_all && other->scope == SERIES_JOB &&
                      (own->scope == SERIES_NODE || of_files);
        if (yields && own->metric == METRIC_CPU_USER)
            node->cores = rival->cores;
        if (other)
            drop_metric(yields ? node : rival, own->name);
        i += !yields;
    }
}

/* A part that does not fit is left out, so that it cannot keep the job from being seen. */
static void join(struct job *job, struct job *other)
{
    struct error cause;

    for (size_t i = 0; i < other->node_count; i++) {
        struct node *node;
        HASH_FIND_STR(job->nodes_by_name, other->nodes[i]->name, node);
        if (node && *node->name)
            settle_rivals(node, other->nodes[i], other->duration_s >= 0.8 * job->duration_s - 2);
    }
    other->id = job->id ? job->id : other->id;
    if (job_merge(job, other, &cause) < 0)
        job_warn(job, "A stored file was left out: it %s.", cause.text);
}

static int open_parts(struct bytes dossier, struct job **job, struct error *error)
{
    while (dossier.length) {
        uint64_t part = bytes_take_varint(&dossier);
        struct bytes contents = bytes_take_counted(&dossier);
        if (dossier.failed)
            return error_set(error, "the job's data is cut short");
        if (part != DOSSIER_SAMPLES && part != DOSSIER_SKETCH && part != DOSSIER_FILE)
            continue;
        struct job *other = open_part((enum dossier_part)part, contents, error);
        if (!other)
            return -1;
        if (*job)
            join(*job, other);
        else
            *job = other;
    }
    return *job || (*job = job_create()) ? 0 : error_no_memory(error);
}

static void destroy_cluster(void *cluster)
{
    cluster_release(cluster);
    free(cluster);
}

static int describe_cluster(struct bytes yaml, struct job *job, struct error *error)
{
    if (!yaml.length)
        return 0;
    const char *text = arena_printf(&job->arena, "%.*s", (int)yaml.length, (const char *)yaml.data);
    struct cluster *cluster = calloc(1, sizeof(*cluster));
    if (!cluster || job_adopt(job, cluster, destroy_cluster) < 0 || job->arena.failed)
        return error_no_memory(error);
    if (cluster_read_text(text, cluster, error) < 0)
        return error_prefix(error, "the description of its cluster");
    cluster_describe_job(cluster, job);
    return 0;
}

struct job *dossier_open(struct bytes dossier, struct error *error)
{
    struct bytes fields = dossier_find(dossier, DOSSIER_ACCOUNT);
    struct job *job = NULL;
    struct account account;

    description_read_account(fields, &account);
    int status = account.id ? open_parts(dossier, &job, error)
                            : error_set(error, "the data is not that of a job");
    if (status == 0) {
        job->id = job->user = job->cluster = NULL; /* a file's own count for less */
        if (dossier_find(dossier, DOSSIER_TEXT).length)
            job_warn(job,
                     "The job's raw samples have expired, and this is made from thinned ones.");
        status = account_describe(&account, job, error);
    }
    if (status == 0)
        status = describe_cluster(dossier_find(dossier, DOSSIER_CLUSTER), job, error);
    if (status == 0)
        status = cases_unpack(dossier_find(dossier, DOSSIER_CASES), job, error);
    if (status == 0 && clocks_align(job, error) == 0)
        return job;
    job_destroy(job);
    return NULL;
}
