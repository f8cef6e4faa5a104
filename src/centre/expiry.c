#include "centre/expiry.h"

#include <math.h>

#include "centre/tasks.h"
#include "wire/fields.h"

static const char KIND[] = "store", NAME[] = "expiry", FIELD[] = "before_unix_s";

int expiry_read(struct centre *centre, double *before_unix_s, struct error *error)
{
    struct buffer fields = {0};
    int found = centre_read_entry(centre, KIND, NAME, &fields, error);

    *before_unix_s = fmax(fields_number(bytes_of(&fields), FIELD), -INFINITY);
    buffer_release(&fields);
    return found < 0 ? -1 : 0;
}

int expiry_run(struct centre *centre, double before_unix_s, double tasks_unix_s,
               struct error *error)
{
    int64_t before_unix_us = llround(before_unix_s * 1e6);
    const struct db_query query = {
        &block_table,
        .columns = "last_unix_us",
        .where = {{"last_unix_us", DB_BELOW, .integer = before_unix_us}},
    };
    struct buffer fields = {0};
    double earlier_s;
    int status = db_any(centre->db, &query, error);

    if (status <= 0)
        return status;
    /* History that is being imported has old blocks, and its tasks are stored with them. */
    for (enum task_kind kind = 0; kind < TASK_KIND_COUNT; kind++) {
        long waiting =
            kind == TASK_RUNNING
                ? 0
                : tasks_count_before(centre, kind, kind == TASK_JOB ? tasks_unix_s : before_unix_s,
                                     error);
        if (waiting)
            return waiting < 0 ? -1 : 0;
    }
    if (expiry_read(centre, &earlier_s, error) < 0)
        return -1;
    fields_put_number(&fields, FIELD, fmax(before_unix_s, earlier_s));
    status = centre_put_entry(centre, KIND, NAME, bytes_of(&fields), error);
    buffer_release(&fields);
    if (centre_commit(centre, status, error) < 0)
        return -1;
    return centre_commit(centre, db_expire(centre->db, &block_table, before_unix_us, error), error);
}
