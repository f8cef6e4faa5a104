/* A record whose rows or blocks are damaged in a way that its checksums do not show. The input's
 * first byte picks a sound record. Each piece is a change: three bytes pick a table, a row and a
 * column. */

#include <sqlite3.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/array.h"
#include "base/file.h"
#include "fuzz/fuzz.h"
#include "fuzz/pieces.h"
#include "fuzz/stored.h"
#include "store/store.h"
#include "wire/block.h"

enum change {
    SET_INTEGER,
    SET_REAL,
    SET_TEXT,
    SET_BLOB,
    SET_NULL,
    PATCH_BLOB, /* at the offset that its first two bytes give */
    DELETE_ROW,
    REPEAT_ROW,
    PATCH_FILE, /* at the offset that the three bytes give */
    CHANGE_COUNT
};

/* In place of zlib's, so that a checksum of 0 holds for any contents. */
uLong crc32_z(uLong checksum, const Bytef *data, z_size_t length)
{
    (void)checksum, (void)data, (void)length;
    return 0;
}

static sqlite3 *open_copy(const struct buffer *record)
{
    sqlite3 *sqlite;

    require(sqlite3_open(fuzz_file("job.sonde", record->data, record->length), &sqlite) == 0);
    sqlite3_exec(sqlite, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN", 0, 0, 0);
    return sqlite;
}

static struct buffer close_copy(sqlite3 *sqlite)
{
    struct buffer record = {0};
    struct error error;

    sqlite3_exec(sqlite, "COMMIT", NULL, NULL, NULL);
    require(file_read(sqlite3_db_filename(sqlite, "main"), 1 << 26, &record, &error) == 0);
    sqlite3_close(sqlite);
    return record;
}

/* So that a patch reaches what the block holds, and not only zstd. */
static void unpack_cb(sqlite3_context *context, int count, sqlite3_value **values)
{
    struct bytes packed = {sqlite3_value_blob(*values), (size_t)sqlite3_value_bytes(*values),
                           false};
    struct block_codec codec = {0};
    struct bytes body = block_unpack(&codec, packed);
    uint8_t *plain = calloc(1, 1 + body.length);

    require(count == 1 && plain && !body.failed);
    memcpy(plain + 1, body.data, body.length);
    sqlite3_result_blob64(context, plain, 1 + body.length, free);
    block_codec_release(&codec);
}

static const struct buffer *sound_record(size_t choice)
{
    static const char *const names[] = {"record", "io-record", "mpi-record"};
    static struct buffer records[ARRAY_LENGTH(names)];
    struct buffer *record = &records[choice %= ARRAY_LENGTH(names)];

    if (!record->length) {
        struct buffer example = stored_example(names[choice]);
        sqlite3 *sqlite = open_copy(&example);

        sqlite3_create_function(sqlite, "unpack", 1, SQLITE_UTF8, NULL, unpack_cb, NULL, NULL);
        /* Only the last record has the last table. */
        sqlite3_exec(sqlite,
                     "UPDATE checksums SET checksum = 0; UPDATE blocks SET checksum = 0,"
                     " data = unpack(data); UPDATE mpi_blocks SET checksum = 0",
                     NULL, NULL, NULL);
        *record = close_copy(sqlite);
        buffer_release(&example);
    }
    return record;
}

/* Takes over the SQL. Gives the statement at its row of that number, counting round; or NULL. */
static sqlite3_stmt *pick_row(sqlite3 *sqlite, char *sql, unsigned number)
{
    sqlite3_stmt *rows = NULL;
    unsigned count = 0;

    sqlite3_prepare_v2(sqlite, sql, -1, &rows, NULL);
    sqlite3_free(sql);
    while (rows && sqlite3_step(rows) == SQLITE_ROW)
        count++;
    for (unsigned i = 0; count && i <= number % count; i++)
        sqlite3_step(rows);
    if (!count)
        sqlite3_finalize(rows);
    return count ? rows : NULL;
}

static void patch(uint8_t *data, size_t length, size_t offset, struct bytes bytes)
{
    if (length && bytes.length)
        memcpy(data + offset % length, bytes.data, MIN(bytes.length, length - offset % length));
}

static void bind_value(sqlite3_stmt *update, enum change change, struct bytes value,
                       sqlite3_stmt *row, int column)
{
    double real = 0;

    patch((uint8_t *)&real, sizeof(real), 0, value);
    if (change == SET_INTEGER) {
        sqlite3_bind_int64(update, 1, bytes_take_signed(&value));
    } else if (change == SET_REAL) {
        sqlite3_bind_double(update, 1, real);
    } else if (change == SET_TEXT) {
        sqlite3_bind_text(update, 1, (const char *)value.data, (int)value.length, SQLITE_STATIC);
    } else if (change == SET_BLOB) {
        sqlite3_bind_blob64(update, 1, value.data, value.length, SQLITE_STATIC);
    } else if (change == PATCH_BLOB && value.length > 2) {
        const uint8_t *old = sqlite3_column_blob(row, column), *at = bytes_take(&value, 2).data;
        size_t length = (size_t)sqlite3_column_bytes(row, column);
        char *copy = fuzz_text(old, length);

        patch((uint8_t *)copy, length, at[0] | (size_t)at[1] << 8, value);
        sqlite3_bind_blob64(update, 1, copy, length, free);
    }
}

static void change_row(sqlite3 *sqlite, const char *table, enum change change, const uint8_t *place,
                       struct bytes value)
{
    sqlite3_stmt *row =
        pick_row(sqlite, sqlite3_mprintf("SELECT rowid, * FROM %s", table), place[1]);
    sqlite3_stmt *update = NULL;

    if (!row)
        return;

    int column = 1 + place[2] % (sqlite3_column_count(row) - 1);
    char *start =
        change == DELETE_ROW ? sqlite3_mprintf("DELETE FROM %s", table)
        : change == REPEAT_ROW
            ? sqlite3_mprintf("INSERT INTO %s SELECT * FROM %s", table, table)
            : sqlite3_mprintf("UPDATE %s SET \"%s\" = ?", table, sqlite3_column_name(row, column));
    char *sql = sqlite3_mprintf("%z WHERE rowid = %lld", start, sqlite3_column_int64(row, 0));
    require(sqlite3_prepare_v2(sqlite, sql, -1, &update, NULL) == SQLITE_OK);
    bind_value(update, change, value, row, column);
    sqlite3_finalize(row);
    sqlite3_step(update);
    sqlite3_finalize(update);
    sqlite3_free(sql);
}

static void change_rows(sqlite3 *sqlite, struct bytes input)
{
    static const char tables[] = "SELECT name FROM sqlite_master WHERE type = 'table'";

    for (struct fuzz_piece piece; pieces_next(&input, &piece);) {
        const uint8_t *place = bytes_take(&piece.body, 3).data;

        if (!place || piece.kind % CHANGE_COUNT == PATCH_FILE)
            continue;

        sqlite3_stmt *table = pick_row(sqlite, sqlite3_mprintf("%s", tables), place[0]);
        change_row(sqlite, (const char *)sqlite3_column_text(table, 0), piece.kind % CHANGE_COUNT,
                   place, piece.body);
        sqlite3_finalize(table);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error error;
    struct job *job;

    if (!size)
        return 0;

    struct bytes input = {data + 1, size - 1, false};
    sqlite3 *sqlite = open_copy(sound_record(data[0]));
    change_rows(sqlite, input);

    struct buffer record = close_copy(sqlite);
    bool is_sound = !input.length;
    for (struct fuzz_piece piece; pieces_next(&input, &piece);) {
        const uint8_t *at = bytes_take(&piece.body, 3).data;

        if (at && piece.kind % CHANGE_COUNT == PATCH_FILE)
            patch((uint8_t *)record.data, record.length, at[0] | at[1] << 8 | (size_t)at[2] << 16,
                  piece.body);
    }
    store_open(fuzz_file("job.sonde", record.data, record.length), &job, &error);
    require(job || !is_sound);
    stored_use(job, size);
    buffer_release(&record);
    return 0;
}
