/* A table holds old versions of rows until ClickHouse merges them away, so queries need FINAL,
 * which is slow on all rows that the key does not rule out. So a quick query over a few columns of
 * all versions first finds the keys that can matter, and FINAL reads only those. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "store/db/clickhouse.h"

enum {
    MOST_CANDIDATES = 20000,
    MOST_LIST_BYTES = 3000000, /* see max_query_size */
    MOST_LISTED = 20000,
    /* ClickHouse sorts what it is asked for at once, and a node's blocks may take 50 MB. */
    MOST_LISTED_BULKY = 16,
};

/* The answers of all shards to one query. */
struct answers {
    struct shard_link *link;
    struct db_query query;
    struct db_columns columns;
    struct exchange exchanges[CLICKHOUSE_MAX_SHARDS];
    struct merger *merger;
};

/* Nothing in the text can end a literal: all but the plainest characters become \xHH. */
static void write_escaped(struct buffer *sql, const char *text)
{
    for (; text && *text; text++) {
        size_t length = 0;
        while (isascii(text[length]) && (isalnum(text[length]) || text[length] == '_'))
            length++;
        buffer_append(sql, text, length);
        if (!*(text += length))
            break;
        buffer_printf(sql, "\\x%02x", (unsigned char)*text);
    }
}

static void write_text(struct buffer *sql, const char *text)
{
    buffer_add(sql, "'");
    write_escaped(sql, text);
    buffer_add(sql, "'");
}

/* A list is one literal with NULs between its items, which ClickHouse reads several times faster
 * than one literal for each. */
static void begin_list(struct buffer *sql, const struct db_column *column)
{
    buffer_printf(sql, "`%s` IN (SELECT %s(arrayJoin(splitByChar('\\0', '", column->name,
                  column->type == DB_INTEGER ? "toInt64" : "");
}

static const char LIST_JOINT[] = "\\x00", LIST_END[] = "'))))";

static void write_test(struct buffer *sql, const struct db_column *column,
                       const struct db_condition *condition)
{
    static const char *const signs[] = {
        [DB_EQUALS] = "=", [DB_BELOW] = "<", [DB_ABOVE] = ">", [DB_AT_LEAST] = ">="};

    if (condition->test == DB_ANY_OF) {
        begin_list(sql, column);
        for (size_t i = 0; i < condition->text_count; i++) {
            buffer_add(sql, i ? LIST_JOINT : "");
            write_escaped(sql, condition->texts[i]);
        }
        buffer_add(sql, LIST_END);
    } else if (condition->test == DB_CONTAINS) {
        buffer_printf(sql, "%s OR position(lower(`%s`), lower(", *condition->text ? "0" : "1",
                      column->name);
        write_text(sql, condition->text);
        buffer_add(sql, ")) > 0");
    } else {
        buffer_printf(sql, "`%s` %s ", column->name, signs[condition->test]);
        if (column->type == DB_TEXT)
            write_text(sql, condition->text);
        else if (column->type == DB_INTEGER)
            buffer_printf(sql, "%" PRId64, condition->integer);
        else
            buffer_printf(sql, "%.17e", condition->number);
    }
}

static void write_columns(struct buffer *sql, const struct db_columns *columns, const char *suffix)
{
    for (size_t i = 0; i < columns->count; i++)
        buffer_printf(sql, "%s`%s`%s", i ? ", " : "", columns->items[i]->name, suffix);
}

static bool has_column(const struct db_columns *columns, const struct db_column *column)
{
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i] == column)
            return true;
    return false;
}

static void release_answers(struct answers *answers)
{
    merger_destroy(answers->merger);
    answers->merger = NULL;
    link_release_answers(answers->link, answers->exchanges);
}

static int rewind_answers(struct answers *answers, struct error *error)
{
    merger_destroy(answers->merger);
    answers->merger = merger_create(&answers->query, &answers->columns, answers->exchanges,
                                    answers->link->shard_count);
    return answers->merger ? 0 : error_no_memory(error);
}

/* `also` is a further condition, or NULL. */
static int fetch(struct answers *answers, bool is_final, const char *also, struct error *error)
{
    const struct db_query *query = &answers->query;
    struct db_columns order = db_find_columns(query->table, query->order ?: "");
    struct buffer sql = {0};

    release_answers(answers);
    answers->columns = db_find_columns(query->table, query->columns);
    for (size_t i = 0; i < order.count; i++)
        if (!has_column(&answers->columns, order.items[i]))
            answers->columns.items[answers->columns.count++] = order.items[i];
    buffer_add(&sql, "SELECT ");
    write_columns(&sql, &answers->columns, "");
    buffer_printf(&sql, " FROM `%s`.%s%s", answers->link->database, query->table->name,
                  is_final ? " FINAL" : "");
    db_write_where(&sql, query, write_test);
    const char *joint = query->where[0].column ? "AND" : "WHERE";
    if (is_final)
        buffer_printf(&sql, " %s row_removed = 0", joint);
    if (also)
        buffer_printf(&sql, " %s %s", is_final ? "AND" : joint, also);
    buffer_add(&sql, order.count ? " ORDER BY " : "");
    write_columns(&sql, &order, query->descending ? " DESC" : "");
    if (query->limit)
        buffer_printf(&sql, " LIMIT %zu", query->offset + query->limit);
    buffer_add(&sql, " FORMAT RowBinary");
    int status = link_ask_all(answers->link, &sql, answers->exchanges, error);
    buffer_release(&sql);
    return status < 0 ? -1 : rewind_answers(answers, error);
}

/* Writes the condition that the first column of the key is that of a candidate. Gives how many
 * there were, or -1. `last` stays valid if they reached their query's limit. */
static long list_candidates(struct answers *candidates, struct buffer *test, const void **last,
                            struct error *error)
{
    const struct db_column *key = &candidates->query.table->columns[0];
    long count = 0;
    int status = 0;

    buffer_clear(test);
    begin_list(test, key);
    while ((size_t)count < candidates->query.limit &&
           (status = merger_next(candidates->merger, last, error)) > 0) {
        buffer_add(test, count++ ? LIST_JOINT : "");
        if (key->type == DB_TEXT)
            write_escaped(test, DB_CELL(const char *, *last, key));
        else
            buffer_printf(test, "%" PRId64, DB_CELL(int64_t, *last, key));
    }
    buffer_add(test, LIST_END);
    return status < 0 ? -1 : test->failed ? error_no_memory(error) : count;
}

/* Whether the answers have all the rows that are wanted, none of them beyond the last candidate.
 * Otherwise too many candidates were old versions. Gives 1, 0 or -1. */
static int are_settled(struct answers *answers, const struct db_query *search, const void *last,
                       struct error *error)
{
    struct db_columns order = db_find_columns(search->table, search->order);
    const void *row = NULL;

    for (size_t i = 0; i < answers->query.offset + answers->query.limit; i++) {
        int status = merger_next(answers->merger, &row, error);
        if (status <= 0)
            return status;
    }
    if (rows_compare(row, last, &order, search->descending) > 0)
        return 0;
    return rewind_answers(answers, error) < 0 ? -1 : 1;
}

/* Gives 1, 0 if more candidates are needed, or -1. */
static int fetch_candidates(struct answers *answers, struct answers *candidates,
                            struct error *error)
{
    struct buffer test = {0};
    const void *last = NULL;
    long count = fetch(candidates, false, NULL, error) < 0
                     ? -1
                     : list_candidates(candidates, &test, &last, error);
    bool are_all = (size_t)count < candidates->query.limit;
    int status = count < 0 ? -1 : 0;

    if (count >= 0 && test.length < MOST_LIST_BYTES && (are_all || answers->query.limit))
        status = fetch(answers, true, count ? test.data : "0", error) < 0 ? -1
                 : are_all                                                ? 1
                           : are_settled(answers, &candidates->query, last, error);
    buffer_release(&test);
    return status;
}

static bool tests_key(const struct db_query *query, bool only_exactly)
{
    const struct db_condition *where = query->where;

    for (size_t i = 0; i < DB_MAX_CONDITIONS && where[i].column; i++)
        if (!strcmp(where[i].column, query->table->columns[0].name) && !where[i].or_next &&
            !(i && where[i - 1].or_next) &&
            (!only_exactly || where[i].test == DB_EQUALS || where[i].test == DB_ANY_OF))
            return true;
    return false;
}

/* The query's order up to the first column of the key, or nothing if it lacks that. */
static void shorten_order(const struct db_query *query, struct buffer *shorter)
{
    struct db_columns order = db_find_columns(query->table, query->order ?: "");
    const struct db_column *key = &query->table->columns[0];

    for (size_t i = 0; has_column(&order, key) && (!i || order.items[i - 1] != key); i++)
        buffer_printf(shorter, "%s%s", i ? "," : "", order.items[i]->name);
}

/* Gives 1, 0 if the query cannot be narrowed, or -1. */
static int fetch_narrowed(struct answers *answers, struct error *error)
{
    const struct db_query *query = &answers->query;
    const struct db_column *key = &query->table->columns[0];
    struct answers candidates = {answers->link, .query = *query};
    size_t wanted = query->offset + query->limit, limit = MOST_CANDIDATES;
    struct buffer order = {0};
    int status = 0;

    if (query->limit) {
        shorten_order(query, &order);
        limit = wanted + wanted / 8 + 8;
    }
    bool is_worthwhile = query->limit ? order.length && !order.failed && !tests_key(query, true)
                                      : key->type == DB_INTEGER && query->where[0].column &&
                                            !tests_key(query, false);
    candidates.query.columns = key->name;
    candidates.query.order = order.data;
    candidates.query.offset = 0;
    for (; is_worthwhile && status == 0 && limit <= MOST_CANDIDATES; limit *= 4) {
        candidates.query.limit = limit;
        status = fetch_candidates(answers, &candidates, error);
    }
    release_answers(&candidates);
    buffer_release(&order);
    return status;
}

/* The oldest or newest row of a table that expires lies in its first or last day. */
static int fetch_from_edge(struct answers *answers, struct error *error)
{
    const struct db_query *query = &answers->query;
    int64_t edge = query->descending ? 0 : INT64_MAX / CLICKHOUSE_DAY_US - 1;
    struct buffer text = {0};
    int status = 0;

    for (size_t i = 0; status == 0 && i < answers->link->shard_count; i++)
        status = schema_list_partitions(answers->link, i, query->table, &text, error);
    for (char *line = text.data; status == 0 && line && *line; line += *line != '\0') {
        int64_t day = strtoll(line, &line, 10);
        edge = query->descending ? MAX(edge, day) : MIN(edge, day);
    }
    buffer_clear(&text);
    buffer_printf(&text, "%s %s %" PRId64, query->order, query->descending ? ">=" : "<",
                  (edge + !query->descending) * CLICKHOUSE_DAY_US);
    if (status == 0)
        status = text.failed ? error_no_memory(error) : fetch(answers, false, text.data, error);
    buffer_release(&text);
    return status;
}

static int fetch_quickest(struct answers *answers, struct error *error)
{
    const struct db_query *query = &answers->query;
    const char *expires_by = query->table->expires_by;

    /* Such a table's rows never change, so one row is the same without FINAL. */
    if (expires_by && query->limit == 1 && !query->offset)
        return query->order && !strcmp(query->order, expires_by) && !query->where[0].column
                   ? fetch_from_edge(answers, error)
                   : fetch(answers, false, NULL, error);
    int status = fetch_narrowed(answers, error);
    return status ? status : fetch(answers, true, NULL, error);
}

static int select_at_once(struct shard_link *link, const struct db_query *query, db_visitor *visit,
                          void *context, struct error *error)
{
    struct answers answers = {link, .query = *query};
    size_t end = query->limit ? query->offset + query->limit : SIZE_MAX;
    int status = fetch_quickest(&answers, error) < 0 ? -1 : 0;

    for (size_t i = 0; status == 0 && i < end; i++) {
        const void *row;
        if ((status = merger_next(answers.merger, &row, error)) <= 0)
            break;
        status = query->limit && i < query->offset ? 0 : visit(row, context, error);
    }
    release_answers(&answers);
    return status;
}

static size_t count_fitting(const char *const *texts, size_t count)
{
    size_t bytes = 0, fitting = 0;

    while (fitting < count && bytes < MOST_LIST_BYTES / 8)
        bytes += strlen(texts[fitting++]) + 1;
    return fitting;
}

int clickhouse_select(struct shard_link *link, const struct db_query *query, db_visitor *visit,
                      void *context, struct error *error)
{
    size_t most = query->table->is_bulky && query->order ? MOST_LISTED_BULKY * link->shard_count
                                                         : MOST_LISTED;
    struct db_query part = *query;
    size_t place = 0;
    int status = 0;

    while (place < DB_MAX_CONDITIONS && query->where[place].column &&
           query->where[place].test != DB_ANY_OF)
        place++;
    if (place == DB_MAX_CONDITIONS || !query->where[place].column)
        return select_at_once(link, query, visit, context, error);

    struct db_condition *list = &part.where[place];
    for (size_t left = list->text_count; status == 0 && left; left -= list->text_count) {
        list->text_count = count_fitting(list->texts, MIN(left, most));
        status = select_at_once(link, &part, visit, context, error);
        list->texts += list->text_count;
    }
    return status;
}
