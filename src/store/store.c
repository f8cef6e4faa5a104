#include "store/store.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "store/merge.h"
#include "store/parts.h"
#include "store/reader.h"

static const char SQLITE_SIGNATURE[] = "SQLite format 3";

/* Places in the header of an SQLite file, which is big-endian. */
enum {
    AT_PAGE_SIZE = 16,
    AT_PAGE_COUNT = 28,
    AT_USER_VERSION = 60,
    AT_APPLICATION_ID = 68,
    SQLITE_HEADER_BYTES = 100,
};

static uint32_t word_at(const uint8_t *header, size_t offset)
{
    uint32_t word;

    memcpy(&word, header + offset, sizeof(word));
    return be32toh(word);
}

static int load(struct database *database, struct job **job, struct error *error)
{
    return database && (*job = reader_load(database, error)) ? 1 : -1;
}

static int open_record(const char *path, const uint8_t *header, off_t file_bytes, struct job **job,
                       struct error *error)
{
    uint32_t version = word_at(header, AT_USER_VERSION);
    long long whole_bytes =
        (long long)(word_at(header, AT_PAGE_SIZE) >> 16) * word_at(header, AT_PAGE_COUNT);

    if (version > RECORD_VERSION)
        return error_set(error,
                         "was written by a newer Sonde (record format %u; this one reads %d)",
                         version, RECORD_VERSION);
    if (file_bytes < whole_bytes)
        return error_set(error, "the record is cut short: it has %lld of its %lld bytes",
                         (long long)file_bytes, whole_bytes);
    return load(database_open(path, error), job, error);
}

static bool begins_like(const uint8_t *header, size_t length, const char *signature, size_t bytes)
{
    return memcmp(header, signature, length < bytes ? length : bytes) == 0;
}

bool store_is_record(const char *path)
{
    uint8_t header[SQLITE_HEADER_BYTES];
    FILE *in = fopen(path, "re");
    bool whole = in && fread(header, sizeof(header), 1, in) == 1;

    if (in)
        fclose(in);
    return whole && memcmp(header, SQLITE_SIGNATURE, sizeof(SQLITE_SIGNATURE)) == 0 &&
           word_at(header, AT_APPLICATION_ID) == RECORD_APPLICATION_ID;
}

static int open_file(const char *path, off_t file_bytes, struct job **job, struct error *error)
{
    uint8_t header[SQLITE_HEADER_BYTES] = {0};
    FILE *in = fopen(path, "re");

    if (!in)
        return error_errno(error, "cannot open");
    size_t length = fread(header, 1, sizeof(header), in);
    fclose(in);

    if (length && begins_like(header, length, PART_SIGNATURE, PART_SIGNATURE_BYTES))
        return load(merge_to_temporary(path, error), job, error);
    if (word_at(header, AT_APPLICATION_ID) == RECORD_APPLICATION_ID)
        return open_record(path, header, file_bytes, job, error);
    /* With too little content to go by, the name tells what the file was. */
    if (!text_ends_with(path, RECORD_SUFFIX) ||
        !begins_like(header, length, SQLITE_SIGNATURE, sizeof(SQLITE_SIGNATURE)))
        return 0;
    if (length < sizeof(header))
        return error_set(error, "the record is %s", length ? "cut short in its header" : "empty");
    return error_set(error, "is a damaged record, or another program's SQLite file");
}

static int open_folder(const char *path, struct job **job, struct error *error)
{
    struct parts parts;

    if (parts_list(path, &parts, error) < 0)
        return -1;
    /* Downloads are called *.part too. */
    bool ours = parts.count && !parts.items[0].problem;
    parts_release(&parts);
    if (!ours && !text_ends_with(path, PARTS_SUFFIX) && !text_ends_with(path, PARTS_SUFFIX "/"))
        return 0;
    return load(merge_to_temporary(path, error), job, error);
}

int store_open(const char *path, struct job **job, struct error *error)
{
    char *folder = parts_folder(path);
    struct stat status;
    int result = 0;

    *job = NULL;
    if (!folder)
        return error_no_memory(error);
    bool has_parts = stat(folder, &status) == 0 && S_ISDIR(status.st_mode);
    if (has_parts && stat(path, &status) < 0)
        result = open_folder(folder, job, error);
    /* This also finds the record of a job that ended while its parts were being read. */
    if (result <= 0 && stat(path, &status) == 0) {
        result = S_ISDIR(status.st_mode)   ? open_folder(path, job, error)
                 : S_ISREG(status.st_mode) ? open_file(path, status.st_size, job, error)
                                           : 0;
        if (result > 0 && has_parts && stat(folder, &status) == 0)
            job_warn(*job, "Parts that may be of a later run are in %s.", folder);
    }
    free(folder);
    return result;
}
