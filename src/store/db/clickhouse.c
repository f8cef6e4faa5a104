/* The cluster store on ClickHouse: its changes. They wait here until a barrier or a commit, and a
 * row is removed by a newer one that says so. */
#include "store/db/clickhouse.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "store/db/tables.h"

enum {
    MOST_TABLES = 16,
    MOST_WAITING_BYTES = 16 << 20,
    /* Newer releases refuse an INSERT into more than 100. */
    MOST_WAITING_PARTITIONS = 50,
};

static const int64_t SWEEP_INTERVAL_NS = CLICKHOUSE_HOUR_NS / 6;

struct connection {
    struct shard_link link;
    struct buffer waiting[MOST_TABLES][CLICKHOUSE_MAX_SHARDS]; /* in the order of db_tables */
    size_t waiting_bytes, partition_count;
    int64_t partitions[MOST_WAITING_PARTITIONS];
    const struct db_table *unswept;
    int64_t next_sweep_ns;
};

static void abandon(void *state)
{
    struct connection *connection = state;

    for (size_t i = 0; i < MOST_TABLES; i++)
        for (size_t j = 0; j < connection->link.shard_count; j++)
            buffer_release(&connection->waiting[i][j]);
    connection->waiting_bytes = connection->partition_count = 0;
}

static void close_connection(void *state)
{
    struct connection *connection = state;

    abandon(connection);
    link_close(&connection->link);
    free(connection);
}

static void *open_connection(const char *url, enum db_mode mode, struct error *error)
{
    struct connection *connection = calloc(1, sizeof(*connection));

    if (!connection) {
        (void)error_no_memory(error);
        return NULL;
    }
    if (link_open(&connection->link, url, error) == 0 &&
        schema_attach(&connection->link, mode, error) == 0)
        return connection;
    close_connection(connection);
    return NULL;
}

/* The first time, shards with no rows are asked too, so that one that is down stops all writers
 * alike, and not only some. */
static int insert(struct shard_link *link, const struct db_table *table, const struct buffer *rows,
                  bool *is_first, struct error *error)
{
    struct exchange exchanges[CLICKHOUSE_MAX_SHARDS] = {0};
    struct buffer sql = {0};
    bool has_rows = false;

    for (size_t i = 0; i < link->shard_count; i++)
        has_rows |= rows[i].length > 0;
    if (!has_rows)
        return 0;
    buffer_printf(&sql, "INSERT INTO `%s`.%s (", link->database, table->name);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_printf(&sql, "`%s`, ", table->columns[i].name);
    buffer_add(&sql, "row_rank, row_removed) FORMAT RowBinary");
    for (size_t i = 0; i < link->shard_count; i++)
        exchanges[i] = (struct exchange){rows[i].length ? sql.data
                                         : *is_first    ? "SELECT 1"
                                                        : NULL,
                                         .rows = bytes_of(&rows[i])};
    *is_first = false;
    int status = sql.failed ? error_no_memory(error) : link_exchange(link, exchanges, error);
    link_release_answers(link, exchanges);
    buffer_release(&sql);
    return status;
}

/* Table by table, so that no row is stored before those that it relies on. */
static int flush(void *state, struct error *error)
{
    struct connection *connection = state;
    bool is_first = true;
    int status = 0;

    for (size_t i = 0; status == 0 && db_tables[i]; i++)
        status = insert(&connection->link, db_tables[i], connection->waiting[i], &is_first, error);
    abandon(connection);
    return status;
}

static void note_partition(struct connection *connection, const struct db_table *table,
                           const void *row)
{
    const struct db_column *column =
        db_find_columns(table, table->expires_by ?: "version").items[0];
    int64_t partition = DB_CELL(int64_t, row, column) /
                        (table->expires_by ? CLICKHOUSE_DAY_US : CLICKHOUSE_HOUR_NS);

    for (size_t i = 0; i < connection->partition_count; i++)
        if (connection->partitions[i] == partition)
            return;
    connection->partitions[connection->partition_count++] = partition;
}

static int add_row(struct connection *connection, const struct db_table *table, const void *row,
                   bool is_removed, struct error *error)
{
    size_t place = 0;

    while (db_tables[place] && db_tables[place] != table)
        place++;
    if (!db_tables[place] || place >= MOST_TABLES)
        return error_set(error, "has no table %s", table->name);
    struct buffer *rows =
        &connection->waiting[place][rows_choose_shard(table, row, connection->link.shard_count)];
    size_t length = rows->length;
    rows_write(rows, table, row, is_removed);
    if (rows->failed)
        return error_no_memory(error);
    connection->waiting_bytes += rows->length - length;
    if (table->expires_by || table->is_queue)
        note_partition(connection, table, row);
    return connection->waiting_bytes > MOST_WAITING_BYTES ||
                   connection->partition_count == MOST_WAITING_PARTITIONS
               ? flush(connection, error)
               : 0;
}

static int put(void *state, const struct db_table *table, const void *row, struct error *error)
{
    return add_row(state, table, row, false, error);
}

static int remove_row(void *state, const struct db_table *table, const void *row,
                      struct error *error)
{
    struct connection *connection = state;

    if (table->is_queue)
        connection->unswept = table;
    return add_row(connection, table, row, true, error);
}

/* Drops one shard's partitions below a number, but for those in a list of lines. */
static int drop_partitions(struct shard_link *link, size_t shard, const struct db_table *table,
                           int64_t below, const char *spared, struct error *error)
{
    struct buffer lines = {0};
    int status = schema_list_partitions(link, shard, table, &lines, error);

    for (char *line = lines.data; status == 0 && line && *line; line += *line != '\0') {
        int64_t number = strtoll(line, &line, 10);
        bool is_spared = number >= below;
        for (char *other = (char *)spared; *other; other += *other != '\0')
            is_spared |= strtoll(other, &other, 10) == number;
        if (!is_spared)
            status =
                link_ask(link, shard, NULL, error, "ALTER TABLE `%s`.%s DROP PARTITION %" PRId64,
                         link->database, table->name, number);
    }
    buffer_release(&lines);
    return status;
}

/* A queue's partitions are the hours of its versions. A past one with no row left in force goes. */
static int sweep(struct shard_link *link, const struct db_table *table, struct error *error)
{
    int64_t below = clock_unix_ns() / CLICKHOUSE_HOUR_NS - 1;
    struct buffer in_force = {0};
    int status = 0;

    for (size_t i = 0; status == 0 && i < link->shard_count; i++) {
        buffer_clear(&in_force);
        status = link_ask(link, i, &in_force, error,
                          "SELECT DISTINCT intDiv(version, %" PRId64 ") FROM `%s`.%s FINAL WHERE "
                          "row_removed = 0 FORMAT TabSeparated",
                          CLICKHOUSE_HOUR_NS, link->database, table->name);
        if (status == 0)
            status = drop_partitions(link, i, table, below, buffer_text(&in_force), error);
    }
    buffer_release(&in_force);
    return status;
}

static int commit(void *state, struct error *error)
{
    struct connection *connection = state;
    const struct db_table *unswept = connection->unswept;

    if (flush(connection, error) < 0)
        return -1;
    if (!unswept || clock_monotonic_ns() < connection->next_sweep_ns)
        return 0;
    connection->unswept = NULL;
    connection->next_sweep_ns = clock_monotonic_ns() + SWEEP_INTERVAL_NS;
    return sweep(&connection->link, unswept, error);
}

static int select_rows(void *state, const struct db_query *query, db_visitor *visit, void *context,
                       struct error *error)
{
    return clickhouse_select(&((struct connection *)state)->link, query, visit, context, error);
}

static int expire(void *state, const struct db_table *table, int64_t before_unix_us,
                  struct error *error)
{
    struct shard_link *link = &((struct connection *)state)->link;

    for (size_t i = 0; i < link->shard_count; i++)
        if (drop_partitions(link, i, table, before_unix_us / CLICKHOUSE_DAY_US, "", error) < 0)
            return -1;
    return 0;
}

const struct db_backend clickhouse_backend = {
    .recognises = db_is_url,
    .open = open_connection,
    .close = close_connection,
    .put = put,
    .remove = remove_row,
    .barrier = flush,
    .commit = commit,
    .abandon = abandon,
    .select = select_rows,
    .expire = expire,
};
