/* What the files of the ClickHouse back end share.
 *
 * Each shard is a plain server that knows nothing of the others. Sonde sends a row to the shard
 * that its key selects, puts each question to all, and merges the answers. That needs neither
 * ZooKeeper nor a cluster in the servers' settings. */
#pragma once

#include <curl/curl.h>

#include "base/scratch.h"
#include "store/db/backend.h"

enum {
    CLICKHOUSE_MAX_SHARDS = 64
};

static const int64_t CLICKHOUSE_DAY_US = INT64_C(86400000000);
static const int64_t CLICKHOUSE_HOUR_NS = INT64_C(3600000000000);

/* clickhouse_link.c: HTTP. */

struct shard {
    const char *address; /* HOST:PORT */
    CURL *curl;
};

struct shard_link {
    const char *scheme, *user, *password, *database;
    struct shard shards[CLICKHOUSE_MAX_SHARDS];
    size_t shard_count;
    CURLM *multi;
    struct curl_slist *headers;
    struct arena arena;
};

/* One shard's part in a round of requests. It has none if `sql` is NULL. */
struct exchange {
    const char *sql;
    struct bytes rows; /* that follow an INSERT */
    struct scratch answer;
};

/* Fills a zeroed link, which needs link_close() in any case. It connects when it is first used. */
int link_open(struct shard_link *link, const char *url, struct error *error);
void link_close(struct shard_link *link);
/* Replaces the shards by those of a list with commas between. */
int link_set_shards(struct shard_link *link, const char *addresses, struct error *error);
/* Sends one exchange to each shard at once. Fails unless each has answered in full. */
int link_exchange(struct shard_link *link, struct exchange *exchanges, struct error *error);
/* The same with one statement for all. Release the answers in any case. */
int link_ask_all(struct shard_link *link, const struct buffer *sql, struct exchange *exchanges,
                 struct error *error);
void link_release_answers(const struct shard_link *link, struct exchange *exchanges);
/* Runs a statement on one shard, and appends its short answer to `text`, unless that is NULL. */
int link_ask(struct shard_link *link, size_t shard, struct buffer *text, struct error *error,
             const char *format, ...) __attribute__((format(printf, 5, 6)));

/* clickhouse_rows.c: rows in the format RowBinary. */

/* All columns, then `row_rank`, by which a row replaces another, and `row_removed`. */
void rows_write(struct buffer *out, const struct db_table *table, const void *row, bool is_removed);
size_t rows_choose_shard(const struct db_table *table, const void *row, size_t shard_count);
/* As ORDER BY does: unknown numbers come last in either direction. */
int rows_compare(const void *first, const void *second, const struct db_columns *order,
                 bool descending);

/* Reads the shards' answers as one, in the order that each of them has. */
struct merger;
struct merger *merger_create(const struct db_query *query, const struct db_columns *columns,
                             const struct exchange *exchanges, size_t count);
/* Gives 1 and a row that lasts until the next call, 0 at the end, or -1. */
int merger_next(struct merger *merger, const void **row, struct error *error);
void merger_destroy(struct merger *merger);

/* clickhouse_schema.c */

/* Finds the store's shards, and checks that each is the one it should be. */
int schema_attach(struct shard_link *link, enum db_mode mode, struct error *error);
/* The numbers of the table's partitions on one shard, in order, each on a line. */
int schema_list_partitions(struct shard_link *link, size_t shard, const struct db_table *table,
                           struct buffer *lines, struct error *error);

/* clickhouse_select.c */

int clickhouse_select(struct shard_link *link, const struct db_query *query, db_visitor *visit,
                      void *context, struct error *error);
