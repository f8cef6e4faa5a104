/* Reading a binary file at any place, and the fields in what was read. */
#pragma once

#include <endian.h>
#include <string.h>

#include "base/scratch.h"
#include "formats/source.h"

/* Gives all of a source that has only been opened. A plain file is read where it lies; a pipe or a
 * gzipped file is copied. The caller releases `bytes`, also after a failure. */
int bytes_open(struct scratch *bytes, struct source *source, struct error *error);

/* Reading past the end gives zeros and sets `overrun`, so that one check after a record will do. */
struct fields {
    const char *at, *end;
    bool little_endian, overrun;
};

static inline size_t fields_left(const struct fields *fields)
{
    return (size_t)(fields->end - fields->at);
}

/* Passes over some bytes, and gives where they are, or NULL. */
static inline const char *fields_take(struct fields *fields, size_t bytes)
{
    if (bytes > fields_left(fields)) {
        fields->overrun = true;
        fields->at = fields->end;
        return NULL;
    }
    fields->at += bytes;
    return fields->at - bytes;
}

static inline void fields_copy(struct fields *fields, void *to, size_t bytes)
{
    const char *from = fields_take(fields, bytes);

    if (from)
        memcpy(to, from, bytes);
    else
        memset(to, 0, bytes);
}

static inline uint8_t fields_byte(struct fields *fields)
{
    uint8_t value;

    fields_copy(fields, &value, sizeof(value));
    return value;
}

static inline uint16_t fields_uint16(struct fields *fields)
{
    uint16_t value;

    fields_copy(fields, &value, sizeof(value));
    return fields->little_endian ? le16toh(value) : be16toh(value);
}

static inline int32_t fields_int32(struct fields *fields)
{
    uint32_t value;

    fields_copy(fields, &value, sizeof(value));
    return (int32_t)(fields->little_endian ? le32toh(value) : be32toh(value));
}

static inline uint64_t fields_uint64(struct fields *fields)
{
    uint64_t value;

    fields_copy(fields, &value, sizeof(value));
    return fields->little_endian ? le64toh(value) : be64toh(value);
}

static inline double fields_double(struct fields *fields)
{
    uint64_t bits = fields_uint64(fields);
    double value;

    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* Takes a field of that size. `text` has room for one byte more, and is filled up with NULs. */
static inline void fields_text(struct fields *fields, char *text, size_t bytes)
{
    fields_copy(fields, text, bytes);
    size_t length = strnlen(text, bytes);
    memset(text + length, 0, bytes + 1 - length);
}
