#include <endian.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "store/db/clickhouse.h"

enum {
    CHUNK_BYTES = 256 * 1024,
    WORD_BYTES = 8,
};

static void write_word(struct buffer *out, const void *cell)
{
    uint64_t word;

    memcpy(&word, cell, sizeof(word));
    word = htole64(word);
    buffer_append(out, &word, sizeof(word));
}

static struct bytes string_of(const void *row, const struct db_column *column)
{
    if (column->type == DB_BYTES)
        return DB_CELL(struct bytes, row, column);
    const char *text = DB_CELL(const char *, row, column) ?: "";
    return (struct bytes){(const uint8_t *)text, strlen(text), false};
}

static bool is_word(const struct db_column *column)
{
    return column->type == DB_INTEGER || column->type == DB_NUMBER;
}

void rows_write(struct buffer *out, const struct db_table *table, const void *row, bool is_removed)
{
    const struct db_column *version = &table->columns[table->column_count - 1];
    /* A version may be negative, and ClickHouse's may not. */
    uint64_t rank = (uint64_t)DB_CELL(int64_t, row, version) + (UINT64_C(1) << 63) + is_removed;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct db_column *column = &table->columns[i];
        if (is_word(column))
            write_word(out, (const char *)row + column->offset);
        else
            bytes_put_counted(out, is_removed && i >= table->key_count ? (struct bytes){0}
                                                                       : string_of(row, column));
    }
    write_word(out, &rank);
    buffer_repeat(out, (char)is_removed, 1);
}

/* Stores rely on this. The key up to its second text keeps a node's blocks together, and spreads
 * those of a job. */
size_t rows_choose_shard(const struct db_table *table, const void *row, size_t shard_count)
{
    uint32_t checksum = 0;

    for (size_t i = 0, texts = 0; shard_count > 1 && i < table->key_count && texts < 2; i++) {
        const struct db_column *column = &table->columns[i];
        uint64_t word = is_word(column) ? htole64((uint64_t)DB_CELL(int64_t, row, column)) : 0;
        struct bytes cell = is_word(column)
                                ? (struct bytes){(const uint8_t *)&word, sizeof(word), false}
                                : string_of(row, column);
        checksum = cell.length ? bytes_checksum(checksum, cell) : checksum;
        texts += column->type == DB_TEXT;
    }
    return (size_t)((checksum * UINT64_C(0x9e3779b97f4a7c15)) >> 32) % shard_count;
}

#define COMPARE(first, second) (((first) > (second)) - ((first) < (second)))

int rows_compare(const void *first, const void *second, const struct db_columns *order,
                 bool descending)
{
    int result = 0;

    for (size_t i = 0; !result && i < order->count; i++) {
        const struct db_column *column = order->items[i];
        if (column->type == DB_NUMBER) {
            double a = DB_CELL(double, first, column), b = DB_CELL(double, second, column);
            if (!isnan(a) != !isnan(b))
                return isnan(a) ? 1 : -1;
            result = COMPARE(a, b);
        } else if (column->type == DB_INTEGER) {
            result = COMPARE(DB_CELL(int64_t, first, column), DB_CELL(int64_t, second, column));
        } else {
            result =
                strcmp(DB_CELL(const char *, first, column), DB_CELL(const char *, second, column));
        }
    }
    return descending ? COMPARE(0, result) : result;
}

struct cursor {
    const struct scratch *answer;
    uint64_t offset; /* of the first byte that is not yet in the window */
    struct buffer window;
    size_t position;
    void *row;
    bool has_row;
};

struct merger {
    struct db_columns columns, order;
    bool descending, has_started;
    struct cursor *last; /* whose row was handed out */
    size_t count;
    struct cursor cursors[];
};

static bool has_whole_row(struct bytes in, const struct db_columns *columns)
{
    for (size_t i = 0; i < columns->count; i++) {
        uint64_t length = is_word(columns->items[i]) ? WORD_BYTES : bytes_take_varint(&in);
        if (in.failed || length > in.length)
            return false;
        in.data += length;
        in.length -= length;
    }
    return true;
}

static struct bytes unread(const struct cursor *cursor)
{
    return (struct bytes){(const uint8_t *)buffer_text(&cursor->window) + cursor->position,
                          cursor->window.length - cursor->position, false};
}

/* A text moves one byte back, over its length, to make room for its NUL. */
static void take_row(struct cursor *cursor, const struct db_columns *columns)
{
    struct bytes in = unread(cursor);

    for (size_t i = 0; i < columns->count; i++) {
        const struct db_column *column = columns->items[i];
        size_t length = is_word(column) ? WORD_BYTES : bytes_take_varint(&in);
        if (in.failed)
            break;
        if (is_word(column)) {
            uint64_t word;
            memcpy(&word, in.data, sizeof(word));
            word = le64toh(word);
            memcpy((char *)cursor->row + column->offset, &word, sizeof(word));
        } else if (column->type == DB_BYTES) {
            DB_CELL(struct bytes, cursor->row, column) = (struct bytes){in.data, length, false};
        } else {
            char *text = memmove((char *)in.data - 1, in.data, length);
            text[length] = '\0';
            DB_CELL(const char *, cursor->row, column) = text;
        }
        in.data += length;
        in.length -= length;
    }
    cursor->position = cursor->window.length - in.length;
}

static int fill_window(struct cursor *cursor, struct error *error)
{
    struct buffer *window = &cursor->window;
    size_t bytes = MIN(scratch_length(cursor->answer) - cursor->offset, CHUNK_BYTES);

    if (cursor->position) {
        window->length -= cursor->position;
        memmove(window->data, window->data + cursor->position, window->length);
        cursor->position = 0;
    }
    char *room = buffer_reserve(window, bytes);
    if (!room)
        return error_no_memory(error);
    if (scratch_read(cursor->answer, cursor->offset, room, bytes, error) < 0)
        return -1;
    window->length += bytes;
    cursor->offset += bytes;
    return 0;
}

static int advance(struct cursor *cursor, const struct db_columns *columns, struct error *error)
{
    while (!(cursor->has_row = has_whole_row(unread(cursor), columns))) {
        if (cursor->offset == scratch_length(cursor->answer))
            return unread(cursor).length
                       ? error_set(error, "an answer of ClickHouse's is cut short")
                       : 0;
        if (fill_window(cursor, error) < 0)
            return -1;
    }
    take_row(cursor, columns);
    return 0;
}

struct merger *merger_create(const struct db_query *query, const struct db_columns *columns,
                             const struct exchange *exchanges, size_t count)
{
    struct merger *merger = calloc(1, sizeof(*merger) + count * sizeof(*merger->cursors));

    if (!merger)
        return NULL;
    merger->columns = *columns;
    merger->order = db_find_columns(query->table, query->order ?: "");
    merger->descending = query->descending;
    merger->count = count;
    for (size_t i = 0; i < count; i++) {
        merger->cursors[i].answer = &exchanges[i].answer;
        if (!(merger->cursors[i].row = db_empty_row(query->table))) {
            merger_destroy(merger);
            return NULL;
        }
    }
    return merger;
}

int merger_next(struct merger *merger, const void **row, struct error *error)
{
    struct cursor *best = NULL;

    for (struct cursor *cursor = merger->cursors; cursor < merger->cursors + merger->count;
         cursor++) {
        if ((!merger->has_started || cursor == merger->last) &&
            advance(cursor, &merger->columns, error) < 0)
            return -1;
        if (cursor->has_row &&
            (!best || rows_compare(cursor->row, best->row, &merger->order, merger->descending) < 0))
            best = cursor;
    }
    merger->has_started = true;
    merger->last = best;
    *row = best ? best->row : NULL;
    return best != NULL;
}

void merger_destroy(struct merger *merger)
{
    for (size_t i = 0; merger && i < merger->count; i++) {
        buffer_release(&merger->cursors[i].window);
        free(merger->cursors[i].row);
    }
    free(merger);
}
