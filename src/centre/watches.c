#include "centre/watches.h"

#include <math.h>
#include <string.h>

#include "centre/runs.h"
#include "wire/fields.h"

static const char KIND[] = "watch";
static const double SHORTEST_INTERVAL_S = 0.1, LONGEST_INTERVAL_S = 60, LONGEST_S = 86400;

int watches_check(const struct watch *watch, struct error *error)
{
    if (!(watch->interval_s >= SHORTEST_INTERVAL_S && watch->interval_s <= LONGEST_INTERVAL_S))
        return error_set(error, "the interval must be from 100ms to 1m");
    return watch->length_s <= LONGEST_S ? 0
                                        : error_set(error, "a job can be watched for at most 24h");
}

/* Agents know a job by its raw id. */
static int put_for_run(struct centre *centre, const struct watch *watch, const struct run *run,
                       struct error *error)
{
    struct buffer name = {0}, fields = {0};

    buffer_printf(&name, "%s %s", run->account.id, run->account.cluster ?: "");
    fields_put_text(&fields, "id", run->account.id);
    fields_put_text(&fields, "cluster", run->account.cluster);
    fields_put_number(&fields, "interval_s", watch->interval_s);
    fields_put_number(&fields, "until_unix_s", centre_now_s() + watch->length_s);
    int status = centre_put_entry(centre, KIND, buffer_text(&name), bytes_of(&fields), error);
    buffer_release(&name);
    buffer_release(&fields);
    return status < 0 ? -1 : 1;
}

int watches_put(struct centre *centre, const struct watch *watch, struct error *error)
{
    struct families families;
    int status = runs_load(centre, &watch->id, 1, &families, error);

    for (size_t i = 0; status >= 0 && i < families.items->run_count; i++) {
        const struct run *run = &families.items->runs[i];
        if (run->account.state == JOB_RUNNING && !strpbrk(run->account.id, " \r\n") &&
            centre_same_cluster(run->account.cluster, watch->cluster))
            status = put_for_run(centre, watch, run, error);
    }
    arena_release(&families.arena);
    return centre_commit(centre, status < 0 ? -1 : 0, error) < 0 ? -1 : status;
}

static int watch_cb(const void *stored, void *watches, struct error *error)
{
    const struct entry_row *row = stored;

    (void)error;
    bytes_put_counted(watches, row->data);
    return 0;
}

int watches_read(struct centre *centre, struct buffer *watches, struct error *error)
{
    const struct db_query query = {
        &entry_table,
        .where = {{"kind", DB_EQUALS, .text = KIND},
                  {"version", DB_ABOVE,
                   .integer = llround((centre_now_s() - 2 * LONGEST_S) * 1e9)}},
    };

    buffer_clear(watches);
    return db_select(centre->db, &query, watch_cb, watches, error);
}

void watches_write_lines(struct bytes watches, const char *cluster, struct buffer *lines)
{
    /* One that has just ended is still told, with no time left, in case it was ended early. */
    static const double ECHO_S = 300;

    while (watches.length) {
        struct bytes fields = bytes_take_counted(&watches);
        double left_s = fields_number(fields, "until_unix_s") - centre_now_s();
        if (left_s > -ECHO_S && centre_same_cluster(fields_text(fields, "cluster"), cluster))
            buffer_printf(lines, "watch %s %.0f %.0f\n", fields_text(fields, "id") ?: "",
                          fields_number(fields, "interval_s") * 1e3, fmax(left_s, 0));
    }
}
