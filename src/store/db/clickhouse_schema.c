/* Each shard has all tables, and one more, `sonde_store`, whose row says which shard of which store
 * it is. That table is made first, and its row last. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/db/clickhouse.h"
#include "store/db/tables.h"

enum {
    /* Rows are read in runs of this many. */
    BULKY_GRANULARITY = 64,
    GRANULARITY = 128,
    CREATE_ATTEMPTS = 5,
};

struct label {
    bool is_there;
    long format, shard;
    const char *addresses; /* of all shards, when the store was made */
};

static void write_table(struct buffer *sql, const char *database, const struct db_table *table,
                        const char *settings)
{
    static const char *const types[] = {[DB_TEXT] = "String",
                                        [DB_INTEGER] = "Int64",
                                        [DB_NUMBER] = "Float64",
                                        [DB_BYTES] = "String"};

    buffer_printf(sql, "CREATE TABLE IF NOT EXISTS `%s`.%s (", database, table->name);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_printf(sql, "`%s` %s, ", table->columns[i].name, types[table->columns[i].type]);
    buffer_add(sql, "row_rank UInt64, row_removed UInt8) ENGINE = ReplacingMergeTree(row_rank)");
    if (table->expires_by)
        buffer_printf(sql, " PARTITION BY intDiv(%s, %" PRId64 ")", table->expires_by,
                      CLICKHOUSE_DAY_US);
    if (table->is_queue)
        buffer_printf(sql, " PARTITION BY intDiv(version, %" PRId64 ")", CLICKHOUSE_HOUR_NS);
    for (size_t i = 0; i < table->key_count; i++)
        buffer_printf(sql, "%s`%s`", i ? ", " : " ORDER BY (", table->columns[i].name);
    buffer_printf(sql, ") SETTINGS index_granularity = %d%s",
                  table->is_bulky ? BULKY_GRANULARITY : GRANULARITY, settings);
}

/* Those that this release has. Small compressed blocks make scattered rows quick to read. */
static int find_settings(struct shard_link *link, size_t shard, struct buffer *settings,
                         struct error *error)
{
    return link_ask(link, shard, settings, error,
                    "SELECT concat(', ', name, ' = ', if(name LIKE 'fsync%%', '1', '4096')) FROM "
                    "system.merge_tree_settings WHERE name IN ('fsync_after_insert', "
                    "'fsync_part_directory', 'min_compress_block_size') FORMAT TabSeparated");
}

static int create_tables(struct shard_link *link, size_t shard, struct error *error)
{
    struct buffer settings = {0}, text = {0};
    int status = find_settings(link, shard, &settings, error);

    if (status == 0)
        status = link_ask(link, shard, NULL, error, "CREATE DATABASE IF NOT EXISTS `%s`",
                          link->database);
    if (status == 0)
        status = link_ask(link, shard, NULL, error,
                          "CREATE TABLE IF NOT EXISTS `%s`.sonde_store (format UInt32, shard "
                          "UInt32, addresses String) ENGINE = MergeTree ORDER BY shard",
                          link->database);
    for (size_t i = 0; status == 0 && db_tables[i]; i++) {
        buffer_clear(&text);
        write_table(&text, link->database, db_tables[i], buffer_text(&settings));
        status = text.failed ? error_no_memory(error)
                             : link_ask(link, shard, NULL, error, "%s", text.data);
    }
    buffer_release(&settings);
    buffer_release(&text);
    return status;
}

static int read_label(struct shard_link *link, size_t shard, struct label *label,
                      struct error *error)
{
    struct buffer text = {0};
    char *rest;
    int status = link_ask(link, shard, &text, error,
                          "SELECT max(name = 'sonde_store') FROM system.tables WHERE database = "
                          "'%s' GROUP BY database FORMAT TabSeparated",
                          link->database);

    *label = (struct label){.addresses = ""};
    if (status == 0 && text.length && strcmp(text.data, "1\n") != 0)
        status = error_set(error, "the database %s at %s is not a store of Sonde's", link->database,
                           link->shards[shard].address);
    if (status == 0 && text.length) {
        buffer_clear(&text);
        status = link_ask(link, shard, &text, error,
                          "SELECT format, shard, addresses FROM `%s`.sonde_store ORDER BY format "
                          "DESC, shard, addresses LIMIT 1 FORMAT TabSeparated",
                          link->database);
    }
    if (status == 0 && (label->is_there = text.length)) {
        label->format = strtol(text.data, &rest, 10);
        label->shard = strtol(rest, &rest, 10);
        rest += *rest == '\t';
        label->addresses = arena_printf(&link->arena, "%.*s", (int)strcspn(rest, "\n"), rest);
    }
    buffer_release(&text);
    if (status == 0 && label->format > DB_FORMAT_VERSION)
        return error_set(error,
                         "was written by a newer Sonde (store format %ld; this one reads %d)",
                         label->format, DB_FORMAT_VERSION);
    return status == 0 && link->arena.failed ? error_no_memory(error) : status;
}

static size_t count_addresses(const char *addresses)
{
    size_t count = 1;

    for (; *addresses; addresses++)
        count += *addresses == ',';
    return count;
}

/* Gives how many shards have a label, or -1. `store` becomes the addresses on those. */
static long check_labels(struct shard_link *link, struct label *labels, const char **store,
                         struct error *error)
{
    long found = 0;

    for (size_t i = 0; i < link->shard_count; i++) {
        const struct label *label = &labels[i];
        if (!label->is_there && read_label(link, i, &labels[i], error) < 0)
            return -1;
        if (!label->is_there)
            continue;
        if (!found++)
            *store = label->addresses;
        if (label->shard != (long)i || strcmp(label->addresses, *store) != 0 ||
            count_addresses(*store) != link->shard_count)
            return error_set(error,
                             "%s is shard %ld of the store that was made at %s; the URL must "
                             "name one of those shards, or all in that order",
                             link->shards[i].address, label->shard + 1, label->addresses);
    }
    return found;
}

/* 1 if any shard has rows, 0, or -1. */
static int has_rows(struct shard_link *link, struct error *error)
{
    struct buffer text = {0};
    int status = 0;

    for (size_t i = 0; status == 0 && i < link->shard_count; i++)
        status = link_ask(link, i, &text, error,
                          "SELECT 1 FROM system.parts WHERE database = '%s' AND `table` != "
                          "'sonde_store' LIMIT 1",
                          link->database);
    bool found = text.length;
    buffer_release(&text);
    return status < 0 ? -1 : found;
}

/* Other processes may be doing the same, and old releases then refuse one of them. */
static int create_shard(struct shard_link *link, size_t shard, const char *store,
                        struct error *error)
{
    for (int attempt = 1; create_tables(link, shard, error) < 0; attempt++) {
        if (attempt == CREATE_ATTEMPTS)
            return -1;
        usleep(100000);
    }
    return link_ask(link, shard, NULL, error, "INSERT INTO `%s`.sonde_store VALUES (%d, %zu, '%s')",
                    link->database, DB_FORMAT_VERSION, shard, store);
}

static const char *join_addresses(struct shard_link *link)
{
    const char *joined = link->shards[0].address;

    for (size_t i = 1; i < link->shard_count; i++)
        joined = arena_printf(&link->arena, "%s,%s", joined, link->shards[i].address);
    return joined;
}

/* A store with rows was whole once, and an empty shard in it would make every answer partial. */
static int complete_store(struct shard_link *link, enum db_mode mode, struct label *labels,
                          struct error *error)
{
    const char *given = join_addresses(link), *store = given;
    int is_in_use = has_rows(link, error);
    long found = is_in_use < 0 ? -1 : check_labels(link, labels, &store, error);

    if (found < 0 || link->arena.failed)
        return found < 0 ? -1 : error_no_memory(error);
    for (size_t i = 0; i < link->shard_count; i++) {
        if (labels[i].is_there)
            continue;
        if (is_in_use || (found && (mode == DB_EXISTING || strcmp(store, given) != 0)))
            return error_set(error, "the shard at %s lacks its part of the store",
                             link->shards[i].address);
        if (mode == DB_EXISTING)
            return error_set(error,
                             "has no store in the database %s; `sonde serve` and `sonde "
                             "import` make one",
                             link->database);
        /* The same server under two names would otherwise get two labels. */
        if (check_labels(link, labels, &store, error) < 0 ||
            create_shard(link, i, given, error) < 0)
            return -1;
    }
    return 0;
}

int schema_attach(struct shard_link *link, enum db_mode mode, struct error *error)
{
    struct label labels[CLICKHOUSE_MAX_SHARDS] = {0};
    const char *store;

    if (read_label(link, 0, &labels[0], error) < 0)
        return -1;
    if (link->shard_count == 1 && count_addresses(labels[0].addresses) > 1) {
        if (link_set_shards(link, labels[0].addresses, error) < 0)
            return -1;
        labels[0].is_there = false;
    }
    long found = check_labels(link, labels, &store, error);
    if (found < 0)
        return -1;
    return (size_t)found == link->shard_count ? 0 : complete_store(link, mode, labels, error);
}

int schema_list_partitions(struct shard_link *link, size_t shard, const struct db_table *table,
                           struct buffer *lines, struct error *error)
{
    return link_ask(link, shard, lines, error,
                    "SELECT DISTINCT toInt64(`partition`) AS number FROM system.parts WHERE active "
                    "AND database = '%s' AND `table` = '%s' ORDER BY number FORMAT TabSeparated",
                    link->database, table->name);
}
