#include "centre/tasks.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/hash.h"
#include "centre/loads.h"
#include "centre/settle.h"

enum {
    RETRY_S = 3600,
    /* Jobs are settled this many at a time, which spares a query and a commit for each. */
    JOBS_AT_ONCE = 64,
    WINDOWS_AT_ONCE = 6,
};

/* These names are in stores. A reminder has a row of its own, so that it replaces no mark. */
static const char *const kind_names[TASK_KIND_COUNT] = {[TASK_JOB] = "job",
                                                        [TASK_RUNNING] = "running",
                                                        [TASK_LOADS] = "loads",
                                                        [TASK_SERIES] = "series"};
static const char REMINDER[] = "reminder";

struct mark {
    UT_hash_handle hh;
    char key[]; /* the kind as a digit, and the subject */
};

int tasks_mark(struct centre *centre, enum task_kind kind, const char *subject, struct error *error)
{
    size_t length = strlen(subject) + 1;
    struct mark *mark = calloc(1, sizeof(*mark) + length + 1), *known;

    if (!mark)
        return error_no_memory(error);
    mark->key[0] = (char)('0' + kind);
    memcpy(mark->key + 1, subject, length);
    HASH_FIND(hh, centre->marks, mark->key, length, known);
    if (!known)
        HASH_ADD_KEYPTR(hh, centre->marks, mark->key, length, mark);
    if (!known && HASH_ADDED(mark))
        return 0;
    free(mark);
    return known ? 0 : error_no_memory(error);
}

int tasks_mark_windows(struct centre *centre, enum task_kind kind, int64_t first_unix_us,
                       int64_t last_unix_us, struct error *error)
{
    const int64_t window_us = TASK_WINDOW_S * INT64_C(1000000);

    for (int64_t window = first_unix_us / window_us; window <= last_unix_us / window_us; window++) {
        char start[24];
        snprintf(start, sizeof(start), "%" PRId64, window * TASK_WINDOW_S);
        if (tasks_mark(centre, kind, start, error) < 0)
            return -1;
    }
    return 0;
}

/* A task gets its version once its cause is stored, so whoever finishes that version has seen it.
 */
int tasks_put_marks(struct centre *centre, struct error *error)
{
    int status = centre->marks ? db_barrier(centre->db, error) : 0;

    for (struct mark *mark = centre->marks; status == 0 && mark; mark = mark->hh.next) {
        struct task_row row = {kind_names[mark->key[0] - '0'], mark->key + 1, 0, db_new_version()};
        status = db_put(centre->db, &task_table, &row, error);
    }
    tasks_drop_marks(centre);
    return status;
}

void tasks_drop_marks(struct centre *centre)
{
    struct mark *mark = centre->marks;

    HASH_CLEAR(hh, centre->marks);
    while (mark) {
        struct mark *next = mark->hh.next;
        free(mark);
        mark = next;
    }
}

int tasks_put_reminder(struct centre *centre, const char *id, double due_unix_s,
                       struct error *error)
{
    const struct task_row row = {REMINDER, id, due_unix_s, db_new_version()};

    return (isnan(due_unix_s) ? db_remove : db_put)(centre->db, &task_table, &row, error);
}

struct agenda {
    struct task_row *rows;
    size_t count;
    struct arena arena;
};

static int agenda_cb(const void *row, void *context, struct error *error)
{
    struct agenda *agenda = context;
    struct task_row *task = ARRAY_APPEND(agenda->rows, agenda->count);

    if (task) {
        *task = *(const struct task_row *)row;
        task->kind = arena_text(&agenda->arena, task->kind);
        task->subject = arena_text(&agenda->arena, task->subject);
    }
    return !task || agenda->arena.failed ? error_no_memory(error) : 0;
}

static int read_agenda(struct centre *centre, enum task_kind kind, struct agenda *agenda,
                       struct error *error)
{
    const char *const kinds[] = {kind_names[kind], REMINDER};
    const struct db_query query = {
        &task_table,
        .where = {{"kind", DB_ANY_OF, .texts = kinds, .text_count = kind == TASK_RUNNING ? 2 : 1},
                  {"due_unix_s", DB_BELOW, .number = centre_now_s()}},
    };

    return db_select(centre->db, &query, agenda_cb, agenda, error);
}

static void release_agenda(struct agenda *agenda)
{
    free(agenda->rows);
    arena_release(&agenda->arena);
}

long tasks_count_before(struct centre *centre, enum task_kind kind, double before_unix_s,
                        struct error *error)
{
    struct agenda agenda = {0};
    long count = read_agenda(centre, kind, &agenda, error);

    for (size_t i = 0; count >= 0 && i < agenda.count; i++)
        count += (kind >= TASK_LOADS ? strtod(agenda.rows[i].subject, NULL)
                                     : (double)agenda.rows[i].version / 1e9) < before_unix_s;
    release_agenda(&agenda);
    return count;
}

static int do_jobs(struct centre *centre, const struct task_row *rows, size_t count,
                   struct error *error)
{
    const char *ids[JOBS_AT_ONCE];

    for (size_t i = 0; i < count; i++)
        ids[i] = rows[i].subject;
    return settle_jobs(centre, ids, count, SETTLE_ALL, error);
}

static int do_loads(struct centre *centre, const struct task_row *rows, size_t count,
                    struct error *error)
{
    int64_t starts_unix_s[WINDOWS_AT_ONCE];

    for (size_t i = 0; i < count; i++)
        starts_unix_s[i] = strtoll(rows[i].subject, NULL, 10);
    return loads_update(centre, starts_unix_s, count, error);
}

static int do_series(struct centre *centre, const struct task_row *rows, size_t count,
                     struct error *error)
{
    double first_s = INFINITY, last_s = -INFINITY;

    for (size_t i = 0; i < count; i++) {
        first_s = fmin(first_s, strtod(rows[i].subject, NULL));
        last_s = fmax(last_s, strtod(rows[i].subject, NULL));
    }
    return settle_mark_between(centre, first_s, last_s + TASK_WINDOW_S, error);
}

static const struct worker {
    int (*work)(struct centre *centre, const struct task_row *rows, size_t count,
                struct error *error);
    size_t at_once;
} workers[TASK_KIND_COUNT] = {
    [TASK_JOB] = {do_jobs, JOBS_AT_ONCE},
    [TASK_RUNNING] = {do_jobs, JOBS_AT_ONCE},
    [TASK_LOADS] = {do_loads, WINDOWS_AT_ONCE},
    [TASK_SERIES] = {do_series, SIZE_MAX},
};

static int do_some(struct centre *centre, const struct worker *worker, const struct task_row *rows,
                   size_t count, struct error *error)
{
    int status = worker->work(centre, rows, count, error);

    if (status == 0)
        status = tasks_put_marks(centre, error);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = db_remove(centre->db, &task_table, &rows[i], error);
    return centre_commit(centre, status, error);
}

/* So that one job that cannot be read holds up no other. Putting it off fails if the store does. */
static int do_singly(struct centre *centre, const struct worker *worker,
                     const struct task_row *rows, size_t count, const struct task_run *run,
                     struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct task_row later = rows[i];
        struct error cause;
        if (do_some(centre, worker, &rows[i], 1, &cause) == 0)
            continue;
        later.due_unix_s = centre_now_s() + RETRY_S;
        later.version++;
        if (tasks_count_before(centre, TASK_SERIES, 0, error) < 0 ||
            centre_commit(centre, db_put(centre->db, &task_table, &later, error), error) < 0)
            return -1;
        run->complain(run->context, &cause);
    }
    return 0;
}

int tasks_run(struct centre *centre, enum task_kind kind, const struct task_run *run,
              struct error *error)
{
    const struct worker *worker = &workers[kind];
    struct agenda agenda = {0};
    int status = read_agenda(centre, kind, &agenda, error);

    for (size_t done = 0, count; status == 0 && done < agenda.count; done += count) {
        if (run->goes_on && !run->goes_on(run->context, done, agenda.count))
            break;
        count = MIN(worker->at_once, agenda.count - done);
        if (do_some(centre, worker, agenda.rows + done, count, error) < 0)
            status = do_singly(centre, worker, agenda.rows + done, count, run, error);
    }
    release_agenda(&agenda);
    return status;
}
