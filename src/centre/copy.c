#include "centre/copy.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "store/store.h"

enum {
    ROWS_PER_COMMIT = 50000,
    ROWS_PER_REPORT = 1000,
};

struct copying {
    struct centre *centre;
    const struct import_options *options;
    const struct db_table *table;
    size_t row_count;
};

static int row_cb(const void *row, void *context, struct error *error)
{
    struct copying *copying = context;

    if (++copying->row_count % ROWS_PER_REPORT == 0) {
        char what[80];
        snprintf(what, sizeof(what), "copying %s, at row %zu", copying->table->name,
                 copying->row_count);
        copying->options->progress(copying->options->context, what, NAN);
    }
    if (db_put(copying->centre->db, copying->table, row, error) < 0)
        return -1;
    return copying->row_count % ROWS_PER_COMMIT ? 0 : db_commit(copying->centre->db, error);
}

int copy_store(struct centre *centre, const char *address, const struct import_options *options,
               size_t *row_count, struct error *error)
{
    struct copying copying = {.centre = centre, .options = options};
    bool is_url = db_is_url(address);
    struct stat file;
    int status = 0;

    if (!is_url && (stat(address, &file) < 0 || !S_ISREG(file.st_mode) || store_is_record(address)))
        return 0;
    struct db *source = db_open(address, DB_EXISTING, error);
    if (!source)
        return is_url ? -1 : 0;
    for (size_t i = 0; status == 0 && (copying.table = db_tables[i]); i++) {
        status =
            db_select(source, &(struct db_query){.table = copying.table}, row_cb, &copying, error);
        status = centre_commit(centre, status, error);
    }
    db_close(source);
    *row_count += copying.row_count;
    return status < 0 ? -1 : 1;
}
